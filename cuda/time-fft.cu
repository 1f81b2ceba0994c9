/* To cuFFT the frames are the rows of one array, whose columns it transforms. A pass before that
 * converts and weighs them, unless it has nothing to do. */
#include "core/formulas/time-fft.h"
#include "core/operations/time-fft.h"
#include "cuda/pointwise.cuh"
#include "cuda/transform.h"

namespace {

struct State {
  GfTimeSteps steps;
  Transform *transform;
  GfComplex *weights;
  bool weights_are_one;
  size_t cufft_work; /* an offset into the work area */
};

struct Weigh {
  GfFormat format;
  const void *in;
  GfComplex *out;
  const GfComplex *weights;
  int pixels, frames, shift;

  __device__ GfComplex read(GfFormat known, int pixel, int, size_t frame) const {
    return gf_load(known, in, gf_time_source(frame, shift, frames) * pixels + pixel);
  }

  __device__ void write(GfComplex z, int pixel, int, size_t frame) const {
    out[frame * pixels + pixel] = gf_multiply(z, weights[frame]);
  }
};

gboolean along_time(const GfPlanBody *plan, const GfJob *job, GfTimePass pass, GError **error) {
  const auto *spec = (const GfFftSpec *)plan->spec;
  const auto *state = (const State *)plan->state;
  Weigh weigh = {pass.format,          pass.in,     (GfComplex *)pass.out, state->weights,
                 gf_time_pixels(spec), job->frames, gf_time_shift(spec)};
  bool is_ready = pass.format == COMPLEX_FORMAT && state->weights_are_one && weigh.shift == 0;
  return (is_ready || launch_pointwise<GF_UINT16, COMPLEX_FORMAT>(
                          weigh, weigh.pixels, 1, job->frames, job->stream, error)) &&
         transform_run(state->transform, spec->inverse, is_ready ? pass.in : pass.out, pass.out, 1,
                       (char *)job->work + state->cufft_work, (cudaStream_t)job->stream, error);
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  return gf_time_steps_run(&((const State *)plan->state)->steps, plan, job, along_time, error);
}

gboolean upload_weights(GfPlanBody *plan, State *state, GError **error) {
  const auto *spec = (const GfFftSpec *)plan->spec;
  g_autofree GfComplex *weights = g_new0(GfComplex, spec->shape.batch);
  gf_tabulate_time_weights(spec, weights);
  state->weights_are_one = std::all_of(weights, weights + spec->shape.batch,
                                       [](GfComplex z) { return z.re == 1 && z.im == 0; });
  plan->table_bytes = spec->shape.batch * sizeof *weights;
  state->weights = (GfComplex *)cuda_upload_table(weights, plan->table_bytes, error);
  return state->weights != nullptr;
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfFftSpec *)plan->spec;
  auto *state = g_new0(State, 1);
  plan->state = state;
  plan->path = "cufft";
  GfShape array = {COMPLEX_FORMAT, gf_time_pixels(spec), spec->shape.batch, 1, GF_PRECISION};
  state->transform =
      transform_new(&array, GF_AXES_Y, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
  if (!state->transform || !upload_weights(plan, state, error))
    return FALSE;
  state->cufft_work = gf_reserve_work(plan, transform_work_bytes(state->transform));
  return gf_time_steps_plan(&state->steps, plan, &GF_PRECISE(cuda_fft), error);
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  gf_step_free(&state->steps.frames);
  transform_free(state->transform);
  cuda_release(GF_MEMORY_DEVICE, state->weights);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_time_fft) = {make_plan, run, destroy};
