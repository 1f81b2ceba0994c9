/* The usual way from a value to one of a picture's 256 levels, and from a colour to its bytes. */
#pragma once

#include "core/formulas/sample.h"

/* Colours are 0xBBGGRR. */
#define GF_INVALID_COLOUR 0xff00ffU

/* Levels for each unit of value, or 0 for a range too narrow or too wide to have such a number. */
GF_INLINE GfReal gf_linear_slope(GfReal low, GfReal high) {
  GfReal slope = 255 / (high - low);
  return slope > (GfReal)1e-30F && slope < (GfReal)1e30F ? slope : 0;
}

/* NaN gives 0. */
GF_INLINE unsigned gf_linear_level(GfReal low, GfReal slope, GfReal value) {
  GfReal level = (value - low) * slope;
  level = level > 0 ? level : 0;
  return (unsigned)((level < 255 ? level : 255) + (GfReal)0.5);
}

/* In GRAY8 it is the level itself. */
GF_INLINE unsigned gf_colour_of_level(GF_GLOBAL const unsigned *colormap, int channels,
                                      GfReal value, unsigned level) {
  if (channels == 1)
    return isnan(value) ? 0 : level;
  return isnan(value) ? GF_INVALID_COLOUR : colormap[level];
}

GF_INLINE void gf_put_colour(int channels, GF_GLOBAL unsigned char *row, size_t x,
                             unsigned colour) {
  if (channels == 4) {
    ((GF_GLOBAL unsigned *)row)[x] = colour | 0xff000000U;
    return;
  }
  for (int channel = 0; channel < channels; channel++)
    row[x * channels + channel] = (unsigned char)(colour >> 8 * channel);
}
