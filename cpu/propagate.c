/* Propagation a few lines at a time, inside the cache; padding never reaches memory.
 *
 * Fresnel's H is Hx * Hy, so it filters the rows and then the columns. Any other H takes three
 * passes: rows forward; columns forward, times H, and back; rows back. */
#include "core/formulas/optics.h"
#include "cpu/lines.h"

typedef struct {
  LineFft *forward, *inverse;
} Axis;

typedef struct {
  Axis x, y;
  /* Offsets into the work area, in samples; the workers' tiles come first. */
  gsize transfer, between;
  gsize between_pitch;
} State;

typedef struct {
  const GfPropagateSpec *spec;
  const State *state;
  const GfOptics *optics;
  const void *in;
  void *out;
  GfComplex *tiles;
  /* Fresnel: Hx, then Hy. Else a line of folded ky for each folded kx. */
  GfComplex *transfer;
  GfComplex *between; /* the rows between passes */
  GfComplex constant; /* of the padding */
} Frame;

static gboolean is_separable(const GfPropagateSpec *spec) {
  return spec->method == GF_METHOD_FRESNEL;
}

static int between_width(const GfPropagateSpec *spec) {
  return is_separable(spec) ? spec->shape.width : spec->padded_width;
}

static GfComplex *tile_of(const Frame *frame, int worker) {
  return frame->tiles +
         worker * tile_samples(frame->spec->padded_width, frame->spec->padded_height);
}

static GfComplex *between_row(const Frame *frame, int y) {
  return frame->between + y * frame->state->between_pitch;
}

static void tabulate_column(gpointer data, int kx, int worker) {
  const Frame *frame = data;
  int length = gf_folded_length(frame->spec->padded_height);
  for (int ky = 0; ky < length; ky++)
    frame->transfer[(gsize)kx * length + ky] = gf_transfer_at(frame->spec, frame->optics, kx, ky);
}

static void tabulate_transfer(Frame *frame) {
  const GfOptics *optics = frame->optics;
  int width = frame->spec->padded_width, height = frame->spec->padded_height;
  if (!is_separable(frame->spec)) {
    for_each_row(height, gf_folded_length(width), tabulate_column, frame);
    return;
  }
  for (int k = 0; k < width; k++)
    frame->transfer[k] = gf_fresnel_factor(optics, k, width, optics->pixel_size_x);
  for (int k = 0; k < height; k++)
    frame->transfer[width + k] = gf_fresnel_factor(optics, k, height, optics->pixel_size_y);
}

VECTORISED static void take_square_roots(GfComplex *line, int count) {
  for (int x = 0; x < count; x++)
    line[x].re = gf_field(GF_INPUT_INTENSITY, gf_complex(line[x].re, 0)).re;
}

static void load_field(const Frame *frame, int y, GfComplex *line) {
  const GfShape *shape = &frame->spec->shape;
  load_line(shape->format, frame->in, (gsize)y * shape->width, shape->width, line);
  if (frame->spec->input == GF_INPUT_INTENSITY)
    take_square_roots(line, shape->width);
}

static void output_row(const Frame *frame, int y, GfComplex *line) {
  int width = frame->spec->shape.width;
  take_part(frame->spec->output, line, width);
  store_line(gf_propagate_output_format(frame->spec), frame->out, (gsize)y * width, width, line);
}

static GfComplex mean_field(const Frame *frame) {
  const GfShape *shape = &frame->spec->shape;
  GfComplex128 sum = {0, 0};
  for (int y = 0; y < shape->height; y++) {
    load_field(frame, y, frame->tiles);
    for (int x = 0; x < shape->width; x++) {
      sum.re += frame->tiles[x].re;
      sum.im += frame->tiles[x].im;
    }
  }
  return gf_padding_constant(GF_PADDING_MEAN, &sum, gf_shape_pixels(shape));
}

/* Fills the margins round the `n` samples in the middle of `line`. */
static void pad(GfPadding padding, GfComplex *line, int n, int padded, GfComplex constant) {
  int start = gf_padding_start(n, padded);
  for (int margin = 0; margin < padded - n; margin++) {
    int p = margin < start ? margin : margin + n;
    int source = gf_padding_source(padding, p, n, padded);
    line[p] = source < 0 ? constant : line[start + source];
  }
}

static void copy_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  load_field(frame, y, tile_of(frame, worker));
  output_row(frame, y, tile_of(frame, worker));
}

static void start_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  const GfPropagateSpec *spec = frame->spec;
  int width = spec->shape.width, padded = spec->padded_width;
  int start = gf_padding_start(width, padded);
  GfComplex *line = tile_of(frame, worker), *spectrum = line + line_pitch(padded);
  load_field(frame, y, line + start);
  pad(spec->padding, line, width, padded, frame->constant);
  line_fft_run(frame->state->x.forward, line, spectrum);
  if (is_separable(spec)) {
    multiply_line(spectrum, frame->transfer, padded);
    line_fft_run(frame->state->x.inverse, spectrum, line);
  }
  memcpy(between_row(frame, y), is_separable(spec) ? line + start : spectrum,
         between_width(spec) * sizeof *line);
}

static void filter_column(const Frame *frame, int x, GfComplex *line, GfComplex *spectrum) {
  const GfPropagateSpec *spec = frame->spec;
  int padded = spec->padded_height, folded = gf_folded_length(padded);
  /* A constant row passes Hx unchanged, and its spectrum is all at zero frequency. */
  GfReal share = is_separable(spec) ? 1 : x == 0 ? (GfReal)spec->padded_width : 0;
  pad(spec->padding, line, spec->shape.height, padded, gf_scale(frame->constant, share));
  line_fft_run(frame->state->y.forward, line, spectrum);
  if (is_separable(spec)) {
    multiply_line(spectrum, frame->transfer + spec->padded_width, padded);
  } else {
    const GfComplex *transfer = frame->transfer + (gsize)gf_fold(x, spec->padded_width) * folded;
    for (int k = 0; k < padded; k++)
      line[k] = transfer[gf_fold(k, padded)];
    multiply_line(spectrum, line, padded);
  }
  line_fft_run(frame->state->y.inverse, spectrum, line);
}

/* A band of rows at a time, while the next band's place in the output is fetched. */
static void output_columns(const Frame *frame, const GfComplex *lines, gsize pitch, int left,
                           int columns) {
  enum { BAND = 16 };
  GfFormat format = gf_propagate_output_format(frame->spec);
  gsize width = frame->spec->shape.width, sample_bytes = gf_format_size(format);
  int height = frame->spec->shape.height;
  GfComplex band[BAND * TILE_COLUMNS];
  for (int top = 0; top < height; top += BAND) {
    int rows = MIN(BAND, height - top);
    for (int y = top + BAND; y < MIN(top + 2 * BAND, height); y++)
      prefetch((char *)frame->out + (y * width + left) * sample_bytes, columns * sample_bytes);
    scatter_columns(lines + top, pitch, rows, columns, band, columns);
    take_part(frame->spec->output, band, rows * columns);
    for (int y = 0; y < rows; y++)
      store_line(format, frame->out, (top + y) * width + left, columns, band + (gsize)y * columns);
  }
}

static void filter_columns(gpointer data, int tile_index, int worker) {
  const Frame *frame = data;
  const GfPropagateSpec *spec = frame->spec;
  int height = spec->shape.height, left = tile_index * TILE_COLUMNS;
  int columns = MIN(TILE_COLUMNS, between_width(spec) - left);
  gsize pitch = line_pitch(spec->padded_height), row_pitch = frame->state->between_pitch;
  GfComplex *lines = tile_of(frame, worker);
  GfComplex *inner = lines + gf_padding_start(height, spec->padded_height);
  gather_columns(frame->between + left, row_pitch, height, columns, inner, pitch);
  for (int x = 0; x < columns; x++)
    filter_column(frame, left + x, lines + x * pitch, lines + TILE_COLUMNS * pitch);
  if (!is_separable(spec)) {
    scatter_columns(inner, pitch, height, columns, frame->between + left, row_pitch);
    return;
  }
  output_columns(frame, inner, pitch, left, columns);
}

static void finish_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  int width = frame->spec->shape.width, padded = frame->spec->padded_width;
  GfComplex *line = tile_of(frame, worker);
  line_fft_run(frame->state->x.inverse, between_row(frame, y), line);
  output_row(frame, y, line + gf_padding_start(width, padded));
}

static void propagate(Frame *frame) {
  const GfPropagateSpec *spec = frame->spec;
  if (frame->optics->distance == 0) {
    for_each_row(spec->shape.width, spec->shape.height, copy_row, frame);
    return;
  }
  if (spec->padding == GF_PADDING_MEAN)
    frame->constant = mean_field(frame);
  for_each_row(spec->padded_width, spec->shape.height, start_row, frame);
  for_each_row(TILE_COLUMNS * spec->padded_height,
               (int)gf_divide_up(between_width(spec), TILE_COLUMNS), filter_columns, frame);
  if (!is_separable(spec))
    for_each_row(spec->padded_width, spec->shape.height, finish_row, frame);
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  const State *state = plan->state;
  GfComplex *work = job->work;
  Frame frame = {.spec = spec,
                 .state = state,
                 .optics = job->parameters,
                 .tiles = work,
                 .transfer = work + state->transfer,
                 .between = work + state->between};
  if (job->parameters_changed)
    tabulate_transfer(&frame);
  for (int i = 0; i < job->frames; i++) {
    frame.in = (const char *)job->in + i * gf_shape_frame_bytes(&spec->shape);
    frame.out = (char *)job->out + i * gf_propagate_output_bytes(spec);
    propagate(&frame);
  }
  return TRUE;
}

static Axis plan_axis(int length, gsize frame_pixels) {
  return (Axis){line_fft_new(length, FALSE, frame_pixels),
                line_fft_new(length, TRUE, frame_pixels)};
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  int width = spec->padded_width, height = spec->padded_height;
  State *state = plan->state = g_new0(State, 1);
  state->x = plan_axis(width, (gsize)width * height);
  state->y = plan_axis(height, (gsize)width * height);

  gsize transfer_samples = is_separable(spec)
                               ? (gsize)width + height
                               : (gsize)gf_folded_length(width) * gf_folded_length(height);
  state->transfer = gf_parallel_workers() * tile_samples(width, height);
  state->between = state->transfer + gf_round_up(transfer_samples, 8);
  state->between_pitch = line_pitch(between_width(spec));
  plan->path = is_separable(spec) ? "fftw, two passes" : "fftw, three passes";
  plan->table_bytes = 2 * sizeof(GfComplex) * (width + height);
  plan->work_bytes =
      (state->between + spec->shape.height * state->between_pitch) * sizeof(GfComplex);
  return TRUE;
}

static void destroy(gpointer data) {
  State *state = data;
  line_fft_free(state->x.forward);
  line_fft_free(state->x.inverse);
  line_fft_free(state->y.forward);
  line_fft_free(state->y.inverse);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_propagate) = {make_plan, run, destroy};
