/* Reads a Movie, whose samples a float holds exactly. */
#pragma once

#include "cuda/fused/cache.cuh"
#include "cuda/time/kernels.h"

#include <type_traits>

constexpr int WARP = 32;

/* So many neighbouring samples, as one load gives them. A kernel that loads ahead keeps them so:
 * converting them would wait for memory. */
template <GfFormat FORMAT, int COUNT = 1> struct Piece {
  static constexpr int BYTES = COUNT * (FORMAT == GF_UINT16 ? 2 : FORMAT == GF_FLOAT32 ? 4 : 8);
  using Word = std::conditional_t<
      BYTES == 2, unsigned short,
      std::conditional_t<BYTES == 4, unsigned,
                         std::conditional_t<BYTES == 8, unsigned long long, double2>>>;
  Word word;

  /* `index` is a multiple of COUNT. */
  DEVICE static Piece load(const Movie &movie, size_t index) {
    return {
        load_and_prefetch((const Word *)((const char *)movie.samples + index * (BYTES / COUNT)))};
  }

  DEVICE GfComplex64 operator[](int i) const {
    unsigned parts[(BYTES + 3) / 4] = {};
    memcpy(parts, &word, BYTES);
    /* A cast would queue for the same slow unit as the conversions to double. */
    if constexpr (FORMAT == GF_UINT16)
      return {__uint_as_float(0x4B000000 | (parts[i / 2] >> i % 2 * 16 & 0xffff)) - 0x1p23F, 0};
    else if constexpr (FORMAT == GF_FLOAT32)
      return {__uint_as_float(parts[i]), 0};
    else
      return {__uint_as_float(parts[2 * i]), __uint_as_float(parts[2 * i + 1])};
  }
};

template <GfFormat FORMAT> DEVICE GfComplex64 load_sample(const Movie &movie, size_t index) {
  return Piece<FORMAT>::load(movie, index)[0];
}

/* Past the last frame, too, it gives zeros. */
template <GfFormat FORMAT, int COUNT = 1>
DEVICE Piece<FORMAT, COUNT> piece_or_zeros(const Movie &movie, int frame, size_t pixel) {
  return frame < movie.frames && pixel < movie.pixels
             ? Piece<FORMAT, COUNT>::load(movie, frame * movie.pixels + pixel)
             : Piece<FORMAT, COUNT>{};
}

/* With && and || these would branch for each sample. */
DEVICE bool has_data(const Movie &movie, GfComplex64 z) {
  return (fabsf(z.re) < INFINITY) & (fabsf(z.im) < INFINITY) & (z.re <= movie.max_valid);
}

/* The zeros past the last frame always pass. */
DEVICE bool has_data(const Movie &movie, int frame, GfComplex64 z) {
  return has_data(movie, z) | (frame >= movie.frames);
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

/* Calls `use` with the length too, which is 16, 32 or 64. */
template <typename Use> void with_shape(const Movie &movie, Use use) {
  with_format(movie, [&](auto format) {
    if (movie.frames == 16)
      use(format, std::integral_constant<int, 16>());
    else if (movie.frames == 32)
      use(format, std::integral_constant<int, 32>());
    else
      use(format, std::integral_constant<int, 64>());
  });
}
