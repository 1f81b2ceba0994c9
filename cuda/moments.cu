#include "core/formulas/moments.h"
#include "cuda/pixel-walk.cuh"

namespace {

template <typename Reader>
__global__ void __launch_bounds__(WALK_THREADS)
    add_frames(GfShape shape, const void *in, int frames, double max_valid, double *planes) {
  constexpr int N = Reader::PIXELS;
  size_t pixels = gf_shape_pixels(&shape), pixel = walk_pixel<Reader>();
  if (pixel >= pixels)
    return;
  GfMoments moments[N];
#pragma unroll
  for (int i = 0; i < N; i++)
    moments[i] = gf_moments_load(planes, pixels, pixel + i);
  walk_frames<Reader>(shape, in, 0, frames, [&](typename Reader::Samples samples, size_t) {
#pragma unroll
    for (int i = 0; i < N; i++)
      moments[i] = gf_moments_add(moments[i], samples.at[i], max_valid);
  });
#pragma unroll
  for (int i = 0; i < N; i++)
    gf_moments_store(planes, pixels, pixel + i, moments[i]);
}

__global__ void evaluate_pixels(GfStatistic statistic, const double *planes, size_t pixels,
                                double *out) {
  if (size_t pixel = walk_pixel<OneOfAny>(); pixel < pixels)
    out[pixel] = gf_statistic(statistic, gf_moments_load(planes, pixels, pixel));
}

gboolean add(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfShape &shape = *(const GfShape *)plan->spec;
  double max_valid = ((const GfMomentsParameters *)job->parameters)->max_valid;
  with_reader(shape, [&](auto reader) {
    using Reader = decltype(reader);
    add_frames<Reader><<<walk_blocks<Reader>(shape), WALK_THREADS, 0, (cudaStream_t)job->stream>>>(
        shape, job->in, job->frames, max_valid, (double *)job->out);
  });
  return cuda_check_launch("the moments kernel", error);
}

gboolean evaluate(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfShape &shape = *(const GfShape *)plan->spec;
  evaluate_pixels<<<walk_blocks<OneOfAny>(shape), WALK_THREADS, 0, (cudaStream_t)job->stream>>>(
      ((const GfStatisticParameters *)job->parameters)->statistic, (const double *)job->in,
      gf_shape_pixels(&shape), (double *)job->out);
  return cuda_check_launch("the statistic kernel", error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "one pass";
  return TRUE;
}

} // namespace

const GfOperation cuda_moments = {make_plan, add, nullptr};
const GfOperation cuda_statistic = {make_plan, evaluate, nullptr};
