/* A few pixels at a time go through all the frames, inside the cache. */
#include "core/formulas/time-fft.h"
#include "core/operations/time-fft.h"
#include "cpu/lines.h"

typedef struct {
  GfTimeSteps steps;
  LineFft *fft;
  GfComplex *weights;
} State;

typedef struct {
  const GfFftSpec *spec;
  const State *state;
  GfTimePass pass;
  GfComplex *tiles;
} Frames;

/* The pixels' lines before their transform, and after. */
static gsize time_tile_samples(const GfFftSpec *spec) {
  return line_pitch(spec->shape.batch) * 2 * TILE_COLUMNS;
}

static void transform_pixels(gpointer data, int tile_index, int worker) {
  const Frames *frames = data;
  const GfFftSpec *spec = frames->spec;
  int n = spec->shape.batch, pixels = gf_time_pixels(spec), first = tile_index * TILE_COLUMNS;
  int count = MIN(TILE_COLUMNS, pixels - first);
  gsize pitch = line_pitch(n);
  GfComplex *lines = frames->tiles + worker * time_tile_samples(spec);
  GfComplex *spectra = lines + TILE_COLUMNS * pitch, piece[TILE_COLUMNS];
  for (int t = 0; t < n; t++) {
    gsize source = gf_time_source(t, gf_time_shift(spec), n);
    load_line(frames->pass.format, frames->pass.in, source * pixels + first, count, piece);
    for (int i = 0; i < count; i++)
      lines[i * pitch + t] = gf_multiply(piece[i], frames->state->weights[t]);
  }
  for (int i = 0; i < count; i++)
    line_fft_run(frames->state->fft, lines + i * pitch, spectra + i * pitch);
  scatter_columns(spectra, pitch, n, count, (GfComplex *)frames->pass.out + first, pixels);
}

static gboolean along_time(const GfPlanBody *plan, const GfJob *job, GfTimePass pass,
                           GError **error) {
  Frames frames = {plan->spec, plan->state, pass, job->work};
  for_each_row(TILE_COLUMNS * job->frames,
               (int)gf_divide_up(gf_time_pixels(frames.spec), TILE_COLUMNS), transform_pixels,
               &frames);
  return TRUE;
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  return gf_time_steps_run(&((const State *)plan->state)->steps, plan, job, along_time, error);
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfFftSpec *spec = plan->spec;
  State *state = plan->state = g_new0(State, 1);
  state->fft = line_fft_new(spec->shape.batch, spec->inverse);
  state->weights = g_new(GfComplex, spec->shape.batch);
  gf_tabulate_time_weights(spec, state->weights);
  plan->path = "fftw";
  plan->table_bytes = 2 * sizeof(GfComplex) * spec->shape.batch;
  gf_reserve_work(plan, sizeof(GfComplex) * gf_parallel_workers() * time_tile_samples(spec));
  return gf_time_steps_plan(&state->steps, plan, &GF_PRECISE(cpu_fft), error);
}

static void destroy(gpointer data) {
  State *state = data;
  gf_step_free(&state->steps.frames);
  line_fft_free(state->fft);
  g_free(state->weights);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_time_fft) = {make_plan, run, destroy};
