/* Finds the range of each picture on the device, so that the host never waits for one. */
#pragma once

#include "core/formulas/picture.h"
#include "cuda/pointwise.cuh"

namespace {

constexpr int SELECT_THREADS = GF_DIGITS / 2, KEYS_A_THREAD = 4, WARP = 32;

/* One frame's part of the work area. */
struct Selection {
  GfTone tone; /* the result */
  /* Of the two percentiles: the digits so far, and the rank among the keys that start so. */
  GfKey found[2];
  unsigned rank[2];
  /* Zero between kernels. */
  unsigned blocks_done, counts[2][GF_DIGITS];
  alignas(128) GfKey keys[GF_MOST_KEYS];
};

/* The frames to show, and how. */
struct Views {
  GfFormat format;
  GfRenderSpec spec;
  GfRenderParameters parameters;
  const char *in;
  size_t frame_bytes;
  Selection *selections;

  __device__ const char *samples(size_t frame) const {
    return in + frame * frame_bytes;
  }
};

/* The sum of `count` over the threads before this one, and over all. */
__device__ unsigned count_before(unsigned count, unsigned *total) {
  __shared__ unsigned warp_totals[WARP];
  static_assert(SELECT_THREADS == WARP * WARP);
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  auto through_lane = [lane](unsigned sum) {
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
      unsigned earlier = __shfl_up_sync(~0U, sum, distance);
      sum += lane >= distance ? earlier : 0;
    }
    return sum;
  };
  unsigned through = through_lane(count);
  __syncthreads();
  if (lane == WARP - 1)
    warp_totals[warp] = through;
  __syncthreads();
  unsigned through_warp = through_lane(warp_totals[lane]);
  *total = __shfl_sync(~0U, through_warp, WARP - 1);
  return __shfl_sync(~0U, through_warp, (int)warp) - warp_totals[warp] + through - count;
}

/* Each thread looks at two digits, and the one that holds the rank notes its digit. */
__device__ void choose_digits(Selection &selection, int round) {
  unsigned digit = 2 * threadIdx.x, counts[2][2], ranks[2] = {selection.rank[0], selection.rank[1]};
  for (int end = 0; end < 2; end++)
    for (int i = 0; i < 2; i++)
      counts[end][i] = atomicExch(&selection.counts[end][digit + i], 0);
  for (int end = 0; end < 2; end++) {
    /* In the first round the two ends count the same keys, and do so once. */
    unsigned first = round == 0 ? counts[0][0] : counts[end][0], total = 0;
    unsigned second = round == 0 ? counts[0][1] : counts[end][1];
    unsigned before = count_before(first + second, &total);
    unsigned rank = round == 0 ? gf_percentile_rank(end, total) : ranks[end];
    if (total == 0 && threadIdx.x == 0)
      selection.found[end] = gf_key_of(0);
    if (rank < before || rank >= before + first + second)
      continue;
    bool is_second = rank >= before + first;
    selection.rank[end] = rank - before - (is_second ? first : 0);
    selection.found[end] = (round == 0 ? 0 : selection.found[end]) | (GfKey)(digit + is_second)
                                                                         << gf_digit_shift(round);
  }
}

__device__ unsigned key_index(int i) {
  return (blockIdx.x * KEYS_A_THREAD + i) * SELECT_THREADS + threadIdx.x;
}

/* The block that finishes last chooses the round's digits. */
__device__ void count_digits(const Views &views, const GfKey (&keys)[KEYS_A_THREAD], int round) {
  __shared__ unsigned counts[2][GF_DIGITS];
  Selection &selection = views.selections[blockIdx.y];
  int ends = round == 0 ? 1 : 2;
  for (int end = 0; end < ends; end++)
    counts[end][threadIdx.x] = counts[end][threadIdx.x + SELECT_THREADS] = 0;
  const GfKey found[2] = {round == 0 ? 0 : selection.found[0], round == 0 ? 0 : selection.found[1]};
  __syncthreads();
#pragma unroll
  for (int end = 0; end < 2; end++)
    for (GfKey key : keys)
      if (int digit = gf_digit_of(key, found[end], round); digit >= 0 && end < ends)
        atomicAdd(&counts[end][digit], 1);
  __syncthreads();
  for (int end = 0; end < ends; end++)
    for (unsigned digit = threadIdx.x; digit < GF_DIGITS; digit += SELECT_THREADS)
      if (counts[end][digit] > 0)
        atomicAdd(&selection.counts[end][digit], counts[end][digit]);

  /* After the barrier, one thread's fences order the work of all. */
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(&selection.blocks_done, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  if (!__syncthreads_or(is_last))
    return;
  choose_digits(selection, round);
  __syncthreads();
  if (round == GF_SELECTION_ROUNDS - 1 && threadIdx.x == 0)
    selection.tone = gf_tone(&views.parameters, selection.found);
}

template <int FORMAT>
__global__ void __launch_bounds__(SELECT_THREADS)
    sample_keys(const __grid_constant__ Views views, unsigned key_count) {
  GfFormat format = FORMAT == GF_UNSTATED ? views.format : (GfFormat)FORMAT;
  GfComplex samples[KEYS_A_THREAD];
  GfKey keys[KEYS_A_THREAD];
#pragma unroll
  for (int i = 0; i < KEYS_A_THREAD; i++)
    samples[i] = gf_view_sample(format, &views.spec, views.samples(blockIdx.y),
                                min(key_index(i), key_count - 1));
#pragma unroll
  for (int i = 0; i < KEYS_A_THREAD; i++)
    views.selections[blockIdx.y].keys[key_index(i)] = keys[i] =
        key_index(i) < key_count ? gf_key_of(gf_shown_value(&views.parameters, samples[i]))
                                 : GF_NO_KEY;
  count_digits(views, keys, 0);
}

__global__ void __launch_bounds__(SELECT_THREADS, 2)
    narrow_down(const __grid_constant__ Views views, int round) {
  GfKey keys[KEYS_A_THREAD];
#pragma unroll
  for (int i = 0; i < KEYS_A_THREAD; i++)
    keys[i] = views.selections[blockIdx.y].keys[key_index(i)];
  count_digits(views, keys, round);
}

void select_percentiles(const Views &views, int frames, cudaStream_t stream) {
  unsigned keys = gf_key_count(gf_view_pixels(&views.spec));
  dim3 blocks(gf_divide_up(keys, (size_t)SELECT_THREADS * KEYS_A_THREAD), frames);
  auto *sample = views.format == COMPLEX_FORMAT ? sample_keys<COMPLEX_FORMAT>
                 : views.format == REAL_FORMAT  ? sample_keys<REAL_FORMAT>
                                                : sample_keys<GF_UNSTATED>;
  sample<<<blocks, SELECT_THREADS, 0, stream>>>(views, keys);
  for (int round = 1; round < GF_SELECTION_ROUNDS; round++)
    narrow_down<<<blocks, SELECT_THREADS, 0, stream>>>(views, round);
}

} // namespace
