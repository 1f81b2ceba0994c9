/* What phase retrieval knows of a hologram, and the empty beam that it is divided by. That beam is
 * the exponential of a quadratic, as a Gaussian one is, and so is never 0. */
#pragma once

#include "core/formulas/gaps.h"
#include "core/formulas/surface.h"
#include "core/operations/retrieve.h"

typedef struct {
  GfSurface log_beam;
  double mean;           /* of the samples with data */
  GfNormalize normalize; /* as settled for this frame */
  int is_blank;
  float contrast; /* the root mean square of the moduli less 1 */
} GfHologram;

GF_INLINE bool gf_any_is_blank(GF_GLOBAL const GfHologram *holograms, int count) {
  for (int i = 0; i < count; i++)
    if (holograms[i].is_blank)
      return true;
  return false;
}

/* Of `count` points that are spread evenly along a side. With one for each sample, it is `i`. */
GF_INLINE int gf_spread_point(int i, int count, int side) {
  return (2 * i + 1) * side / (2 * count);
}

GF_INLINE bool gf_is_spread_point(int place, int count, int side) {
  int next = (2 * place * count + side - 1) / (2 * side);
  return (2 * next + 1) * side < (place + 1) * 2 * count;
}

GF_INLINE GfReal gf_beam_at(GF_GLOBAL const GfHologram *hologram, int x, int y) {
  GfSurface log_beam = hologram->log_beam;
  return hologram->normalize == GF_NORMALIZE_NONE
             ? 1
             : GF_MATH(exp)((GfReal)gf_surface_at(&log_beam, x, y));
}

#define GF_LEAST_LIT_SHARE 0.01 /* of a frame's mean */

/* NaN also where there is hardly any beam, since dividing by it leaves only noise. */
GF_INLINE GfReal gf_over_beam(GF_GLOBAL const GfHologram *hologram, GfReal intensity, int x,
                              int y) {
  GfReal beam = gf_beam_at(hologram, x, y);
  bool is_unlit =
      hologram->normalize == GF_NORMALIZE_SURFACE && !(beam > GF_LEAST_LIT_SHARE * hologram->mean);
  return hologram->is_blank || is_unlit ? gf_no_data().re : intensity / beam;
}

/* The contrast is the intensity over the beam, less 1. */
GF_INLINE GfReal gf_mean_contrast(GF_GLOBAL const GfHologram *hologram) {
  return hologram->normalize == GF_NORMALIZE_NONE && !hologram->is_blank
             ? (GfReal)(hologram->mean - 1)
             : 0;
}

GF_INLINE GfReal gf_contrast_at(GF_GLOBAL const GfHologram *hologram, GfReal intensity, int x,
                                int y) {
  GfReal of_the_mean = gf_mean_contrast(hologram);
  intensity = gf_over_beam(hologram, intensity, x, y);
  return isnan(intensity) ? of_the_mean : intensity - 1;
}

/* What `zero` and `mean` pad with. */
GF_INLINE GfReal gf_padding_contrast(GF_GLOBAL const GfHologram *hologram, GfPadding padding) {
  return padding == GF_PADDING_ZERO ? -1 : gf_mean_contrast(hologram);
}
