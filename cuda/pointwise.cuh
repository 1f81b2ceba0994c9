/* Kernels that make each output sample on its own. */
#pragma once

#include "core/formulas/sample.h"
#include "core/shape.h"
#include "cuda/operations.h"

#include <algorithm>

/* A thread reads so many samples before it writes one, to keep enough loads in flight. */
constexpr int SAMPLES_A_THREAD = 4, POINTWISE_THREADS = 256;

/* A step has the input's `format`, `read(format, x, y, frame)`, and `write(value, x, y, frame)`. */
template <int FORMAT, typename Step>
static __global__ void __launch_bounds__(POINTWISE_THREADS)
    pointwise(const __grid_constant__ Step step, int width, int height, int first_frame) {
  GfFormat format = FORMAT == GF_UNSTATED ? step.format : (GfFormat)FORMAT;
  unsigned block_width = blockDim.x * SAMPLES_A_THREAD;
  unsigned blocks_a_row = (width + block_width - 1) / block_width;
  int left = (int)(blockIdx.x % blocks_a_row * block_width + threadIdx.x);
  int y = (int)(blockIdx.x / blocks_a_row * blockDim.y + threadIdx.y);
  size_t frame = first_frame + blockIdx.y;
  if (y >= height)
    return;
  decltype(step.read(format, 0, 0, 0)) values[SAMPLES_A_THREAD];
#pragma unroll
  for (int i = 0; i < SAMPLES_A_THREAD; i++)
    values[i] = step.read(format, min(left + i * (int)blockDim.x, width - 1), y, frame);
#pragma unroll
  for (int i = 0; i < SAMPLES_A_THREAD; i++)
    if (int x = left + i * (int)blockDim.x; x < width)
      step.write(values[i], x, y, frame);
}

/* Compiled apart for the FORMATS that matter most, with no choice left between their loads. */
template <GfFormat... FORMATS, typename Step>
static gboolean launch_pointwise(const Step &step, int width, int height, int frames,
                                 gpointer stream, GError **error) {
  auto *kernel = pointwise<GF_UNSTATED, Step>;
  ((kernel = step.format == FORMATS ? pointwise<FORMATS, Step> : kernel), ...);

  dim3 block(POINTWISE_THREADS / 2, 2);
  while (block.x > 1 && (int)block.x / 2 * SAMPLES_A_THREAD >= width)
    block = dim3(block.x / 2, block.y * 2);
  size_t blocks =
      gf_divide_up(width, (size_t)block.x * SAMPLES_A_THREAD) * gf_divide_up(height, block.y);
  constexpr int MOST_FRAMES = 65535;
  for (int first = 0; first < frames; first += MOST_FRAMES)
    kernel<<<dim3(blocks, std::min(frames - first, MOST_FRAMES)), block, 0, (cudaStream_t)stream>>>(
        step, width, height, first);
  return cuda_check_launch("a pointwise kernel", error);
}

constexpr GfFormat REAL_FORMAT = GF_IN_DOUBLE ? GF_FLOAT64 : GF_FLOAT32;
constexpr GfFormat COMPLEX_FORMAT = GF_IN_DOUBLE ? GF_COMPLEX128 : GF_COMPLEX64;
