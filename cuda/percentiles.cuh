/* Finds the range of each picture on the device, so that the host never waits for one.
 *
 * The percentiles lie near the ends, so few keys matter. One kernel makes the keys, and notes the
 * extremes of each group of them. A key of rank r is no greater than the minimum of rank r, so a
 * single block then finds it among r groups at most, while other work has the rest of the GPU. */
#pragma once

#include "core/formulas/picture.h"
#include "cuda/pointwise.cuh"

namespace {

constexpr int WARP = 32, SAMPLE_THREADS = 128, SELECT_THREADS = 512;
constexpr int KEYS_A_THREAD = 4, GROUP_KEYS = WARP * KEYS_A_THREAD;
constexpr int MOST_GROUPS = GF_MOST_KEYS / GROUP_KEYS;

struct alignas(16) ThreadKeys {
  GfKey keys[KEYS_A_THREAD];
};

/* One frame's part of the work area. */
struct Selection {
  GfTone tone; /* the result */
  GfKey found[2];
  unsigned ends_done; /* zero between kernels */
  /* Of each group: how many keys it has, and the least as seen from each end. */
  unsigned counts[MOST_GROUPS];
  GfKey least[2][MOST_GROUPS];
  alignas(128) ThreadKeys groups[MOST_GROUPS][WARP];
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

/* From the upper end, keys count backwards. No finite value has a key of 0. */
__device__ GfKey seen_from(unsigned end, GfKey key) {
  return end == 0 || key == GF_NO_KEY ? key : ~key;
}

template <int FORMAT>
__global__ void __launch_bounds__(SAMPLE_THREADS)
    sample_keys(const __grid_constant__ Views views, unsigned key_count) {
  GfFormat format = FORMAT == GF_UNSTATED ? views.format : (GfFormat)FORMAT;
  unsigned group = (blockIdx.x * SAMPLE_THREADS + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
  unsigned first = group * GROUP_KEYS + lane, count = 0;
  GfComplex samples[KEYS_A_THREAD];
#pragma unroll
  for (unsigned i = 0; i < KEYS_A_THREAD; i++)
    samples[i] = gf_view_sample(format, &views.spec, views.samples(blockIdx.y),
                                min(first + i * WARP, key_count - 1));
  ThreadKeys own;
  GfKey least[2] = {GF_NO_KEY, GF_NO_KEY};
#pragma unroll
  for (unsigned i = 0; i < KEYS_A_THREAD; i++) {
    GfKey key = own.keys[i] = first + i * WARP < key_count
                                  ? gf_key_of(gf_shown_value(&views.parameters, samples[i]))
                                  : GF_NO_KEY;
    count += __popc(__ballot_sync(~0U, key != GF_NO_KEY));
    for (unsigned end = 0; end < 2; end++)
      least[end] = min(least[end], seen_from(end, key));
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    for (GfKey &key : least)
      key = min(key, __shfl_xor_sync(~0U, key, distance));
  Selection &selection = views.selections[blockIdx.y];
  selection.groups[group][lane] = own;
  if (lane == 0) {
    selection.counts[group] = count;
    selection.least[0][group] = least[0];
    selection.least[1][group] = least[1];
  }
}

/* The sum of `count` over the threads before this one, and over all. */
__device__ unsigned count_before(unsigned count, unsigned *total) {
  __shared__ unsigned warp_totals[SELECT_THREADS / WARP];
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, through = count;
  for (unsigned distance = 1; distance < WARP; distance *= 2) {
    unsigned earlier = __shfl_up_sync(~0U, through, distance);
    through += lane >= distance ? earlier : 0;
  }
  __syncthreads();
  if (lane == WARP - 1)
    warp_totals[warp] = through;
  __syncthreads();
  *total = 0;
  for (unsigned i = 0; i < SELECT_THREADS / WARP; i++) {
    through += i < warp ? warp_totals[i] : 0;
    *total += warp_totals[i];
  }
  return through - count;
}

/* The block's key of that rank among those that `for_each_key` shows to its threads, or GF_NO_KEY
 * if there are too few. */
template <typename ForEachKey> __device__ GfKey select_key(unsigned rank, ForEachKey for_each_key) {
  constexpr unsigned DIGITS_A_THREAD = GF_DIGITS / SELECT_THREADS;
  __shared__ unsigned counts[GF_DIGITS], chosen_digit, chosen_rank;
  unsigned first_digit = threadIdx.x * DIGITS_A_THREAD;
  GfKey found = 0;
#pragma unroll 1
  for (int round = 0; round < GF_SELECTION_ROUNDS; round++) {
    for (unsigned i = 0; i < DIGITS_A_THREAD; i++)
      counts[first_digit + i] = 0;
    __syncthreads();
    for_each_key([&](GfKey key) {
      if (int digit = gf_digit_of(key, found, round); digit >= 0)
        atomicAdd(&counts[digit], 1);
    });
    __syncthreads();
    unsigned own = 0, total = 0;
    for (unsigned i = 0; i < DIGITS_A_THREAD; i++)
      own += counts[first_digit + i];
    unsigned before = count_before(own, &total);
    if (rank >= total)
      return GF_NO_KEY;
    for (unsigned digit = first_digit; digit < first_digit + DIGITS_A_THREAD; digit++) {
      if (rank >= before && rank < before + counts[digit]) {
        chosen_digit = digit;
        chosen_rank = rank - before;
      }
      before += counts[digit];
    }
    __syncthreads();
    found |= (GfKey)chosen_digit << gf_digit_shift(round);
    rank = chosen_rank;
  }
  return found;
}

__device__ GfKey select_from_end(const Selection &selection, unsigned end, unsigned groups) {
  __shared__ unsigned short candidates[MOST_GROUPS];
  constexpr unsigned GROUPS_A_THREAD = MOST_GROUPS / SELECT_THREADS;
  GfKey least[GROUPS_A_THREAD];
  unsigned own = 0, total = 0;
#pragma unroll
  for (unsigned i = 0; i < GROUPS_A_THREAD; i++) {
    unsigned group = i * SELECT_THREADS + threadIdx.x;
    least[i] = group < groups ? selection.least[end][group] : GF_NO_KEY;
    own += group < groups ? selection.counts[group] : 0;
  }
  count_before(own, &total);
  if (total == 0)
    return gf_key_of(0);
  unsigned rank = gf_percentile_rank((int)end, total);
  rank = end == 0 ? rank : total - 1 - rank;
  GfKey bound = select_key(rank, [&](auto visit) {
    for (GfKey key : least)
      visit(key);
  });

  own = 0;
  for (GfKey key : least)
    own += key < bound;
  unsigned place = count_before(own, &total);
#pragma unroll
  for (unsigned i = 0; i < GROUPS_A_THREAD; i++)
    if (least[i] < bound)
      candidates[place++] = i * SELECT_THREADS + threadIdx.x;
  GfKey found = select_key(rank, [&](auto visit) {
    constexpr unsigned AT_ONCE = 6, WARPS = SELECT_THREADS / WARP;
    for (unsigned first = threadIdx.x / WARP * AT_ONCE; first < total; first += WARPS * AT_ONCE) {
      ThreadKeys loaded[AT_ONCE];
#pragma unroll
      for (unsigned i = 0; i < AT_ONCE; i++)
        loaded[i] = selection.groups[candidates[min(first + i, total - 1)]][threadIdx.x % WARP];
#pragma unroll
      for (unsigned i = 0; i < AT_ONCE; i++)
        for (GfKey key : loaded[i].keys)
          if (first + i < total && seen_from(end, key) < bound)
            visit(seen_from(end, key));
    }
  });
  return seen_from(end, min(found, bound));
}

/* A block for each end. The one that finishes last sets the tone. */
__global__ void __launch_bounds__(SELECT_THREADS)
    select_ends(const __grid_constant__ Views views, unsigned groups) {
  Selection &selection = views.selections[blockIdx.y];
  unsigned end = blockIdx.x;
  GfKey found = select_from_end(selection, end, groups);
  if (threadIdx.x != 0)
    return;
  volatile GfKey *both = selection.found;
  both[end] = found;
  __threadfence();
  if (atomicInc(&selection.ends_done, 1) == 0)
    return;
  __threadfence();
  const GfKey percentiles[2] = {both[0], both[1]};
  selection.tone = gf_tone(&views.parameters, percentiles);
}

void select_percentiles(const Views &views, int frames, cudaStream_t stream) {
  unsigned keys = gf_key_count(gf_view_pixels(&views.spec));
  dim3 blocks(gf_divide_up(keys, (size_t)SAMPLE_THREADS * KEYS_A_THREAD), frames);
  auto *sample = views.format == COMPLEX_FORMAT ? sample_keys<COMPLEX_FORMAT>
                 : views.format == REAL_FORMAT  ? sample_keys<REAL_FORMAT>
                                                : sample_keys<GF_UNSTATED>;
  sample<<<blocks, SAMPLE_THREADS, 0, stream>>>(views, keys);
  select_ends<<<dim3(2, frames), SELECT_THREADS, 0, stream>>>(views,
                                                              gf_divide_up(keys, GROUP_KEYS));
}

} // namespace
