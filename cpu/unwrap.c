#include "core/operations/unwrap.h"
#include "core/formulas/convert.h"
#include "core/formulas/unwrap.h"
#include "cpu/lines.h"

#define PIECE 512

typedef struct {
  GfUnwrapSteps steps;
  GfComplex *twiddles;
} State;

typedef struct {
  const GfConvertSpec *spec;
  const GfJob *job;
  int width, height;
  const GfComplex *twiddles;
  GfReal *phase, *laplacian;
  GfComplex *spectrum;
  gsize frame;
} Frames;

static gsize first_pixel(const Frames *frames) {
  return frames->frame * frames->width * frames->height;
}

static void differentiate_row(gpointer data, int y, int worker) {
  const Frames *frames = data;
  int width = frames->width, height = frames->height;
  gsize first = first_pixel(frames);
  for (int x = 0; x < width; x++)
    frames->laplacian[first + gf_cosine_index(x, y, width, height)] =
        gf_wrapped_laplacian(frames->phase + first, x, y, width, height);
}

static void solve_row(gpointer data, int ky, int worker) {
  const Frames *frames = data;
  int width = frames->width, height = frames->height;
  int columns = gf_layout_width(GF_LAYOUT_HALF, width);
  GfComplex *spectrum = frames->spectrum + frames->frame * columns * height;
  for (int kx = 0; kx < columns; kx++)
    gf_store_mirrored_pair(spectrum,
                           gf_solve_poisson(spectrum, frames->twiddles, kx, ky, width, height), kx,
                           ky, width, height);
}

static void output_row(gpointer data, int y, int worker) {
  const Frames *frames = data;
  GfRescaling rescaling = gf_rescaling(frames->job->parameters);
  int width = frames->width;
  gsize first = first_pixel(frames);
  GfComplex piece[PIECE];
  for (int left = 0; left < width; left += PIECE) {
    int count = MIN(PIECE, width - left);
    for (int i = 0; i < count; i++) {
      GfReal phase = gf_unwrapped(frames->laplacian + first, frames->phase + first, left + i, y,
                                  width, frames->height);
      piece[i] = gf_rescale(rescaling, gf_complex(phase, 0));
    }
    store_line(frames->spec->output_format, frames->job->out, first + (gsize)y * width + left,
               count, piece);
  }
}

static void run_pass(Frames *frames, int rows, RowBody body) {
  for (frames->frame = 0; frames->frame < (gsize)frames->job->frames; frames->frame++)
    for_each_row(frames->width, rows, body, frames);
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const State *state = plan->state;
  const GfUnwrapSteps *steps = &state->steps;
  char *work = job->work;
  Frames frames = {.spec = plan->spec,
                   .job = job,
                   .width = gf_convert_width(plan->spec),
                   .height = gf_convert_height(plan->spec),
                   .twiddles = state->twiddles,
                   .phase = (GfReal *)(work + steps->phase),
                   .laplacian = (GfReal *)(work + steps->laplacian),
                   .spectrum = (GfComplex *)(work + steps->spectrum)};
  if (!gf_unwrap_take_phase(steps, job, error))
    return FALSE;
  run_pass(&frames, frames.height, differentiate_row);
  if (!gf_step_run(&steps->forward, job, frames.laplacian, frames.spectrum, NULL, error))
    return FALSE;
  run_pass(&frames, frames.height / 2 + 1, solve_row);
  if (!gf_step_run(&steps->inverse, job, frames.spectrum, frames.laplacian, NULL, error))
    return FALSE;
  run_pass(&frames, frames.height, output_row);
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  int width = gf_convert_width(plan->spec), height = gf_convert_height(plan->spec);
  State *state = plan->state = g_new0(State, 1);
  plan->table_bytes = gf_cosine_twiddle_count(width, height) * sizeof(GfComplex);
  state->twiddles = g_malloc(plan->table_bytes);
  gf_tabulate_cosine_twiddles(state->twiddles, width, height);
  return gf_unwrap_steps_plan(&state->steps, plan, &GF_PRECISE(cpu_convert), &GF_PRECISE(cpu_fft),
                              error);
}

static void destroy(gpointer data) {
  State *state = data;
  gf_unwrap_steps_free(&state->steps);
  g_free(state->twiddles);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_unwrap) = {make_plan, run, destroy};
