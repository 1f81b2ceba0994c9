/* The contrast transfer function's inverse, on half spectra of the padded frames. */
#pragma once

#include "core/formulas/optics.h"
#include "core/kernels/holograms.h"

/* A table for each distance, as [ky][kx] with both folded. */
typedef struct {
  GF_ARRAY(GfReal, filters);
  GfGrid grid;
  GfRetrieveSpec spec;
  GfRetrieveGeometry geometry;
} GfCtfTables;

/* What a weak object's phase is multiplied by on its way to the contrast. */
GF_INLINE GfReal gf_contrast_transfer(const GfCtfTables *k, int distance, double f_squared) {
  GfOptics optics = k->geometry.optics;
  optics.distance = k->geometry.distances[distance];
  GfComplex h = gf_transfer(k->spec.wave.method, &optics, f_squared);
  return 2 * (h.re * (GfReal)gf_absorption_of(&optics) - h.im);
}

GF_INLINE void tabulate_ctf(const GfCtfTables *k, GfAt at) {
  double fx = gf_frequency(at.x, k->spec.wave.padded_width, k->geometry.optics.pixel_size_x);
  double fy = gf_frequency(at.y, k->spec.wave.padded_height, k->geometry.optics.pixel_size_y);
  GfReal transfers[GF_MOST_DISTANCES], squares = (GfReal)k->geometry.regularization;
  for (int i = 0; i < k->spec.distances; i++) {
    transfers[i] = gf_contrast_transfer(k, i, fx * fx + fy * fy);
    squares += transfers[i] * transfers[i];
  }
  for (at.frame = 0; at.frame < k->spec.distances; at.frame++)
    k->filters[gf_item(&k->grid, at)] = squares > 0 ? transfers[at.frame] / squares : 0;
}

GF_EACH(tabulate_ctf, GfCtfTables, GF_FOR_ANY)

/* Each frame of the grid is a result's hologram at `distance`. */
typedef struct {
  GF_ARRAY(const GfReal, intensities);
  GF_ARRAY(const GfHologram, holograms);
  GF_ARRAY(const GfReal, filters);
  GF_ARRAY(GfReal, contrasts);
  GF_ARRAY(const GfComplex, spectra);
  GF_ARRAY(GfComplex, sums);
  GfGrid grid;
  GfRetrieveSpec spec;
  int distance;
} GfCtf;

/* NaN if no neighbour has data either. */
GF_RARE GfReal gf_intensity_round(const GfCtf *k, int index, int x, int y) {
  GfShape shape = k->spec.wave.shape;
  const GfLimit none = {INFINITY, 0, INFINITY, 0};
  shape.format = GF_REAL_FORMAT;
  return gf_mean_round_gap(&shape, k->intensities + gf_frame_place(&shape, index, 0, 0),
                           (unsigned)y * shape.width + x, &none)
      .re;
}

GF_INLINE GfReal pad_contrast_read(const GfCtf *k, GfAt at) {
  const GfPropagateSpec *spec = &k->spec.wave;
  int index = at.frame * k->spec.distances + k->distance;
  GF_GLOBAL const GfHologram *hologram = k->holograms + index;
  int x = gf_padding_source(spec->padding, at.x, spec->shape.width, spec->padded_width);
  int y = gf_padding_source(spec->padding, at.y, spec->shape.height, spec->padded_height);
  if (x < 0 || y < 0)
    return gf_padding_contrast(hologram, spec->padding);
  GfReal intensity = k->intensities[gf_frame_place(&spec->shape, index, x, y)];
  if (isnan(intensity))
    intensity = gf_intensity_round(k, index, x, y);
  return gf_contrast_at(hologram, intensity, x, y);
}

GF_INLINE void pad_contrast_write(const GfCtf *k, GfAt at, GfReal contrast) {
  k->contrasts[gf_item(&k->grid, at)] = contrast;
}

GF_MAP(pad_contrast, GfCtf, GF_FOR_ANY)

GF_INLINE GfComplex filter_contrast_read(const GfCtf *k, GfAt at) {
  size_t item = gf_item(&k->grid, at);
  size_t row =
      (size_t)k->distance * gf_folded_length(k->grid.height) + gf_fold(at.y, k->grid.height);
  GfComplex own = gf_scale(gf_get(k->spectra + item), k->filters[row * k->grid.width + at.x]);
  GfComplex earlier = gf_get(k->sums + item);
  return k->distance > 0 ? gf_add(own, earlier) : own;
}

GF_INLINE void filter_contrast_write(const GfCtf *k, GfAt at, GfComplex sum) {
  gf_put(k->sums + gf_item(&k->grid, at), sum);
}

GF_MAP(filter_contrast, GfCtf, GF_FOR_ANY)
