/* The measurements of gf_op_retrieve: which samples count, and the fit of the empty beam. */
#pragma once

#include "core/formulas/hologram.h"
#include "core/kernel.h"

/* Item `at.frame` stands for the hologram `first + at.frame * step`. */
typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(GfReal, intensities); /* NaN where there is no data */
  GF_ARRAY(GfReal, moduli);      /* the roots of those over the beam, padded with NaN */
  GF_ARRAY(GfHologram, holograms);
  GF_ARRAY(const GfComplex,
           waves); /* padded, as they reach the detector; NULL for the empty beam */
  GF_ARRAY(GfRetrieveReport, report);
  GfGrid grid;
  GfRetrieveSpec spec;
  GfLimit limit;
  GfNormalize normalize;
  int first, step;
} GfHolograms;

enum { GF_SURVEY_TERMS = 4, GF_MOST_BEAM_POINTS = 256 /* along a side */ };

GF_INLINE int gf_hologram_index(const GfHolograms *k, int frame) {
  return k->first + frame * k->step;
}

GF_INLINE size_t gf_frame_place(const GfShape *shape, int frame, int x, int y) {
  return ((size_t)frame * shape->height + y) * shape->width + x;
}

/* A dead or hot pixel that nothing has flagged lies far outside the range of its neighbours.
 * Fringes do not, since those neighbours then differ widely too. */
GF_INLINE bool gf_is_outlier(const GfHolograms *k, GfAt at, GfReal intensity) {
  const GfShape *shape = &k->spec.wave.shape;
  GfReal least = (GfReal)INFINITY, most = -least;
  int neighbors = 0;
  for (int y = at.y - 1; y <= at.y + 1; y++)
    for (int x = at.x - 1; x <= at.x + 1; x++) {
      if (x < 0 || x >= shape->width || y < 0 || y >= shape->height || (x == at.x && y == at.y))
        continue;
      GfComplex near =
          gf_load_data(at.format, k->in, gf_frame_place(shape, at.frame, x, y), &k->limit);
      neighbors += !gf_is_gap(near);
      least = near.re < least ? near.re : least;
      most = near.re > most ? near.re : most;
    }
  GfReal excess = intensity > most ? intensity - most : least - intensity;
  return neighbors >= 3 && most > 0 && excess > most - least && excess > most / 2;
}

typedef struct {
  GfReal here, left; /* NaN where there is no data */
} GfSurveyed;

GF_INLINE GfSurveyed survey_hologram_read(const GfHolograms *k, GfAt at) {
  size_t item = gf_item(&k->grid, at);
  GfComplex here = gf_load_data(at.format, k->in, item, &k->limit);
  GfComplex left = gf_load_data(at.format, k->in, item - (at.x > 0 ? 1 : 0), &k->limit);
  GfSurveyed both = {gf_is_gap(here) ? gf_no_data().re : here.re,
                     gf_is_gap(left) || at.x == 0 ? gf_no_data().re : left.re};
  return both;
}

/* One neighbour clears nearly every sample. */
GF_INLINE bool gf_may_be_outlier(GfSurveyed sample) {
  return !isnan(sample.here) && !(GF_MATH(fabs)(sample.here - sample.left) <= sample.left / 2);
}

GF_INLINE bool gf_is_bright(GfReal intensity) {
  return intensity > (GfReal)0.8;
}

GF_INLINE void survey_hologram_add(const GfHolograms *k, GfAt at, GfSurveyed sample, double *sums) {
  GfReal intensity = sample.here;
  if (k->spec.method == GF_RETRIEVAL_ITERATIVE && gf_may_be_outlier(sample) &&
      gf_is_outlier(k, at, intensity)) {
    intensity = gf_no_data().re;
    sums[3] += 1;
  }
  k->intensities[gf_item(&k->grid, at)] = intensity;
  bool has_data = !isnan(intensity);
  sums[0] += has_data ? 1.0 : 0.0;
  sums[1] += has_data ? intensity : 0.0;
  sums[2] += gf_is_bright(intensity) ? 1.0 : 0.0;
}

/* No object adds light, and most leave some of the beam nearly as it is. One material may fill the
 * view, though, and its darkness then tells its thickness. */
GF_INLINE GfNormalize gf_usual_normalizing(const GfRetrieveSpec *spec, double mean,
                                           double bright_share) {
  if (gf_format_is_integer(spec->wave.shape.format) || mean > 1.5 ||
      (bright_share < 0.01 && spec->object != GF_OBJECT_ONE_MATERIAL))
    return GF_NORMALIZE_SURFACE;
  return spec->method == GF_RETRIEVAL_CTF ? GF_NORMALIZE_NONE : GF_NORMALIZE_LEVEL;
}

/* Where it was not asked for, a level only follows a beam that has drifted since its flat. */
GF_INLINE double gf_least_log_level(const GfHolograms *k) {
  if ((int)k->normalize != GF_UNSTATED)
    return -(double)INFINITY;
  return k->spec.object == GF_OBJECT_ONE_MATERIAL ? 0 : -0.1;
}

GF_INLINE void survey_hologram_total(const GfHolograms *k, int frame, const double *sums) {
  GfHologram found = {{{0}}, sums[1] / sums[0], k->normalize, sums[0] == 0, 0};
  if ((int)found.normalize == GF_UNSTATED)
    found.normalize = gf_usual_normalizing(&k->spec, found.mean, sums[2] / sums[0]);
  found.is_blank |= found.normalize != GF_NORMALIZE_NONE && !(found.mean > 0);
  if (found.is_blank)
    found.normalize = GF_NORMALIZE_NONE;
  if (found.normalize == GF_NORMALIZE_LEVEL)
    found.log_beam.factors[0] = fmax(log(found.mean), gf_least_log_level(k));
  if (found.normalize == GF_NORMALIZE_SURFACE) {
    found.log_beam.factors[0] = log(found.mean);
    gf_atomic_add(&k->report->normalized, 1);
  }
  if (sums[3] > 0)
    gf_atomic_add(&k->report->outliers, (GfUint64)sums[3]);
  k->holograms[frame] = found;
}

GF_SUM(survey_hologram, GfHolograms, GF_SURVEY_TERMS, GF_FOR(GF_UINT16) | GF_FOR(GF_REAL_FORMAT))

/* One step of Newton's method towards the beam under which the waves bring as much light to each
 * part of the detector as it has measured. The grid's items are spread evenly over the frame. */

typedef struct {
  int x, y;
  GfReal measured, expected;
} GfBeamPoint;

GF_INLINE GfBeamPoint fit_beam_read(const GfHolograms *k, GfAt at) {
  const GfPropagateSpec *spec = &k->spec.wave;
  int index = gf_hologram_index(k, at.frame);
  GF_GLOBAL const GfHologram *hologram = k->holograms + index;
  GfBeamPoint point = {gf_spread_point(at.x, k->grid.width, spec->shape.width),
                       gf_spread_point(at.y, k->grid.height, spec->shape.height), 0, 0};
  if (hologram->normalize != GF_NORMALIZE_SURFACE &&
      (hologram->normalize == GF_NORMALIZE_NONE || !k->waves))
    return point;
  point.measured = k->intensities[gf_frame_place(&spec->shape, index, point.x, point.y)];
  point.expected = gf_beam_at(hologram, point.x, point.y);
  if (k->waves)
    point.expected *=
        gf_part(GF_PART_INTENSITY, k->waves[gf_padded_place(spec, at.frame, point.x, point.y)]).re;
  return point;
}

GF_INLINE void fit_beam_add(const GfHolograms *k, GfAt at, GfBeamPoint point, double *sums) {
  /* A bright spot would otherwise make the step overshoot by many powers of e. */
  const double most_excess = 4;
  if (!(point.expected > 0) || !isfinite(point.measured))
    return;
  bool is_level = k->holograms[gf_hologram_index(k, at.frame)].normalize == GF_NORMALIZE_LEVEL;
  double excess =
      fmin(fmax((double)point.measured / point.expected - 1, -most_excess), most_excess);
  gf_surface_add_point(sums, GF_QUADRATIC_TERMS, is_level ? 0 : point.x, is_level ? 0 : point.y,
                       excess, point.expected);
}

GF_INLINE void fit_beam_total(const GfHolograms *k, int frame, const double *sums) {
  GF_GLOBAL GfHologram *hologram = k->holograms + gf_hologram_index(k, frame);
  GfSurface log_beam = hologram->log_beam;
  gf_surface_add_fit(&log_beam, sums);
  if (hologram->normalize == GF_NORMALIZE_LEVEL)
    log_beam.factors[0] = fmax(log_beam.factors[0], gf_least_log_level(k));
  hologram->log_beam = log_beam;
}

GF_SUM(fit_beam, GfHolograms, GF_SURFACE_SUMS, GF_FOR_ANY)

/* Over the padded frames. These reads have no branch, so that a GPU has several in flight. */

GF_INLINE GfAt gf_in_the_frame(const GfHolograms *k, GfAt padded) {
  padded.x -= gf_padding_start(k->spec.wave.shape.width, k->grid.width);
  padded.y -= gf_padding_start(k->spec.wave.shape.height, k->grid.height);
  padded.frame = gf_hologram_index(k, padded.frame);
  return padded;
}

GF_INLINE GfReal take_moduli_read(const GfHolograms *k, GfAt at) {
  const GfShape *shape = &k->spec.wave.shape;
  at = gf_in_the_frame(k, at);
  bool exists = (at.x >= 0) & (at.x < shape->width) & (at.y >= 0) & (at.y < shape->height);
  GfReal intensity = k->intensities[exists ? gf_frame_place(shape, at.frame, at.x, at.y) : 0];
  return exists ? intensity : gf_no_data().re;
}

GF_INLINE void take_moduli_add(const GfHolograms *k, GfAt at, GfReal intensity, double *sums) {
  GfAt own = gf_in_the_frame(k, at);
  GfReal modulus = intensity;
  if (!isnan(intensity)) {
    intensity = gf_over_beam(k->holograms + own.frame, intensity, own.x, own.y);
    modulus = intensity < 0 ? 0 : GF_MATH(sqrt)(intensity);
  }
  at.frame = own.frame;
  k->moduli[gf_item(&k->grid, at)] = modulus;
  sums[0] += isnan(modulus) ? 0.0 : 1.0;
  sums[1] += isnan(modulus) ? 0.0 : (modulus - 1) * (modulus - 1);
}

GF_INLINE void take_moduli_total(const GfHolograms *k, int frame, const double *sums) {
  k->holograms[gf_hologram_index(k, frame)].contrast =
      sums[0] > 0 ? (float)sqrt(sums[1] / sums[0]) : 0;
}

GF_SUM(take_moduli, GfHolograms, 2, GF_FOR_ANY)

/* For the report. The grid is one frame, which stands for the hologram `first`. */
GF_INLINE GfComplex measure_misfit_read(const GfHolograms *k, GfAt at) {
  const GfPropagateSpec *spec = &k->spec.wave;
  GfComplex wave = k->waves[gf_padded_place(spec, k->first / k->step, at.x, at.y)];
  return gf_complex(k->moduli[gf_padded_place(spec, k->first, at.x, at.y)],
                    gf_part(GF_PART_INTENSITY, wave).re);
}

GF_INLINE void measure_misfit_add(const GfHolograms *k, GfAt at, GfComplex both, double *sums) {
  GfReal misfit = GF_MATH(sqrt)(both.im) - both.re;
  sums[0] += isnan(both.re) ? 0.0 : misfit * misfit;
  sums[1] += isnan(both.re) ? 0.0 : both.re * both.re;
}

GF_INLINE void measure_misfit_total(const GfHolograms *k, int frame, const double *sums) {
  bool is_first_distance = k->first % k->step == 0;
  k->report->misfit = sums[0] + (is_first_distance ? 0 : k->report->misfit);
  k->report->moduli = sums[1] + (is_first_distance ? 0 : k->report->moduli);
}

GF_SUM(measure_misfit, GfHolograms, 2, GF_FOR_ANY)
