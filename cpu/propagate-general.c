/* Any H, in three passes: rows forward; columns forward, times H, and back; rows back. */
#include "cpu/field.h"

typedef struct {
  LineFft *forward, *inverse;
} Axis;

typedef struct {
  Axis x, y;
  /* Offsets into the work area. H is stored as the folded ky of each folded kx. */
  gsize tiles, transfer, spectra;
} State;

static GfComplex *tile_of(const Field *field, int worker) {
  return (GfComplex *)(field->work + ((const State *)field->state)->tiles) +
         worker * tile_samples(field->spec->padded_width, field->spec->padded_height);
}

static GfComplex *row_spectrum(const Field *field, int y) {
  return (GfComplex *)(field->work + ((const State *)field->state)->spectra) +
         y * line_pitch(field->spec->padded_width);
}

static GfComplex *transfer_column(const Field *field, gsize kx) {
  return (GfComplex *)(field->work + ((const State *)field->state)->transfer) +
         kx * gf_folded_length(field->spec->padded_height);
}

static void tabulate_column(gpointer data, int kx, int worker) {
  const Field *field = data;
  for (int ky = 0; ky < gf_folded_length(field->spec->padded_height); ky++)
    transfer_column(field, kx)[ky] = gf_transfer_at(field->spec, field->optics, kx, ky);
}

static void tabulate(Field *field) {
  for_each_row(field->spec->padded_height, gf_folded_length(field->spec->padded_width),
               tabulate_column, field);
}

static void transform_row(gpointer data, int y, int worker) {
  const Field *field = data;
  int width = field->spec->shape.width, padded = field->spec->padded_width;
  GfComplex *line = tile_of(field, worker);
  load_field(field, 0, y, width, line + gf_padding_start(width, padded));
  pad_line(field->spec->padding, line, sizeof *line, width, padded, &field->constant);
  line_fft_run(((const State *)field->state)->x.forward, line, row_spectrum(field, y));
}

VECTORISED static void multiply(GfComplex *restrict line, const GfComplex *restrict factors,
                                int n) {
  for (int k = 0; k < n; k++)
    put(&line[k], gf_multiply(get(&line[k]), get(&factors[k])));
}

static void filter_column(const Field *field, int kx, GfComplex *line, GfComplex *spectrum) {
  const GfPropagateSpec *spec = field->spec;
  const Axis *axis = &((const State *)field->state)->y;
  int padded = spec->padded_height;
  /* The spectrum of a constant row is all at zero frequency. */
  GfComplex constant = gf_scale(field->constant, kx == 0 ? (GfReal)spec->padded_width : 0);
  pad_line(spec->padding, line, sizeof *line, spec->shape.height, padded, &constant);
  line_fft_run(axis->forward, line, spectrum);
  const GfComplex *transfer = transfer_column(field, gf_fold(kx, spec->padded_width));
  for (int k = 0; k < padded; k++)
    line[k] = transfer[gf_fold(k, padded)];
  multiply(spectrum, line, padded);
  line_fft_run(axis->inverse, spectrum, line);
}

static void filter_columns(gpointer data, int tile_index, int worker) {
  const Field *field = data;
  const GfPropagateSpec *spec = field->spec;
  int height = spec->shape.height, left = tile_index * TILE_COLUMNS;
  int columns = MIN(TILE_COLUMNS, spec->padded_width - left);
  gsize pitch = line_pitch(spec->padded_height), row_pitch = line_pitch(spec->padded_width);
  GfComplex *lines = tile_of(field, worker), *corner = row_spectrum(field, 0) + left;
  GfComplex *inner = lines + gf_padding_start(height, spec->padded_height);
  gather_columns(corner, row_pitch, height, columns, inner, pitch);
  for (int x = 0; x < columns; x++)
    filter_column(field, left + x, lines + x * pitch, lines + TILE_COLUMNS * pitch);
  scatter_columns(inner, pitch, height, columns, corner, row_pitch);
}

static void finish_row(gpointer data, int y, int worker) {
  const Field *field = data;
  int width = field->spec->shape.width;
  GfComplex *line = tile_of(field, worker);
  line_fft_run(((const State *)field->state)->x.inverse, row_spectrum(field, y), line);
  output_rows(field, 0, y, width, 1, line + gf_padding_start(width, field->spec->padded_width));
}

static void propagate(Field *field) {
  int width = field->spec->padded_width, rows = field->spec->shape.height;
  for_each_row(width, rows, transform_row, field);
  for_each_row(TILE_COLUMNS * field->spec->padded_height, (int)gf_divide_up(width, TILE_COLUMNS),
               filter_columns, field);
  for_each_row(width, rows, finish_row, field);
}

static Axis plan_axis(int length) {
  return (Axis){line_fft_new(length, FALSE), line_fft_new(length, TRUE)};
}

static gpointer make_plan(GfPlanBody *plan) {
  const GfPropagateSpec *spec = plan->spec;
  int width = spec->padded_width, height = spec->padded_height;
  State *state = g_new(State, 1);
  state->x = plan_axis(width);
  state->y = plan_axis(height);
  state->tiles = gf_reserve_work(plan, sizeof(GfComplex) * gf_parallel_workers() *
                                           tile_samples(width, height));
  state->transfer = gf_reserve_work(plan, gf_transfer_table_bytes(spec));
  state->spectra =
      gf_reserve_work(plan, sizeof(GfComplex) * spec->shape.height * line_pitch(width));
  plan->path = "fftw, three passes";
  return state;
}

static void destroy(gpointer data) {
  State *state = data;
  line_fft_free(state->x.forward);
  line_fft_free(state->x.inverse);
  line_fft_free(state->y.forward);
  line_fft_free(state->y.inverse);
  g_free(state);
}

const Method general_method = {make_plan, tabulate, propagate, destroy};
