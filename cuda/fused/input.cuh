/* How a first pass reads its frames, and copes with their gaps.
 *
 * It runs as if there were none, for a gap makes its whole line NaN, which is cheap to see
 * afterwards. A block that sees that runs once more, with loads that fill the gaps. That is slow,
 * and serves only until the host has heard of them and puts gf_op_fill first.
 *
 * Raw frames go through their flat field here. */
#pragma once

#include "core/formulas/gaps.h"
#include "cuda/fused/cache.cuh"
#include "cuda/fused/lines.cuh"

/* Pixels count through all the frames of a launch. A block's y index is its frame. */
template <GfFormat FORMAT, int WIDTH, int HEIGHT, GfGaps GAPS> class Input {
public:
  DEVICE Input(const void *frames, const GfGapWatch &watch, GapMode mode)
      : frames(frames), watch(watch), fills(mode == FILLS_GAPS) {}

  DEVICE GfComplex load(size_t pixel) const {
    if (fills)
      return load_filled(pixel, mean);
    GfComplex z = gf_load(FORMAT, frames, pixel);
    if (HAS_LIMIT && gf_exceeds(FORMAT, frames, pixel, &watch.limit))
      z.re = gf_no_data().re;
    if constexpr (IS_RAW) {
      float2 map = __ldg((const float2 *)maps_of(pixel));
      z.re = gf_flat_fielded({map.x, map.y}, (float)z.re);
    }
    return z;
  }

  /* Two real samples, from an even pixel on, as the parts of a complex one. */
  DEVICE GfComplex load_pair(size_t pixel) const {
    if (fills)
      return gf_complex(load(pixel).re, load(pixel + 1).re);
    const void *pair = (const char *)frames + pixel * gf_format_size(FORMAT);
    GfComplex both = load_real_neighbours<FORMAT>(pair);
    if (HAS_LIMIT && either_exceeds(pair, both))
      both.re = gf_no_data().re;
    if constexpr (IS_RAW) {
      float4 maps = load_table_and_prefetch((const float4 *)maps_of(pixel));
      both = gf_complex(gf_flat_fielded({maps.x, maps.y}, (float)both.re),
                        gf_flat_fielded({maps.z, maps.w}, (float)both.im));
    }
    return both;
  }

  /* Before loads that fill: counts the gaps in the block's part of its frame. False if there are
   * none. All of the block's threads call it, and it overwrites their lines. */
  DEVICE bool survey(GfRegion part) {
    part.width = min(part.width, WIDTH - part.x);
    part.height = min(part.height, HEIGHT - part.y);
    double gaps = 0;
    bool has_wide_gap = false;
    for (int i = (int)threadIdx.x; i < part.width * part.height; i += (int)blockDim.x) {
      unsigned pixel = (part.y + i / part.width) * WIDTH + part.x + i % part.width;
      if (gf_is_gap(load_data(pixel))) {
        gaps++;
        has_wide_gap |= gf_is_gap(load_filled(frame_start() + pixel, gf_no_data()));
      }
    }
    auto found = (unsigned long long)sum_over_block({0, 0, gaps}).count;
    if (__syncthreads_or(has_wide_gap))
      mean = frame_mean();
    if (threadIdx.x == 0 && found > 0) {
      atomicAdd(&watch.counts->gaps, found);
      atomicAdd(&watch.counts->filled, gf_is_gap(mean) ? 0 : found);
    }
    return found > 0;
  }

private:
  static constexpr unsigned PIXELS = WIDTH * HEIGHT;
  static constexpr bool IS_RAW = GAPS == GF_GAPS_AFTER_FLAT_FIELD;
  static constexpr bool HAS_LIMIT = IS_RAW || GAPS == GF_GAPS_OVER_LIMIT_TOO;

  const void *frames;
  const GfGapWatch &watch;
  bool fills;
  GfComplex mean = {0, 0};

  DEVICE static size_t frame_start() {
    return (size_t)blockIdx.y * PIXELS;
  }

  DEVICE const char *frame() const {
    return (const char *)frames + frame_start() * gf_format_size(FORMAT);
  }

  DEVICE const GfFlatField *flat_field() const {
    return IS_RAW ? watch.flat_field : nullptr;
  }

  DEVICE const GfFlatField *maps_of(size_t pixel) const {
    return watch.flat_field + (pixel - frame_start());
  }

  /* Of a pixel within the block's frame. */
  DEVICE GfComplex load_data(unsigned pixel) const {
    return gf_load_corrected(FORMAT, frame(), pixel, &watch.limit, flat_field());
  }

  DEVICE bool either_exceeds(const void *pair, GfComplex both) const {
    if constexpr (gf_format_size(FORMAT) <= 2 || FORMAT == GF_FLOAT32)
      return GF_MATH(fmax)(both.re, both.im) > watch.limit.as_float;
    else
      return gf_exceeds(FORMAT, pair, 0, &watch.limit) || gf_exceeds(FORMAT, pair, 1, &watch.limit);
  }

  DEVICE GfComplex load_filled(size_t pixel, GfComplex in_wide_gap) const {
    GfComplex z = load_data(pixel - frame_start());
    if (!gf_is_gap(z))
      return z;
    const GfShape shape = {FORMAT, WIDTH, HEIGHT, 1, GF_PRECISION, GAPS};
    z = gf_mean_round_corrected_gap(&shape, frame(), pixel - frame_start(), &watch.limit,
                                    flat_field());
    return gf_is_gap(z) ? in_wide_gap : z;
  }

  /* Every thread gets the result. */
  DEVICE static GfDataSum sum_over_block(GfDataSum own) {
    auto &shared = *(GfDataSum *)shared_lines;
    __syncthreads();
    if (threadIdx.x == 0)
      shared = {0, 0, 0};
    __syncthreads();
    own = gf_data_sum_over_warp(own);
    if (threadIdx.x % warpSize == 0) {
      atomicAdd(&shared.re, own.re);
      atomicAdd(&shared.im, own.im);
      atomicAdd(&shared.count, own.count);
    }
    __syncthreads();
    GfDataSum all = shared;
    __syncthreads();
    return all;
  }

  DEVICE GfComplex frame_mean() const {
    GfDataSum valid = {0, 0, 0};
#pragma unroll 8
    for (unsigned pixel = threadIdx.x; pixel < PIXELS; pixel += blockDim.x) {
      GfComplex z = load_data(pixel);
      valid = gf_data_sum_add(valid, z, !gf_is_gap(z));
    }
    return gf_data_mean(sum_over_block(valid));
  }
};

/* A pass whose frames may have GAPS has an `input`, `has_spoilt_line` and `part_of_frame`. */
template <typename Pass, auto STEP, GfGaps GAPS, typename Arguments>
DEVICE void run_pass(const Arguments &arguments) {
  Pass pass(arguments, GAPS == GF_GAPS_NONE ? IGNORES_GAPS : WATCHES_FOR_GAPS);
  (pass.*STEP)();
  if constexpr (GAPS != GF_GAPS_NONE) {
    if (!pass.has_spoilt_line() || !arguments.gaps.counts)
      return;
    Pass again(arguments, FILLS_GAPS);
    if (again.input.survey(again.part_of_frame()))
      (again.*STEP)();
  }
}
