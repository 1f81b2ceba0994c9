/* The steps of a correction, for one sample. Pedestals and sums are doubles in either precision,
 * and a pixel takes its frames in order, so batching changes no result. The steps that every
 * sample takes have no branches, so that they become vector instructions. */
#pragma once

#include "core/formulas/sample.h"
#include "core/kernel.h"
#include "core/operations/correct.h"

/* A masked sample, like any with no data, is NaN between the steps. */
#define GF_MASKED ((GfReal)NAN)

GF_INLINE bool gf_is_valid(GfReal value) {
  return GF_MATH(fabs)(value) < (GfReal)INFINITY;
}

/* The job's extras, in their order. */
typedef struct {
  GF_ARRAY(double, dark);
  GF_ARRAY(const double, noise);
  GF_ARRAY(const double, scales);
  GF_ARRAY(const double, lower_darks);
  GF_ARRAY(void, history);
} GfCorrectMaps;

/* One pixel's entries of the maps, in the first gain. */
typedef struct {
  double dark, scale;
  double reach; /* a sample this near to `dark` moves it */
} GfCalibration;

GF_INLINE GfCalibration gf_calibration(double dark, double scale, double reach) {
  GfCalibration calibration = {dark, fabs(dark) < INFINITY ? scale : NAN, reach};
  return calibration;
}

GF_INLINE GfReal gf_scaled(double difference, double scale) {
  return (GfReal)(GF_IN_DOUBLE ? difference / scale : difference * scale);
}

GF_INLINE GfReal gf_in_first_gain(const GfCorrectParameters *parameters, GfCalibration pixel,
                                  double sample) {
  GfReal value = gf_scaled(sample - pixel.dark, pixel.scale);
  return sample > parameters->first_gain_max ? GF_MASKED : value;
}

/* The pedestal after a sample. */
GF_INLINE double gf_tracked(const GfCorrectParameters *parameters, GfCalibration pixel,
                            double sample, bool is_near_photon) {
  double difference = sample - pixel.dark;
  bool is_dark =
      (fabs(difference) <= pixel.reach) & (sample <= parameters->first_gain_max) & !is_near_photon;
  return is_dark ? pixel.dark + difference * parameters->track_rate : pixel.dark;
}

/* For a Jungfrau sample whose gain bits are not 00. */
GF_INLINE GfReal gf_in_lower_gain(const GfCorrectParameters *parameters, const GfCorrectMaps *maps,
                                  size_t pixels, size_t pixel, unsigned sample) {
  int gain = gf_jungfrau_gain(sample);
  if (gain < 0 || sample > parameters->max_valid)
    return GF_MASKED;
  size_t place = (gain == 1 ? 0 : pixels) + pixel;
  GfCalibration lower = gf_calibration(maps->lower_darks ? maps->lower_darks[place] : 0,
                                       maps->scales ? maps->scales[pixels + place] : 1, 0);
  return gf_scaled((sample & GF_JUNGFRAU_LARGEST_VALUE) - lower.dark, lower.scale);
}

/* The planes behind the mean of the last frames. */
typedef struct {
  GF_GLOBAL double *sums, *fresh_sums;
  GF_GLOBAL GfReal *values; /* a ring of frames */
  GF_GLOBAL int *counts;
} GfHistory;

GF_INLINE GfHistory gf_history(const GfCorrectSpec *spec, GF_GLOBAL void *memory) {
  size_t pixels = gf_shape_pixels(&spec->shape);
  GF_GLOBAL double *sums = (GF_GLOBAL double *)memory;
  GF_GLOBAL GfReal *values = (GF_GLOBAL GfReal *)(sums + 2 * pixels);
  GfHistory history = {sums, sums + pixels, values,
                       (GF_GLOBAL int *)(values + spec->background_frames * pixels)};
  return history;
}

/* A frame's place in the ring. */
typedef struct {
  int slot;
  bool replaces; /* the slot holds an older frame */
  bool ends_lap;
} GfTurn;

GF_INLINE GfTurn gf_turn(const GfCorrectSpec *spec, GfUint64 frames_before) {
  GfUint64 slots = spec->background_frames, slot = frames_before % slots;
  GfTurn turn = {(int)slot, frames_before >= slots, slot + 1 == slots};
  return turn;
}

GF_INLINE GfTurn gf_next_turn(const GfCorrectSpec *spec, GfTurn last) {
  int slot = last.ends_lap ? 0 : last.slot + 1;
  GfTurn turn = {slot, last.replaces || last.ends_lap, slot + 1 == spec->background_frames};
  return turn;
}

/* One pixel's valid values in the ring. `fresh_sum` has only this lap's, and replaces `sum` at the
 * lap's end: so rounding errors, and those left by a huge value, do not build up. */
typedef struct {
  double sum, fresh_sum;
  int count;
} GfSlidingSum;

GF_INLINE GfSlidingSum gf_slide(GfSlidingSum window, GfTurn turn, GfReal oldest, GfReal newest) {
  bool leaves = turn.replaces & gf_is_valid(oldest), enters = gf_is_valid(newest);
  double gone = leaves ? oldest : 0, come = enters ? newest : 0;
  double fresh_sum = window.fresh_sum + come;
  GfSlidingSum slid = {turn.ends_lap ? fresh_sum : window.sum - gone + come,
                       turn.ends_lap ? 0 : fresh_sum, window.count + enters - leaves};
  return slid;
}

GF_INLINE GfReal gf_without_background(GfBackground background, GfReal value, double mean) {
  bool divides = background == GF_BACKGROUND_DIVIDE;
  GfReal result = (GfReal)(divides ? value / mean : value - mean);
  result = (divides & (mean == 0)) ? GF_MASKED : result;
  return gf_is_valid(value) ? result : value;
}

/* The last step: what a masked sample becomes, and the threshold. */
typedef struct {
  GfReal masked, threshold;
} GfFinish;

/* Before a second pass, it changes nothing. */
GF_INLINE GfFinish gf_finish_of(const GfCorrectSpec *spec, const GfCorrectParameters *parameters,
                                bool is_last_pass) {
  GfFinish none = {GF_MASKED, (GfReal)-INFINITY};
  GfFinish last = {spec->masked == GF_MASKED_ZERO ? 0 : GF_MASKED, (GfReal)parameters->threshold};
  return is_last_pass ? last : none;
}

GF_INLINE GfReal gf_finished(GfFinish finish, GfReal value) {
  GfReal kept = value < finish.threshold ? 0 : value;
  return isnan(value) ? finish.masked : kept;
}
