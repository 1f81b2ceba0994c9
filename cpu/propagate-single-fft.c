/* Chirp and transform the rows; transform the columns, and chirp them. */
#include "core/formulas/chirps.h"
#include "cpu/field-passes.h"

static const LineFft *transform_along(const Field *field, const Axis *axis) {
  return field->optics->distance < 0 ? axis->inverse : axis->forward;
}

static void tabulate(Field *field) {
  const GfShape *shape = &field->spec->shape;
  for (int i = 0; i < gf_chirp_table_length(shape); i++)
    table_of(field)[i] = gf_chirp_table_entry(shape, field->optics, i);
}

static void chirp_row(gpointer data, int y, int worker) {
  const Field *field = data;
  const GfShape *shape = &field->spec->shape;
  const GfComplex *table = table_of(field);
  GfComplex *line = tile_of(field, worker);
  load_field(field, 0, y, shape->width, line);
  for (int x = 0; x < shape->width; x++)
    line[x] = gf_multiply(line[x], gf_chirp(shape, table, false, x, y));
  line_fft_run(transform_along(field, &passes_of(field)->x), line, row_spectrum(field, y));
}

static void chirp_column(const Field *field, int x, GfComplex *line, GfComplex *spare) {
  const GfShape *shape = &field->spec->shape;
  const GfComplex *table = table_of(field);
  line_fft_run(transform_along(field, &passes_of(field)->y), line, spare);
  for (int y = 0; y < shape->height; y++)
    line[y] = gf_multiply(spare[y], gf_chirp(shape, table, true, x, y));
}

static void output_row(gpointer data, int y, int worker) {
  const Field *field = data;
  output_rows(field, 0, y, field->spec->shape.width, 1, row_spectrum(field, y));
}

static void propagate(Field *field) {
  const GfShape *shape = &field->spec->shape;
  for_each_row(shape->width, shape->height, chirp_row, field);
  for_each_column(field, READ_COLUMNS | WRITE_COLUMNS, chirp_column);
  for_each_row(shape->width, shape->height, output_row, field);
}

static gpointer make_plan(GfPlanBody *plan) {
  const GfPropagateSpec *spec = plan->spec;
  plan->path = "fftw";
  return passes_new(plan, spec, sizeof(GfComplex) * gf_chirp_table_length(&spec->shape));
}

const Method single_fft_method = {make_plan, tabulate, propagate, passes_free};
