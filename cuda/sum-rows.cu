/* The threads together span a whole number of rows, and step down by as many. So each stays in one
 * column, and a warp reads neighbours however short a row is. */
#include "core/operations/sum-rows.h"

#include "core/formulas/exact-sample.h"
#include "cuda/operations.h"

#include <algorithm>

namespace {

constexpr int THREADS = 256, AT_ONCE = 8;
constexpr size_t ENOUGH_THREADS = 1 << 17;

template <typename Sample>
__global__ void __launch_bounds__(THREADS)
    sum_columns(const Sample *samples, size_t count, unsigned width, size_t step, double *sums) {
  size_t thread = (size_t)blockIdx.x * THREADS + threadIdx.x;
  if (thread >= step)
    return;
  double sum = 0;
  for (size_t first = thread; first < count; first += AT_ONCE * step) {
    Sample loaded[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      loaded[i] = first + i * step < count ? samples[first + i * step] : 0;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      sum += (double)loaded[i];
  }
  if (sum != 0)
    atomicAdd(sums + thread % width, sum);
}

template <typename Sample> void launch(size_t width, const GfJob *job) {
  const auto *rows = (const GfSumRowsParameters *)job->parameters;
  size_t count = rows->count * width, step = std::min(gf_round_up(ENOUGH_THREADS, width), count);
  sum_columns<Sample><<<gf_divide_up(step, THREADS), THREADS, 0, (cudaStream_t)job->stream>>>(
      (const Sample *)job->in + rows->first * width, count, width, step, (double *)job->out);
}

#define LAUNCH_CASE(format, Sample)                                                                \
  case format:                                                                                     \
    launch<Sample>(shape->width, job);                                                             \
    break;

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  if (!cuda_check(
          cudaMemsetAsync(job->out, 0, shape->width * sizeof(double), (cudaStream_t)job->stream),
          "clear memory", error))
    return FALSE;
  switch (shape->format) {
    GF_FOR_REAL_FORMATS(LAUNCH_CASE)
  default:
    break;
  }
  return cuda_check_launch("the summing kernel", error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "summed rows";
  return TRUE;
}

} // namespace

const GfOperation cuda_sum_rows = {make_plan, run, nullptr};
