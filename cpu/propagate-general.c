/* Any H, in three passes: rows forward; columns forward, times H, and back; rows back. */
#include "cpu/field-passes.h"

static void filter_column(const Field *field, int kx, GfComplex *line, GfComplex *spare) {
  transform_column(field, kx, line, spare);
  filter_back(field, kx, spare, spare, line);
}

static void propagate(Field *field) {
  transform_rows(field);
  for_each_column(field, READ_COLUMNS | WRITE_COLUMNS, filter_column);
  finish_rows(field, 0, field->spec->shape.height);
}

static gpointer make_plan(GfPlanBody *plan) {
  plan->path = "fftw, three passes";
  return passes_new(plan, plan->spec, gf_transfer_table_bytes(plan->spec));
}

const Method general_method = {make_plan, tabulate_transfer, propagate, passes_free};
