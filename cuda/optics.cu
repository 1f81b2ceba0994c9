#include "cuda/optics.h"
#include "cuda/pointwise.cuh"

namespace {

struct Tabulate {
  GfFormat format;
  GfPropagateSpec spec;
  GfOptics optics;
  bool by_columns;
  int width;
  GfComplex *table;

  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t /*frame*/) const {
    return gf_transfer_at(&spec, &optics, by_columns ? y : x, by_columns ? x : y);
  }

  __device__ void write(GfComplex h, int x, int y, size_t /*frame*/) const {
    table[(size_t)y * width + x] = h;
  }
};

constexpr int SUM_THREADS = 256, SAMPLES_TO_SUM = 16;

__global__ void __launch_bounds__(SUM_THREADS)
    add_up(GfPropagateSpec spec, const void *in, GfComplex128 *sums) {
  size_t pixels = gf_shape_pixels(&spec.shape);
  double re = 0, im = 0;
#pragma unroll 4
  for (size_t i = blockIdx.x * SUM_THREADS + threadIdx.x; i < pixels;
       i += (size_t)gridDim.x * SUM_THREADS) {
    GfComplex u = gf_field(spec.input, gf_load(spec.shape.format, in, blockIdx.y * pixels + i));
    re += u.re;
    im += u.im;
  }
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    re += __shfl_down_sync(~0U, re, distance);
    im += __shfl_down_sync(~0U, im, distance);
  }
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(&sums[blockIdx.y].re, re);
    if (im != 0)
      atomicAdd(&sums[blockIdx.y].im, im);
  }
}

} // namespace

gboolean tabulate_transfer(const GfPropagateSpec *spec, const GfOptics *optics, gboolean by_columns,
                           GfComplex *table, gpointer stream, GError **error) {
  int width = gf_folded_length(spec->padded_width), height = gf_folded_length(spec->padded_height);
  if (by_columns)
    std::swap(width, height);
  Tabulate step = {COMPLEX_FORMAT, *spec, *optics, by_columns != FALSE, width, table};
  return launch_pointwise<>(step, width, height, 1, stream, error);
}

gboolean sum_fields(const GfPropagateSpec *spec, const void *in, int frames, GfComplex128 *sums,
                    gpointer stream, GError **error) {
  if (!cuda_check(cudaMemsetAsync(sums, 0, frames * sizeof *sums, (cudaStream_t)stream),
                  "clear memory", error))
    return FALSE;
  size_t blocks = gf_divide_up(gf_shape_pixels(&spec->shape), (size_t)SUM_THREADS * SAMPLES_TO_SUM);
  add_up<<<dim3(std::min<size_t>(blocks, 1024), frames), SUM_THREADS, 0, (cudaStream_t)stream>>>(
      *spec, in, sums);
  return cuda_check_launch("the kernel that sums frames", error);
}
