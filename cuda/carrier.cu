#include "core/formulas/sample.h"
#include "core/operations/carrier.h"
#include "core/operations/fft.h"
#include "core/step.h"
#include "cuda/operations.h"

namespace {

constexpr int BLOCKS = 128, THREADS = 256;

struct State {
  GfStep transform;
  size_t spectrum; /* an offset into the work area */
};

__global__ void find_peak(const GfComplex *spectrum, int width, int height, GfCarrierPeak *peak) {
  unsigned first = blockIdx.x * THREADS + threadIdx.x, places = gf_carrier_rows(height) * width;
  unsigned long long best = 0;
  for (unsigned place = first; place < places; place += BLOCKS * THREADS) {
    unsigned long long rank = gf_carrier_rank(gf_amplitude(spectrum[place]), place, width, height);
    best = rank > best ? rank : best;
  }
  if (best > 0)
    atomicMax(&peak->rank, best);
  if (first == 0)
    peak->magnitude_at_zero = gf_amplitude(spectrum[0]);
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  const auto *state = (const State *)plan->state;
  auto *spectrum = (GfComplex *)((char *)job->work + state->spectrum);
  auto *stream = (cudaStream_t)job->stream;
  if (!gf_step_run(&state->transform, job, job->in, spectrum, nullptr, error) ||
      !cuda_check(cudaMemsetAsync(job->out, 0, sizeof(GfCarrierPeak), stream), "clear memory",
                  error))
    return FALSE;
  find_peak<<<BLOCKS, THREADS, 0, stream>>>(spectrum, shape->width, shape->height,
                                            (GfCarrierPeak *)job->out);
  return cuda_check_launch("the search for the carrier", error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  auto *state = g_new0(State, 1);
  plan->state = state;
  GfFftSpec spec = gf_fft_spec(shape, GF_LAYOUT_FULL);
  state->spectrum = gf_reserve_work(plan, gf_shape_pixels(shape) * sizeof(GfComplex));
  plan->path = "cufft";
  return gf_step_plan(&state->transform, plan, &cuda_fft_single, &spec, sizeof spec, error);
}

void destroy(gpointer data) {
  gf_step_free(&((State *)data)->transform);
  g_free(data);
}

} // namespace

const GfOperation cuda_carrier = {make_plan, run, destroy};
