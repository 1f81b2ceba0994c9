/* GF_OP_HISTOGRAM: adds frames to the counts in `out`, an array (roi height, roi width, bins).
 * Its work area starts with GfHistogramTotals. */
#pragma once

#include "core/shape.h"

typedef struct {
  GfShape shape; /* any batch will do; the precision is always GF_DOUBLE */
  GfRegion roi;
  int bins;
  GfFormat counter;
  double min, max;
} GfHistogramSpec;

typedef struct {
  double max_valid; /* a larger sample is totalled as NaN */
  int may_overflow; /* 0 while there have been too few frames to fill a counter */
  int unused;       /* in place of padding */
} GfHistogramParameters;

/* Samples that no counter took. */
typedef struct {
  unsigned long long under, over, nan;
  unsigned long long overflowed; /* not 0 once a full counter has missed a sample */
} GfHistogramTotals;

GF_INLINE double gf_bin_edge(double min, double max, int bins, int i) {
  return i == bins ? max : min + i * (max - min) / bins;
}

GF_INLINE unsigned long long gf_counter_limit(GfFormat counter) {
  if (counter == GF_FLOAT32 || counter == GF_FLOAT64)
    return 1ULL << (counter == GF_FLOAT32 ? 24 : 53);
  return gf_format_size(counter) < 8 ? (1ULL << 8 * gf_format_size(counter)) - 1 : ~0ULL;
}
