/* GF_OP_PROPAGATE: ifft2(fft2(u) * H) on a padded frame. The parameters are GfOptics. */
#pragma once

#include "core/shape.h"

typedef enum { GF_METHOD_FRESNEL, GF_METHOD_ANGULAR_SPECTRUM } GfMethod;

typedef enum { GF_INPUT_FIELD, GF_INPUT_INTENSITY } GfFieldInput;

typedef enum {
  GF_PADDING_NONE,
  GF_PADDING_EDGE,
  GF_PADDING_REFLECT,
  GF_PADDING_MEAN,
  GF_PADDING_ZERO
} GfPadding;

typedef struct {
  GfShape shape;
  int padded_width, padded_height;
  GfPadding padding;
  GfMethod method;
  GfFieldInput input;
  GfPart output; /* GF_PART_ALL is the complex field */
} GfPropagateSpec;

/* In metres. The wavelength is that in the medium. */
typedef struct {
  double distance, wavelength, pixel_size_x, pixel_size_y;
} GfOptics;

GF_INLINE GfFormat gf_propagate_output_format(const GfPropagateSpec *spec) {
  return spec->output == GF_PART_ALL ? gf_complex_format(spec->shape.precision)
                                     : gf_real_format(spec->shape.precision);
}

GF_INLINE size_t gf_propagate_output_bytes(const GfPropagateSpec *spec) {
  return gf_shape_pixels(&spec->shape) * gf_format_size(gf_propagate_output_format(spec));
}

/* The first multiple of 16 with no prime factor over 5 that is at least `least`. */
GF_INLINE long long gf_smooth_length(long long least) {
  long long best = 16;
  while (best < least)
    best *= 2;
  for (long long fives = 16; fives < best; fives *= 5)
    for (long long threes = fives; threes < best; threes *= 3) {
      long long length = threes;
      while (length < least)
        length *= 2;
      best = length < best ? length : best;
    }
  return best;
}

/* Where a side of `n` samples starts in a padded one. */
GF_INLINE int gf_padding_start(int n, int padded) {
  return (padded - n) / 2;
}

/* The sample that position `p` of the padded side shows, or -1 where it holds the constant. */
GF_INLINE int gf_padding_source(GfPadding padding, int p, int n, int padded) {
  int i = p - gf_padding_start(n, padded);
  if (padding == GF_PADDING_NONE || (i >= 0 && i < n))
    return i;
  if (padding == GF_PADDING_MEAN || padding == GF_PADDING_ZERO)
    return -1;
  if (padding == GF_PADDING_EDGE || n == 1)
    return i < 0 ? 0 : n - 1;
  int period = 2 * (n - 1);
  int folded = (i < 0 ? -i : i) % period;
  return folded < n ? folded : period - folded;
}
