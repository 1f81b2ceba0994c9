/* The first kernel copies the frames, fills the gaps that have a valid neighbour, and leaves a sum
 * for each span of a frame. The second has work only in the spans that hold wider gaps. */
#include "core/formulas/gaps.h"
#include "core/operations/fill.h"
#include "cuda/pointwise.cuh"

namespace {

constexpr int WARP = 32, THREADS = 256, LOADS = 8, TURN_PIXELS = THREADS * LOADS;
constexpr int MOST_SPANS = 1024, FRAMES_A_LAUNCH = 1024;

struct SpanSum {
  GfDataSum valid;
  bool has_wide_gap;
};

struct Fill {
  GfShape shape;
  GfGapWatch watch;
  const char *in;
  char *out;
  SpanSum *sums;
  unsigned span_pixels;

  [[nodiscard]] __device__ unsigned span_start() const {
    return blockIdx.x * span_pixels;
  }

  [[nodiscard]] __device__ unsigned span_end() const {
    return min(span_start() + span_pixels, (unsigned)gf_shape_pixels(&shape));
  }

  [[nodiscard]] __device__ void *frame_out() const {
    return out + blockIdx.y * gf_filled_frame_bytes(&shape);
  }

  [[nodiscard]] __device__ SpanSum *frame_sums() const {
    return sums + (size_t)blockIdx.y * gridDim.x;
  }
};

/* Every thread gets the result. The order is fixed, so that a rerun gives the same digits. */
__device__ GfDataSum sum_over_block(GfDataSum own) {
  __shared__ GfDataSum of_warps[THREADS / WARP];
  own = gf_data_sum_over_warp(own);
  if (threadIdx.x % WARP == 0)
    of_warps[threadIdx.x / WARP] = own;
  __syncthreads();
  GfDataSum all = {0, 0, 0};
  for (const GfDataSum &of_warp : of_warps)
    all = gf_data_sum_join(all, of_warp);
  return all;
}

__device__ __noinline__ GfComplex mean_round_gap(const Fill &fill, const void *frame,
                                                 unsigned pixel) {
  return gf_mean_round_gap(&fill.shape, frame, pixel, &fill.watch.limit);
}

template <int FORMAT>
__global__ void __launch_bounds__(THREADS) fill_narrow_gaps(const __grid_constant__ Fill fill) {
  GfFormat format = FORMAT == GF_UNSTATED ? fill.shape.format : (GfFormat)FORMAT;
  GfFormat filled = gf_format_is_complex(format) ? COMPLEX_FORMAT : REAL_FORMAT;
  const void *frame = fill.in + blockIdx.y * gf_shape_frame_bytes(&fill.shape);
  void *out = fill.frame_out();
  unsigned end = fill.span_end();
  GfDataSum valid = {0, 0, 0};
  bool has_wide_gap = false;
  for (unsigned first = fill.span_start() + threadIdx.x; first < end; first += TURN_PIXELS) {
    GfComplex z[LOADS];
#pragma unroll
    for (unsigned i = 0; i < LOADS; i++)
      z[i] = gf_load_data(format, frame, min(first + i * THREADS, end - 1), &fill.watch.limit);
#pragma unroll
    for (unsigned i = 0; i < LOADS; i++) {
      unsigned pixel = first + i * THREADS;
      if (pixel >= end)
        break;
      if (gf_is_gap(z[i])) {
        z[i] = mean_round_gap(fill, frame, pixel);
        has_wide_gap |= gf_is_gap(z[i]);
      } else {
        valid = gf_data_sum_add(valid, z[i], true);
      }
      gf_store(filled, out, pixel, z[i]);
    }
  }
  has_wide_gap = __syncthreads_or(has_wide_gap);
  valid = sum_over_block(valid);
  if (threadIdx.x == 0)
    fill.frame_sums()[blockIdx.x] = {valid, has_wide_gap};
}

/* A frame's first block also reports its gaps. */
__global__ void __launch_bounds__(THREADS) fill_wide_gaps(const __grid_constant__ Fill fill) {
  const SpanSum *sums = fill.frame_sums();
  bool has_wide_gap = sums[blockIdx.x].has_wide_gap;
  if (!has_wide_gap && blockIdx.x > 0)
    return;
  GfDataSum valid = {0, 0, 0};
  for (unsigned span = threadIdx.x; span < gridDim.x; span += THREADS)
    valid = gf_data_sum_join(valid, sums[span].valid);
  valid = sum_over_block(valid);

  auto gaps = (unsigned long long)((double)gf_shape_pixels(&fill.shape) - valid.count);
  if (blockIdx.x == 0 && threadIdx.x == 0 && gaps > 0) {
    atomicAdd(&fill.watch.counts->gaps, gaps);
    atomicAdd(&fill.watch.counts->filled, valid.count > 0 ? gaps : 0);
  }
  if (!has_wide_gap)
    return;
  GfFormat filled = gf_filled_format(&fill.shape);
  GfComplex mean = gf_data_mean(valid);
  for (unsigned pixel = fill.span_start() + threadIdx.x; pixel < fill.span_end(); pixel += THREADS)
    if (gf_is_gap(gf_load(filled, fill.frame_out(), pixel)))
      gf_store(filled, fill.frame_out(), pixel, mean);
}

unsigned span_pixels(const GfShape *shape) {
  return gf_round_up(gf_divide_up(gf_shape_pixels(shape), MOST_SPANS), TURN_PIXELS);
}

unsigned spans(const GfShape *shape) {
  return gf_divide_up(gf_shape_pixels(shape), span_pixels(shape));
}

template <GfFormat... FORMATS> auto *first_kernel_for(GfFormat format) {
  auto *kernel = fill_narrow_gaps<GF_UNSTATED>;
  ((kernel = format == FORMATS ? fill_narrow_gaps<FORMATS> : kernel), ...);
  return kernel;
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  auto *first_kernel =
      first_kernel_for<GF_UINT16, GF_UINT32, REAL_FORMAT, COMPLEX_FORMAT>(shape->format);
  for (int done = 0; done < job->frames; done += FRAMES_A_LAUNCH) {
    Fill fill = {*shape,
                 job->gaps,
                 (const char *)job->in + done * gf_shape_frame_bytes(shape),
                 (char *)job->out + done * gf_filled_frame_bytes(shape),
                 (SpanSum *)job->work,
                 span_pixels(shape)};
    dim3 blocks(spans(shape), std::min(job->frames - done, FRAMES_A_LAUNCH));
    first_kernel<<<blocks, THREADS, 0, (cudaStream_t)job->stream>>>(fill);
    fill_wide_gaps<<<blocks, THREADS, 0, (cudaStream_t)job->stream>>>(fill);
  }
  return cuda_check_launch("the kernels that fill gaps", error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  plan->work_bytes = sizeof(SpanSum) * spans(shape) * std::min(shape->batch, FRAMES_A_LAUNCH);
  plan->overlaps = TRUE;
  return TRUE;
}

} // namespace

const GfOperation GF_PRECISE(cuda_fill) = {make_plan, run, nullptr};
