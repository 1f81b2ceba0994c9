/* Propagation a few lines at a time, inside the cache; padding never reaches memory. */
#include "cpu/field.h"

#define PIECE 512

typedef struct {
  const Method *method;
  gpointer method_state;
} State;

VECTORISED static void take_square_roots(GfComplex *line, int count) {
  for (int x = 0; x < count; x++)
    line[x].re = gf_field(GF_INPUT_INTENSITY, gf_complex(line[x].re, 0)).re;
}

void load_field(const Field *field, int x, int y, int count, GfComplex *line) {
  const GfShape *shape = &field->spec->shape;
  load_line(shape->format, field->in, (gsize)y * shape->width + x, count, line);
  if (field->spec->input == GF_INPUT_INTENSITY)
    take_square_roots(line, count);
}

void pad_line(GfPadding padding, void *line, gsize bytes, int n, int padded, const void *constant) {
  int start = gf_padding_start(n, padded);
  for (int margin = 0; margin < padded - n; margin++) {
    int p = margin < start ? margin : margin + n;
    int source = gf_padding_source(padding, p, n, padded);
    memcpy((char *)line + p * bytes,
           source < 0 ? constant : (char *)line + (start + source) * bytes, bytes);
  }
}

void output_rows(const Field *field, int x, int y, int columns, int rows, GfComplex *samples) {
  take_part(field->spec->output, samples, rows * columns);
  for (gsize row = 0; row < (gsize)rows; row++)
    store_line(gf_propagate_output_format(field->spec), field->out,
               (y + row) * field->spec->shape.width + x, columns, samples + row * columns);
}

static GfComplex padding_constant(const Field *field) {
  const GfShape *shape = &field->spec->shape;
  GfComplex128 sum = {0, 0};
  GfComplex piece[PIECE];
  for (int y = 0; field->spec->padding == GF_PADDING_MEAN && y < shape->height; y++)
    for (int x = 0; x < shape->width; x += PIECE) {
      int count = MIN(PIECE, shape->width - x);
      load_field(field, x, y, count, piece);
      for (int i = 0; i < count; i++) {
        sum.re += piece[i].re;
        sum.im += piece[i].im;
      }
    }
  return gf_padding_constant(field->spec->padding, &sum, gf_shape_pixels(shape));
}

static void pass_row_on(gpointer data, int y, int worker) {
  const Field *field = data;
  GfComplex piece[PIECE];
  for (int x = 0; x < field->spec->shape.width; x += PIECE) {
    int count = MIN(PIECE, field->spec->shape.width - x);
    load_field(field, x, y, count, piece);
    output_rows(field, x, y, count, 1, piece);
  }
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  const State *state = plan->state;
  Field field = {
      .spec = spec, .optics = job->parameters, .state = state->method_state, .work = job->work};
  if (job->parameters_changed)
    state->method->tabulate(&field);
  for (int i = 0; i < job->frames; i++) {
    field.in = (const char *)job->in + i * gf_shape_frame_bytes(&spec->shape);
    field.out = (char *)job->out + i * gf_propagate_output_bytes(spec);
    field.constant = padding_constant(&field);
    if (field.optics->distance == 0)
      for_each_row(spec->shape.width, spec->shape.height, pass_row_on, &field);
    else
      state->method->propagate(&field);
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  State *state = plan->state = g_new(State, 1);
  state->method = spec->method == GF_METHOD_FRESNEL ? &fresnel_method : &general_method;
  state->method_state = state->method->plan(plan);
  plan->table_bytes = 2 * sizeof(GfComplex) * (spec->padded_width + spec->padded_height);
  return TRUE;
}

static void destroy(gpointer data) {
  State *state = data;
  state->method->destroy(state->method_state);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_propagate) = {make_plan, run, destroy};
