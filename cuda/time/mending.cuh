/* Gaps, for a kernel that reads frames with no filled copy of them. It notes which pixels have any.
 * Two more kernels follow it, and end at once if none has: one sums each frame's valid samples, and
 * one takes those pixels again, with loads that fill. */
#pragma once

#include "cuda/time/movie.cuh"

constexpr int MOST_NOTING_BLOCKS = 1024, PARTS_A_FRAME = 32, SUMMING_THREADS = 256;

/* A byte for each pixel follows it, which tells whether that has all its samples. */
struct GapNotes {
  GfDataSum valid[GF_MOST_DOPPLER_FRAMES][PARTS_A_FRAME];
  bool block_has_gaps[MOST_NOTING_BLOCKS];
};

struct Gaps : Mending {
  int blocks; /* that have taken notes */

  DEVICE GapNotes &notes() const {
    return *(GapNotes *)scratch;
  }

  DEVICE bool &is_whole(size_t pixel) const {
    return ((bool *)(&notes() + 1))[pixel];
  }

  /* By a whole block. */
  DEVICE bool are_anywhere() const {
    bool any = false;
    for (int i = (int)threadIdx.x; i < blocks; i += (int)blockDim.x)
      any |= notes().block_has_gaps[i];
    return __syncthreads_or(any);
  }

  DEVICE bool is_valid(const Movie &movie, size_t pixel, GfComplex64 z) const {
    return spoil_pixels ? is_whole(pixel) : has_data(movie, z);
  }

  DEVICE GfDataSum valid_in(int frame) const {
    GfDataSum sum = {};
    for (const GfDataSum &part : notes().valid[frame])
      sum = gf_data_sum_join(sum, part);
    return sum;
  }

  /* As gf_op_fill gives it, but in double: the clutter is still in it. */
  template <GfFormat FORMAT>
  DEVICE GfComplex128 filled_sample(const Movie &movie, int frame, size_t pixel,
                                    const GfDataSum &in_frame) const {
    GfComplex64 own = load_sample<FORMAT>(movie, frame * movie.pixels + pixel);
    if (is_valid(movie, pixel, own))
      return {own.re, own.im};
    int x = (int)((unsigned)pixel % width);
    GfDataSum near = {};
    UNROLLED for (int i = 0; i < 9; i++) {
      int column = x + i % 3 - 1;
      size_t other = pixel + (i / 3 - 1) * (long long)width + (i % 3 - 1);
      bool exists = (column >= 0) & (column < width) & (other < movie.pixels);
      other = exists ? other : pixel;
      GfComplex64 z = load_sample<FORMAT>(movie, frame * movie.pixels + other);
      near = gf_data_sum_add(near, z, is_valid(movie, other, z));
    }
    near = near.count > 0 ? near : in_frame;
    return {near.re / near.count, near.im / near.count};
  }

  DEVICE void report(const Movie &movie, const GfDataSum &in_frame) const {
    GfUint64 gaps = movie.pixels - (GfUint64)in_frame.count;
    gf_atomic_add(&counts->gaps, gaps);
    gf_atomic_add(&counts->filled, in_frame.count > 0 ? gaps : 0);
  }
};

/* A block takes a part of a frame. */
template <GfFormat FORMAT>
static __global__ void __launch_bounds__(SUMMING_THREADS)
    sum_valid_samples(const __grid_constant__ Movie movie, const __grid_constant__ Gaps gaps) {
  constexpr int AT_ONCE = 8, STRIDE = PARTS_A_FRAME * SUMMING_THREADS;
  if (!gaps.are_anywhere())
    return;
  GfDataSum sum = {};
  for (size_t first = blockIdx.x * SUMMING_THREADS + threadIdx.x; first < movie.pixels;
       first += (size_t)AT_ONCE * STRIDE) {
    Piece<FORMAT> samples[AT_ONCE];
    UNROLLED for (size_t i = 0; i < AT_ONCE; i++) samples[i] =
        piece_or_zeros<FORMAT>(movie, (int)blockIdx.y, first + i * STRIDE);
    UNROLLED for (size_t i = 0; i < AT_ONCE; i++) {
      size_t pixel = first + i * STRIDE;
      GfComplex64 z = samples[i][0];
      sum = gf_data_sum_add(sum, z, pixel < movie.pixels && gaps.is_valid(movie, pixel, z));
    }
  }
  __shared__ GfDataSum of_warps[SUMMING_THREADS / WARP];
  sum = gf_data_sum_over_warp(sum);
  if (threadIdx.x % WARP == 0)
    of_warps[threadIdx.x / WARP] = sum;
  __syncthreads();
  if (threadIdx.x > 0)
    return;
  for (int warp = 1; warp < SUMMING_THREADS / WARP; warp++)
    sum = gf_data_sum_join(sum, of_warps[warp]);
  gaps.notes().valid[blockIdx.y][blockIdx.x] = sum;
}
