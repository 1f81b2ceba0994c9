/* Propagation a few lines at a time, inside the cache; padding never reaches memory.
 *
 * Fresnel's H is Hx * Hy, so it filters the rows and then the columns. Any other H takes three
 * passes: rows forward; columns forward, times H, and back; rows back. */
#include "cpu/field.h"
#include "cpu/line-filter.h"

typedef struct {
  LineFilter x, y;
  gsize tile_samples, between_pitch;
  gsize tiles, transfer_x, transfer_y, between; /* offsets into the work area */
} State;

typedef struct {
  Field field;
  const State *state;
  const GfOptics *optics;
  GfComplex *tiles;
  /* Fresnel's two factors. Any other H is in `transfer_y`: the folded ky of each folded kx. */
  GfComplex *transfer_x, *transfer_y;
  GfComplex *between; /* the rows between passes */
  GfComplex constant; /* of the padding */
} Frame;

static gboolean is_separable(const GfPropagateSpec *spec) {
  return spec->method == GF_METHOD_FRESNEL;
}

static GfComplex *tile_of(const Frame *frame, int worker) {
  return frame->tiles + worker * frame->state->tile_samples;
}

/* One of the three lines that a worker has for rows. */
static GfComplex *row_line(const Frame *frame, int worker, int index) {
  return tile_of(frame, worker) + index * line_pitch(frame->state->x.length);
}

static GfComplex *between_row(const Frame *frame, int y) {
  return frame->between + y * frame->state->between_pitch;
}

static void tabulate_column(gpointer data, int kx, int worker) {
  const Frame *frame = data;
  const GfPropagateSpec *spec = frame->field.spec;
  int length = gf_folded_length(spec->padded_height);
  for (int ky = 0; ky < length; ky++)
    frame->transfer_y[(gsize)kx * length + ky] = gf_transfer_at(spec, frame->optics, kx, ky);
}

static void tabulate_factor(const Frame *frame, const LineFilter *filter, double pixel_size,
                            GfComplex *factors) {
  for (int k = 0; k < filter->samples; k++)
    factors[k] = gf_fresnel_factor(frame->optics, k, filter->samples, pixel_size);
  line_filter_prepare(filter, factors, frame->tiles);
}

static void tabulate_transfer(Frame *frame) {
  const GfPropagateSpec *spec = frame->field.spec;
  if (!is_separable(spec)) {
    for_each_row(spec->padded_height, gf_folded_length(spec->padded_width), tabulate_column, frame);
    return;
  }
  tabulate_factor(frame, &frame->state->x, frame->optics->pixel_size_x, frame->transfer_x);
  tabulate_factor(frame, &frame->state->y, frame->optics->pixel_size_y, frame->transfer_y);
}

static void copy_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  load_field(&frame->field, y, tile_of(frame, worker));
  output_row(&frame->field, y, tile_of(frame, worker));
}

static int left_margin(const Frame *frame) {
  return gf_padding_start(frame->field.spec->shape.width, frame->field.spec->padded_width);
}

static GfComplex *load_padded_row(const Frame *frame, int y, GfComplex *line) {
  const GfPropagateSpec *spec = frame->field.spec;
  load_field(&frame->field, y, line + left_margin(frame));
  pad_line(spec->padding, line, spec->shape.width, spec->padded_width, frame->constant);
  return line;
}

static void keep_row(const Frame *frame, int y, const GfComplex *line) {
  memcpy(between_row(frame, y), line + left_margin(frame),
         frame->field.spec->shape.width * sizeof *line);
}

static void filter_two_rows(gpointer data, int pair, int worker) {
  const Frame *frame = data;
  const GfShape *shape = &frame->field.spec->shape;
  GfComplex *first = row_line(frame, worker, 0), *second = row_line(frame, worker, 1);
  int top = 2 * pair, rows = MIN(2, shape->height - top);
  if (rows == 2 && !gf_format_is_complex(shape->format)) {
    line_filter_run_real_pair(&frame->state->x, frame->transfer_x,
                              load_padded_row(frame, top, first),
                              load_padded_row(frame, top + 1, second), row_line(frame, worker, 2));
    keep_row(frame, top, first);
    keep_row(frame, top + 1, second);
    return;
  }
  for (int y = top; y < top + rows; y++) {
    line_filter_run(&frame->state->x, frame->transfer_x, load_padded_row(frame, y, first), second);
    keep_row(frame, y, second);
  }
}

static void transform_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  line_fft_run(frame->state->x.fft, load_padded_row(frame, y, tile_of(frame, worker)),
               between_row(frame, y));
}

static void finish_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  GfComplex *line = row_line(frame, worker, 0);
  line_filter_invert(&frame->state->x, between_row(frame, y), row_line(frame, worker, 1), line);
  output_row(&frame->field, y, line + left_margin(frame));
}

static const GfComplex *column_factors(const Frame *frame, int x, GfComplex *spare) {
  const GfPropagateSpec *spec = frame->field.spec;
  if (is_separable(spec))
    return frame->transfer_y;
  int n = spec->padded_height;
  const GfComplex *folded =
      frame->transfer_y + (gsize)gf_fold(x, spec->padded_width) * gf_folded_length(n);
  for (int k = 0; k < n; k++)
    spare[k] = folded[gf_fold(k, n)];
  return spare;
}

/* Each column's result goes to the line before it, which is free by then. */
static void filter_columns(gpointer data, int tile_index, int worker) {
  const Frame *frame = data;
  const GfPropagateSpec *spec = frame->field.spec;
  int height = spec->shape.height, left = tile_index * TILE_COLUMNS;
  int columns = MIN(TILE_COLUMNS, gf_between_width(*spec) - left);
  gsize pitch = line_pitch(frame->state->y.length), row_pitch = frame->state->between_pitch;
  GfComplex *spare = tile_of(frame, worker), *results = spare + pitch;
  GfComplex *inner = results + gf_padding_start(height, spec->padded_height);
  gather_columns(frame->between + left, row_pitch, height, columns, inner + pitch, pitch);
  for (int x = left; x < left + columns; x++) {
    GfComplex *result = results + (x - left) * pitch, *line = result + pitch;
    /* A constant row passes Hx unchanged, and its spectrum is all at zero frequency. */
    GfReal share = is_separable(spec) ? 1 : x == 0 ? (GfReal)spec->padded_width : 0;
    pad_line(spec->padding, line, height, spec->padded_height, gf_scale(frame->constant, share));
    line_filter_run(&frame->state->y, column_factors(frame, x, spare), line, result);
  }
  if (is_separable(spec))
    output_columns(&frame->field, inner, pitch, left, columns);
  else
    scatter_columns(inner, pitch, height, columns, frame->between + left, row_pitch);
}

static void propagate(Frame *frame) {
  const GfPropagateSpec *spec = frame->field.spec;
  int width = spec->padded_width, rows = spec->shape.height;
  if (frame->optics->distance == 0) {
    for_each_row(width, rows, copy_row, frame);
    return;
  }
  frame->constant = padding_constant(&frame->field, frame->tiles);
  if (is_separable(spec))
    for_each_row(2 * width, (rows + 1) / 2, filter_two_rows, frame);
  else
    for_each_row(width, rows, transform_row, frame);
  for_each_row(TILE_COLUMNS * spec->padded_height,
               (int)gf_divide_up(gf_between_width(*spec), TILE_COLUMNS), filter_columns, frame);
  if (!is_separable(spec))
    for_each_row(width, rows, finish_row, frame);
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  const State *state = plan->state;
  char *work = job->work;
  Frame frame = {.field.spec = spec,
                 .state = state,
                 .optics = job->parameters,
                 .tiles = (GfComplex *)(work + state->tiles),
                 .transfer_x = (GfComplex *)(work + state->transfer_x),
                 .transfer_y = (GfComplex *)(work + state->transfer_y),
                 .between = (GfComplex *)(work + state->between)};
  if (job->parameters_changed)
    tabulate_transfer(&frame);
  for (int i = 0; i < job->frames; i++) {
    frame.field.in = (const char *)job->in + i * gf_shape_frame_bytes(&spec->shape);
    frame.field.out = (char *)job->out + i * gf_propagate_output_bytes(spec);
    propagate(&frame);
  }
  return TRUE;
}

static gsize reserve_samples(GfPlanBody *plan, gsize samples) {
  return gf_reserve_work(plan, samples * sizeof(GfComplex));
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  int width = spec->padded_width, height = spec->padded_height;
  State *state = plan->state = g_new0(State, 1);
  state->x = line_filter_plan(width, is_separable(spec), (gsize)width * height);
  state->y = line_filter_plan(height, is_separable(spec), (gsize)width * height);
  state->tile_samples = tile_samples(state->x.length, state->y.length);
  state->between_pitch = line_pitch(gf_between_width(*spec));

  state->tiles = reserve_samples(plan, gf_parallel_workers() * state->tile_samples);
  state->transfer_x = reserve_samples(plan, state->x.length);
  state->transfer_y = reserve_samples(plan, is_separable(spec) ? (gsize)state->y.length
                                                               : (gsize)gf_folded_length(width) *
                                                                     gf_folded_length(height));
  state->between = reserve_samples(plan, spec->shape.height * state->between_pitch);
  plan->path = is_separable(spec) ? "fftw, two passes" : "fftw, three passes";
  plan->table_bytes = sizeof(GfComplex) * (state->x.length + state->y.length);
  return TRUE;
}

static void destroy(gpointer data) {
  State *state = data;
  line_filter_clear(&state->x);
  line_filter_clear(&state->y);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_propagate) = {make_plan, run, destroy};
