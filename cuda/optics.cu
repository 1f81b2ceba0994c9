#include "cuda/optics.h"
#include "cuda/pointwise.cuh"

namespace {

struct Tabulate {
  GfFormat format;
  GfPropagateSpec spec;
  GfOptics optics;
  bool as_factors, by_columns;
  GfComplex *tables;
  int width = 0, height = 0;
  double distances[MOST_PLANES_AT_ONCE] = {};

  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t plane) const {
    GfOptics there = optics;
    there.distance = distances[plane];
    return as_factors ? gf_fresnel_table_entry(&spec, &there, x)
                      : gf_transfer_at(&spec, &there, by_columns ? y : x, by_columns ? x : y);
  }

  __device__ void write(GfComplex h, int x, int y, size_t plane) const {
    tables[(plane * height + y) * width + x] = h;
  }
};

gboolean tabulate(Tabulate step, const double *distances, int count, gpointer stream,
                  GError **error) {
  const GfPropagateSpec &spec = step.spec;
  step.width = gf_table_length(spec.method, spec.padded_width);
  step.height = gf_table_length(spec.method, spec.padded_height);
  if (step.by_columns)
    std::swap(step.width, step.height);
  if (step.as_factors) {
    step.width = spec.padded_width + spec.padded_height;
    step.height = 1;
  }
  std::copy_n(distances, count, step.distances);
  return launch_pointwise<>(step, step.width, step.height, count, stream, error);
}

__device__ double sum_over_warp(double value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    value += __shfl_down_sync(~0U, value, distance);
  return value;
}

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
  re = sum_over_warp(re);
  im = sum_over_warp(im);
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(&sums[blockIdx.y].re, re);
    if (im != 0)
      atomicAdd(&sums[blockIdx.y].im, im);
  }
}

constexpr int GRADIENT_THREADS = 128, ROWS_AT_ONCE = 8, GRADIENT_ROWS = 64;

/* A thread goes down a column, and so has the samples above and below at hand. */
__global__ void __launch_bounds__(GRADIENT_THREADS)
    add_up_gradients(const GfReal *__restrict__ amplitudes, GfShape shape, GfRegion region,
                     GfGradientSums *sums) {
  int x = 1 + (int)(blockIdx.x * GRADIENT_THREADS + threadIdx.x), last = region.height - 1;
  int top = 1 + (int)blockIdx.y * GRADIENT_ROWS;
  int bottom = x < region.width - 1 ? min(top + GRADIENT_ROWS, last) : top;
  const GfReal *corner =
      amplitudes + blockIdx.z * gf_shape_pixels(&shape) + (size_t)region.y * shape.width + region.x;
  auto at = [&](int column, int row) { return corner[min(row, last) * shape.width + column]; };
  double magnitudes = 0, squares = 0;
  for (int y = top; y < bottom; y += ROWS_AT_ONCE) {
    GfReal middle[ROWS_AT_ONCE + 2], some_magnitudes = 0, some_squares = 0;
#pragma unroll
    for (int i = 0; i < ROWS_AT_ONCE + 2; i++)
      middle[i] = at(x, y - 1 + i);
#pragma unroll
    for (int i = 0; i < ROWS_AT_ONCE; i++) {
      GfReal square =
          gf_squared_gradient(at(x - 1, y + i), at(x + 1, y + i), middle[i], middle[i + 2]);
      square = y + i < bottom ? square : 0;
      some_magnitudes += GF_MATH(sqrt)(square);
      some_squares += square;
    }
    magnitudes += some_magnitudes;
    squares += some_squares;
  }
  magnitudes = sum_over_warp(magnitudes);
  squares = sum_over_warp(squares);
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(&sums[blockIdx.z].magnitudes, magnitudes);
    atomicAdd(&sums[blockIdx.z].squares, squares);
  }
}

} // namespace

gboolean tabulate_transfer(const GfPropagateSpec *spec, const GfOptics *optics, gboolean by_columns,
                           GfComplex *table, gpointer stream, GError **error) {
  return tabulate({COMPLEX_FORMAT, *spec, *optics, false, by_columns != FALSE, table},
                  &optics->distance, 1, stream, error);
}

gboolean tabulate_planes(const GfPropagateSpec *spec, const GfOptics *optics,
                         const double *distances, int count, gboolean by_columns, GfComplex *tables,
                         gpointer stream, GError **error) {
  bool as_factors = spec->method == GF_METHOD_FRESNEL;
  return tabulate({COMPLEX_FORMAT, *spec, *optics, as_factors, by_columns != FALSE, tables},
                  distances, count, stream, error);
}

gboolean sum_gradients(const GfShape *shape, GfRegion region, const GfReal *amplitudes, int count,
                       GfGradientSums *sums, gpointer stream, GError **error) {
  dim3 blocks(gf_divide_up(region.width - 2, GRADIENT_THREADS),
              gf_divide_up(region.height - 2, GRADIENT_ROWS), count);
  add_up_gradients<<<blocks, GRADIENT_THREADS, 0, (cudaStream_t)stream>>>(amplitudes, *shape,
                                                                          region, sums);
  return cuda_check_launch("the kernel that scores planes", error);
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
