/* One pixel's statistics over the frames. */
#pragma once

#include "core/operations/moments.h"

/* The sums are of differences from the first sample. So those of integers are exact, and a high
 * pedestal takes no digits from the variance. */
typedef struct {
  double count, origin, sum, squares, min, max;
} GfMoments;

GF_INLINE GfMoments gf_moments_load(const double *planes, size_t pixels, size_t pixel) {
  const double *at = planes + pixel;
  GfMoments moments = {at[0],          at[pixels],     at[2 * pixels],
                       at[3 * pixels], at[4 * pixels], at[5 * pixels]};
  return moments;
}

GF_INLINE void gf_moments_store(double *planes, size_t pixels, size_t pixel, GfMoments moments) {
  double *at = planes + pixel;
  at[0] = moments.count;
  at[pixels] = moments.origin;
  at[2 * pixels] = moments.sum;
  at[3 * pixels] = moments.squares;
  at[4 * pixels] = moments.min;
  at[5 * pixels] = moments.max;
}

/* Written without branches, so that it becomes vector instructions. */
GF_INLINE GfMoments gf_moments_add(GfMoments moments, double sample, double max_valid) {
  bool counts = sample <= max_valid, is_first = counts & (moments.count == 0);
  moments.origin = (is_first & (fabs(sample) < INFINITY)) ? sample : moments.origin;
  moments.min = is_first | (counts & (sample < moments.min)) ? sample : moments.min;
  moments.max = is_first | (counts & (sample > moments.max)) ? sample : moments.max;
  double difference = counts ? sample - moments.origin : 0;
  moments.count += counts ? 1.0 : 0.0;
  moments.sum += difference;
  moments.squares += difference * difference;
  return moments;
}

/* As numpy.nanmean and its kin, but of no samples even the sum is NaN. */
GF_INLINE double gf_statistic(GfStatistic statistic, GfMoments moments) {
  if (moments.count == 0)
    return NAN;
  double sum = moments.origin * moments.count + moments.sum;
  if (statistic == GF_STATISTIC_SUM)
    return sum;
  if (statistic == GF_STATISTIC_MEAN)
    return sum / moments.count;
  if (statistic == GF_STATISTIC_MIN || statistic == GF_STATISTIC_MAX)
    return statistic == GF_STATISTIC_MIN ? moments.min : moments.max;
  double variance = (moments.squares - moments.sum / moments.count * moments.sum) / moments.count;
  variance = variance < 0 ? 0 : variance;
  return statistic == GF_STATISTIC_STD ? sqrt(variance) : variance;
}
