/* The kernels of gf_op_calibrate and gf_op_correct. */
#pragma once

#include "core/formulas/correct.h"
#include "core/formulas/exact-sample.h"
#include "core/formulas/gaps.h"
#include "core/formulas/surface.h"

typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(GfReal, out);
  GF_ARRAY(const unsigned, near); /* see core/composites/tracking.h */
  GfCorrectMaps maps;
  GfGrid grid;
  GfCorrectSpec spec;
  GfCorrectParameters parameters;
  int frames;
} GfFirstPass;

GF_INLINE GfReal gf_without_last_frames(const GfFirstPass *k, size_t pixel, int frame,
                                        GfReal value) {
  GfHistory history = gf_history(&k->spec, k->maps.history);
  GfTurn turn = gf_turn(&k->spec, k->parameters.history_frames + frame);
  GF_GLOBAL GfReal *slot = history.values + turn.slot * gf_shape_pixels(&k->spec.shape) + pixel;
  GfSlidingSum window = {history.sums[pixel], history.fresh_sums[pixel], history.counts[pixel]};
  window = gf_slide(window, turn, *slot, value);
  history.sums[pixel] = window.sum;
  history.fresh_sums[pixel] = window.fresh_sum;
  history.counts[pixel] = window.count;
  *slot = value;
  return gf_without_background(k->spec.background, value, window.sum / window.count);
}

/* An item is a pixel, through all the frames in order. */
GF_INLINE void calibrate_pixel(const GfFirstPass *k, GfAt at) {
  const GfCorrectMaps *maps = &k->maps;
  const GfCorrectParameters *parameters = &k->parameters;
  size_t pixels = gf_shape_pixels(&k->spec.shape), pixel = gf_item(&k->grid, at);
  GfFinish finish = gf_finish_of(&k->spec, parameters, !gf_correct_takes_two_passes(&k->spec));
  GfCalibration own =
      gf_calibration(maps->dark ? maps->dark[pixel] : 0, maps->scales ? maps->scales[pixel] : 1,
                     maps->noise ? parameters->track * maps->noise[pixel] : NAN);
  unsigned near = k->near ? k->near[pixel] : 0;
  for (int frame = 0; frame < k->frames; frame++, near >>= 1) {
    double sample = gf_exact_sample(at.format, k->in, frame * pixels + pixel);
    GfReal value = parameters->has_lower_gains && sample > GF_JUNGFRAU_LARGEST_VALUE
                       ? gf_in_lower_gain(parameters, maps, pixels, pixel, (unsigned)sample)
                       : gf_in_first_gain(parameters, own, sample);
    own.dark = gf_tracked(parameters, own, sample, near & 1);
    if (k->spec.background_frames > 0)
      value = gf_without_last_frames(k, pixel, frame, value);
    k->out[frame * pixels + pixel] = gf_finished(finish, value);
  }
  if (maps->noise && maps->dark)
    maps->dark[pixel] = own.dark;
}

GF_EACH(calibrate_pixel, GfFirstPass, GF_FOR_ANY)

/* What depends on other pixels of the first pass's frames. */
typedef struct {
  GF_ARRAY(const GfReal, in);
  GF_ARRAY(GfReal, out);
  GF_ARRAY(double, means);
  GF_ARRAY(const GfSurface, surfaces);
  GfGrid grid;
  GfCorrectSpec spec;
  GfCorrectParameters parameters;
} GfSecondPass;

GF_INLINE GfReal find_mean_read(const GfSecondPass *k, GfAt at) {
  return k->in[gf_item(&k->grid, at)];
}

GF_INLINE void find_mean_add(const GfSecondPass *k, GfAt at, GfReal value, double *sums) {
  sums[0] += gf_is_valid(value) ? value : 0;
  sums[1] += gf_is_valid(value) ? 1.0 : 0.0;
}

GF_INLINE void find_mean_total(const GfSecondPass *k, int frame, const double *sums) {
  k->means[frame] = sums[0] / sums[1];
}

GF_SUM(find_mean, GfSecondPass, 2, GF_FOR_ANY)

/* Masked if none of them is valid. */
GF_RARE GfReal gf_mean_of_neighbors(const GfSecondPass *k, int x, int y, int frame) {
  GfShape shape = k->spec.shape;
  shape.format = GF_REAL_FORMAT;
  GfLimit none = {INFINITY, 0, INFINITY, 0};
  return gf_mean_round_gap(&shape, k->in + frame * gf_shape_pixels(&shape),
                           (unsigned)y * shape.width + x, &none)
      .re;
}

GF_INLINE GfReal finish_correction_read(const GfSecondPass *k, GfAt at) {
  return k->in[gf_item(&k->grid, at)];
}

GF_INLINE void finish_correction_write(const GfSecondPass *k, GfAt at, GfReal value) {
  const GfCorrectSpec *spec = &k->spec;
  if (gf_correct_uses_own_mean(spec))
    value = gf_without_background(spec->background, value, k->means[at.frame]);
  if (gf_background_is_fitted(spec->background)) {
    GfSurface surface = k->surfaces[at.frame];
    value = (GfReal)(value - gf_surface_at(&surface, at.x, at.y));
  }
  k->out[gf_item(&k->grid, at)] = gf_finished(gf_finish_of(spec, &k->parameters, true), value);
}

GF_MAP(finish_correction, GfSecondPass, GF_FOR_ANY)

/* A kernel of its own, since a loop with this call in it gets no vector instructions. */
GF_INLINE GfReal finish_with_neighbors_read(const GfSecondPass *k, GfAt at) {
  return finish_correction_read(k, at);
}

GF_INLINE void finish_with_neighbors_write(const GfSecondPass *k, GfAt at, GfReal value) {
  finish_correction_write(k, at,
                          isnan(value) ? gf_mean_of_neighbors(k, at.x, at.y, at.frame) : value);
}

GF_MAP(finish_with_neighbors, GfSecondPass, GF_FOR_ANY)
