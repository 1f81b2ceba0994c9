/* Each pixel's statistics over the frames. The spec of both operations is a GfShape, with any
 * batch and GF_DOUBLE.
 *
 * GF_OP_MOMENTS adds frames to the moments in `out`, which start as zeros.
 * GF_OP_STATISTIC makes a float64 frame of the moments in `in`. */
#pragma once

#include "core/shape.h"

/* The moments are so many planes of doubles: see core/formulas/moments.h. */
#define GF_MOMENT_PLANES 6

typedef struct {
  double max_valid; /* larger samples are skipped, like NaN */
} GfMomentsParameters;

typedef enum {
  GF_STATISTIC_MEAN,
  GF_STATISTIC_STD,
  GF_STATISTIC_VARIANCE,
  GF_STATISTIC_MIN,
  GF_STATISTIC_MAX,
  GF_STATISTIC_SUM
} GfStatistic;

typedef struct {
  GfStatistic statistic;
} GfStatisticParameters;
