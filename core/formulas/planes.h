/* The tables and the scores of a stack of planes. */
#pragma once

#include "core/formulas/optics.h"
#include "core/operations/planes.h"

/* Every plane needs a table of its own, so Fresnel's is just Hx and then Hy. */
GF_INLINE size_t gf_plane_table_length(GfMethod method, int width, int height) {
  return method == GF_METHOD_FRESNEL ? (size_t)width + height
                                     : (size_t)gf_folded_length(width) * gf_folded_length(height);
}

GF_INLINE GfComplex gf_fresnel_table_entry(const GfPropagateSpec *spec, const GfOptics *optics,
                                           int entry) {
  int width = spec->padded_width;
  return entry < width
             ? gf_fresnel_factor(optics, entry, width, optics->pixel_size_x)
             : gf_fresnel_factor(optics, entry - width, spec->padded_height, optics->pixel_size_y);
}

GF_INLINE GfReal gf_squared_gradient(GfReal left, GfReal right, GfReal above, GfReal below) {
  GfReal across = (right - left) / 2, down = (below - above) / 2;
  return across * across + down * down;
}
