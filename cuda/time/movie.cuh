/* Reads a Movie, whose samples a float holds exactly. */
#pragma once

#include "cuda/fused/cache.cuh"
#include "cuda/time/kernels.h"

#include <type_traits>

constexpr int WARP = 32;

template <GfFormat FORMAT> DEVICE GfComplex64 load_sample(const Movie &movie, size_t index) {
  if constexpr (FORMAT == GF_UINT16) {
    return {(float)load_and_prefetch((const unsigned short *)movie.samples + index), 0};
  } else if constexpr (FORMAT == GF_FLOAT32) {
    return {__uint_as_float(load_and_prefetch((const unsigned *)movie.samples + index)), 0};
  } else {
    unsigned long long both = load_and_prefetch((const unsigned long long *)movie.samples + index);
    return {__uint_as_float((unsigned)both), __uint_as_float((unsigned)(both >> 32))};
  }
}

/* Past the last frame, too, it gives zero. */
template <GfFormat FORMAT>
DEVICE GfComplex64 sample_or_zero(const Movie &movie, int frame, size_t pixel) {
  return frame < movie.frames && pixel < movie.pixels
             ? load_sample<FORMAT>(movie, frame * movie.pixels + pixel)
             : GfComplex64{};
}

/* The zeros past the last frame always pass. With && and || it would branch for each sample. */
DEVICE bool has_data(const Movie &movie, int frame, GfComplex64 z) {
  bool is_finite = (fabsf(z.re) < INFINITY) & (fabsf(z.im) < INFINITY);
  return is_finite & ((z.re <= movie.max_valid) | (frame >= movie.frames));
}

/* Calls `use` with the format as a constant. */
template <typename Use> void with_format(const Movie &movie, Use use) {
  if (movie.format == GF_UINT16)
    use(std::integral_constant<GfFormat, GF_UINT16>());
  else if (movie.format == GF_FLOAT32)
    use(std::integral_constant<GfFormat, GF_FLOAT32>());
  else
    use(std::integral_constant<GfFormat, GF_COMPLEX64>());
}
