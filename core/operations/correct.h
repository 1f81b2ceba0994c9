/* gf_op_correct: raw counts to real values in the working precision.
 *
 * What outlasts a plan (the maps, the tracked pedestal and the background's history) is the
 * caller's, and comes as the job's extras.
 *
 * gf_op_calibrate, with the same spec, parameters and extras, is its first pass: all that needs no
 * other pixel's value. */
#pragma once

#include "core/shape.h"

/* A Jungfrau sample is two bits of gain over 14 of value. */
#define GF_JUNGFRAU_VALUE_BITS 14
#define GF_JUNGFRAU_LARGEST_VALUE ((1 << GF_JUNGFRAU_VALUE_BITS) - 1)
#define GF_JUNGFRAU_GAINS 3

/* The gain of a raw sample, from 0 to 2. -1 for the bits 10, for saturation, and for lost data. */
GF_INLINE int gf_jungfrau_gain(unsigned sample) {
  unsigned bits = sample >> GF_JUNGFRAU_VALUE_BITS;
  return bits == 2 || sample == 0xc000 || sample == 0xffff ? -1 : bits == 3 ? 2 : (int)bits;
}

typedef enum { GF_MASKED_ZERO, GF_MASKED_NAN, GF_MASKED_NEIGHBORS } GfMasked;
typedef enum {
  GF_BACKGROUND_NONE,
  GF_BACKGROUND_SUBTRACT,
  GF_BACKGROUND_DIVIDE,
  GF_BACKGROUND_PLANE,
  GF_BACKGROUND_QUADRATIC
} GfBackground;

GF_DECLARE_OPERATION(correct)
GF_DECLARE_OPERATION(calibrate)

GF_BEGIN_KEYS
typedef struct {
  GfShape shape;
  GfMasked masked;
  GfBackground background;
  int background_frames; /* 0 unless the background is a mean of the last frames */
  int skips_neighbors;   /* it tracks, but not round a photon: see core/formulas/photons.h */
} GfCorrectSpec;
GF_END_KEYS

/* The extras. The maps are planes of doubles, and any may be no place. */
enum {
  GF_CORRECT_DARK,        /* or zeros. Tracking writes it */
  GF_CORRECT_NOISE,       /* or no tracking */
  GF_CORRECT_SCALES,      /* see gf_correct_scale; or ones */
  GF_CORRECT_LOWER_DARKS, /* two planes; or zeros */
  GF_CORRECT_HISTORY      /* gf_history_bytes, which start as zeros */
};
#define GF_CORRECT_EXTRAS                                                                          \
  {                                                                                                \
    [GF_CORRECT_DARK] = {"dark", GF_WRITE, FALSE}, [GF_CORRECT_NOISE] = {"noise", GF_READ, FALSE}, \
    [GF_CORRECT_SCALES] = {"scales", GF_READ, FALSE},                                              \
    [GF_CORRECT_LOWER_DARKS] = {"lower darks", GF_READ, FALSE},                                    \
    [GF_CORRECT_HISTORY] = {"history", GF_WRITE, FALSE}                                            \
  }

typedef struct {
  double track, track_rate;
  /* Larger samples are masked, unless they are in one of a Jungfrau's two lower gains. */
  double first_gain_max;
  int has_lower_gains; /* then the scales have three planes */
  double max_valid;
  double threshold;
  GfUint64 history_frames; /* that went into the history before this run */
} GfCorrectParameters;

/* What the scales hold for a divisor; NaN masks the pixel. A product in double that is rounded to
 * single precision is as good as the quotient, and much quicker. */
GF_INLINE double gf_correct_scale(double divisor, GfPrecision precision) {
  if (divisor == 0 || !isfinite(divisor))
    return NAN;
  return precision == GF_DOUBLE ? divisor : 1 / divisor;
}

GF_INLINE bool gf_background_is_fitted(GfBackground background) {
  return background == GF_BACKGROUND_PLANE || background == GF_BACKGROUND_QUADRATIC;
}

GF_INLINE bool gf_correct_uses_own_mean(const GfCorrectSpec *spec) {
  return (spec->background == GF_BACKGROUND_SUBTRACT || spec->background == GF_BACKGROUND_DIVIDE) &&
         spec->background_frames == 0;
}

/* Whether a value depends on other pixels, and so has to wait for the whole frame. */
GF_INLINE bool gf_correct_takes_two_passes(const GfCorrectSpec *spec) {
  return spec->masked == GF_MASKED_NEIGHBORS || gf_correct_uses_own_mean(spec) ||
         gf_background_is_fitted(spec->background);
}

/* Two planes of doubles, the last frames, and a plane of ints: see GfHistory. */
GF_INLINE size_t gf_history_bytes(const GfCorrectSpec *spec) {
  size_t value_bytes = gf_format_size(gf_real_format(spec->shape.precision));
  return gf_shape_pixels(&spec->shape) *
         (2 * sizeof(double) + spec->background_frames * value_bytes + sizeof(int));
}
