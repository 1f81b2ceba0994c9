/* Rows first and then columns; from a half spectrum, columns first. */
#include "core/operations/fft.h"
#include "cpu/lines.h"

typedef struct {
  LineFft *row_fft, *column_fft; /* NULL along an axis that is not transformed */
  GfReal *weights;               /* see gf_fft_weight; the rows' include the norm */
} State;

typedef struct {
  const GfFftSpec *spec;
  const State *state;
  const void *in;
  void *out;
  GfComplex *spectrum; /* what the columns are transformed in */
  int spectrum_width;
  GfComplex *tiles;
} Frame;

static gboolean is_from_half(const GfFftSpec *spec) {
  return spec->inverse && spec->layout == GF_LAYOUT_HALF;
}

static GfComplex *tile_of(const Frame *frame, int worker) {
  return frame->tiles + worker * tile_samples(frame->spec->shape.width, frame->spec->shape.height);
}

/* to[(i + shift) % n] = from[i] */
static void rotate(GfComplex *to, const GfComplex *from, int n, int shift) {
  memcpy(to + shift, from, (n - shift) * sizeof *to);
  memcpy(to, from + n - shift, shift * sizeof *to);
}

/* Transforms `line`, which is in its spectrum's layout before or after, and leaves it there. */
static void transform(const GfFftSpec *spec, const LineFft *fft, GfComplex *line, GfComplex *spare,
                      int n) {
  int shift = gf_layout_position(spec->layout, 0, n);
  if (spec->inverse) {
    rotate(spare, line, n, n - shift);
    line_fft_run(fft, spare, line);
  } else {
    line_fft_run(fft, line, spare);
    rotate(line, spare, n, shift);
  }
}

VECTORISED static void weigh(GfComplex *line, const GfReal *weights, GfReal factor, int count) {
  for (int x = 0; x < count; x++) {
    line[x].re *= weights[x] * factor;
    line[x].im *= weights[x] * factor;
  }
}

static void take_in_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  const GfFftSpec *spec = frame->spec;
  int width = gf_fft_input_width(spec);
  GfComplex *line = tile_of(frame, worker);
  load_line(spec->shape.format, frame->in, (gsize)y * width, width, line);
  weigh(line, frame->state->weights, frame->state->weights[spec->shape.width + y], width);
  if (frame->state->row_fft && !is_from_half(spec))
    transform(spec, frame->state->row_fft, line, line + line_pitch(width), width);
  memcpy(frame->spectrum + (gsize)y * frame->spectrum_width, line,
         frame->spectrum_width * sizeof *line);
}

static void transform_columns(gpointer data, int tile_index, int worker) {
  const Frame *frame = data;
  int height = frame->spec->shape.height, left = tile_index * TILE_COLUMNS;
  int columns = MIN(TILE_COLUMNS, frame->spectrum_width - left);
  gsize pitch = line_pitch(height);
  GfComplex *lines = tile_of(frame, worker);
  gather_columns(frame->spectrum + left, frame->spectrum_width, height, columns, lines, pitch);
  for (int x = 0; x < columns; x++)
    transform(frame->spec, frame->state->column_fft, lines + x * pitch,
              lines + TILE_COLUMNS * pitch, height);
  scatter_columns(lines, pitch, height, columns, frame->spectrum + left, frame->spectrum_width);
}

/* Keeping the real part ignores imaginary ones at zero frequency and Nyquist, as irfft does. */
static void finish_real_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  int width = frame->spec->shape.width;
  const GfComplex *half = frame->spectrum + (gsize)y * frame->spectrum_width;
  GfComplex *line = tile_of(frame, worker), *result = line + line_pitch(width);
  for (int k = 0; k < width; k++)
    line[k] = k < frame->spectrum_width ? half[k] : gf_conjugate(half[width - k]);
  line[0].im = 0;
  if (width % 2 == 0)
    line[width / 2].im = 0;
  line_fft_run(frame->state->row_fft, line, result);
  store_line(gf_real_format(GF_PRECISION), frame->out, (gsize)y * width, width, result);
}

static gsize all_tile_samples(const GfShape *shape) {
  return gf_parallel_workers() * tile_samples(shape->width, shape->height);
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfFftSpec *spec = plan->spec;
  int width = spec->shape.width, height = spec->shape.height;
  gsize in_bytes = gf_format_size(spec->shape.format) * gf_fft_input_width(spec) * height;
  gsize out_bytes = gf_format_size(gf_fft_output_format(spec)) * gf_fft_output_width(spec) * height;
  Frame frame = {.spec = spec,
                 .state = plan->state,
                 .spectrum_width = gf_layout_width(spec->layout, width),
                 .tiles = job->work};
  for (int i = 0; i < job->frames; i++) {
    frame.in = (const char *)job->in + i * in_bytes;
    frame.out = (char *)job->out + i * out_bytes;
    frame.spectrum = is_from_half(spec) ? frame.tiles + all_tile_samples(&spec->shape) : frame.out;
    for_each_row(width, height, take_in_row, &frame);
    if (frame.state->column_fft)
      for_each_row(TILE_COLUMNS * height, (int)gf_divide_up(frame.spectrum_width, TILE_COLUMNS),
                   transform_columns, &frame);
    if (is_from_half(spec))
      for_each_row(width, height, finish_real_row, &frame);
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfFftSpec *spec = plan->spec;
  int width = spec->shape.width, height = spec->shape.height;
  State *state = plan->state = g_new0(State, 1);
  if (gf_axes_have_x(spec->axes))
    state->row_fft = line_fft_new(width, spec->inverse);
  if (gf_axes_have_y(spec->axes))
    state->column_fft = line_fft_new(height, spec->inverse);
  state->weights = g_new(GfReal, width + height);
  for (int i = 0; i < width + height; i++)
    state->weights[i] = (GfReal)(gf_fft_weight(spec, i) * (i < width ? 1 : gf_fft_scale(spec)));

  gsize spectrum_samples = is_from_half(spec) ? (gsize)gf_fft_input_width(spec) * height : 0;
  plan->path = "fftw";
  plan->table_bytes = (width + height) * (sizeof(GfReal) + sizeof(GfComplex));
  plan->work_bytes = (all_tile_samples(&spec->shape) + spectrum_samples) * sizeof(GfComplex);
  return TRUE;
}

static void destroy(gpointer data) {
  State *state = data;
  line_fft_free(state->row_fft);
  line_fft_free(state->column_fft);
  g_free(state->weights);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_fft) = {make_plan, run, destroy};
