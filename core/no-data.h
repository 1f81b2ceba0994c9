/* The one rule for samples with no data: such a sample is NaN, or over its frames' `max_valid`. A
 * source's pixel mask is brought under that rule before an element sees the frames. */
#pragma once

#include "core/format.h"

/* Of an integer format. Frames in it mark a gap by this value. */
GF_INLINE double gf_format_largest(GfFormat format) {
  bool is_signed = format == GF_INT16 || format == GF_INT32;
  return (double)(~(GfUint64)0 >> (64 - 8 * gf_format_size(format) + is_signed));
}

GF_INLINE bool gf_can_exceed(GfFormat format, double max_valid) {
  return gf_format_is_integer(format) ? max_valid < gf_format_largest(format) : isfinite(max_valid);
}

GF_INLINE bool gf_may_lack_data(GfFormat format, double max_valid) {
  return !gf_format_is_integer(format) || gf_can_exceed(format, max_valid);
}

GF_BEGIN_KEYS
/* `max_valid` in each type that samples are compared in. One float would not do: it cannot tell
 * 2^32 - 1 from 2^32 - 2. */
typedef struct {
  double as_double;
  GfInt64 as_integer;
  float as_float;
  int unused; /* in place of padding */
} GfLimit;
GF_END_KEYS

#if GF_HAS_HOST
static inline GfLimit gf_limit(double max_valid) {
  const double beyond_samples = 0x1p40;
  float nearest = (float)max_valid;
  GfLimit limit = {max_valid,
                   (GfInt64)floor(fmin(fmax(max_valid, -beyond_samples), beyond_samples)),
                   nearest > max_valid ? nextafterf(nearest, -INFINITY) : nearest, 0};
  return limit;
}
#endif

/* Of a complex sample, the real part counts. */
GF_INLINE bool gf_exceeds(GfFormat format, GF_GLOBAL const void *data, size_t i,
                          const GfLimit *limit) {
  switch (format) {
  case GF_UINT8:
    return (float)((GF_GLOBAL const unsigned char *)data)[i] > limit->as_float;
  case GF_UINT16:
    return (float)((GF_GLOBAL const unsigned short *)data)[i] > limit->as_float;
  case GF_INT16:
    return (float)((GF_GLOBAL const short *)data)[i] > limit->as_float;
  case GF_UINT32:
    return ((GF_GLOBAL const unsigned *)data)[i] > limit->as_integer;
  case GF_INT32:
    return ((GF_GLOBAL const int *)data)[i] > limit->as_integer;
  case GF_FLOAT32:
    return ((GF_GLOBAL const float *)data)[i] > limit->as_float;
  case GF_FLOAT64:
    return ((GF_GLOBAL const double *)data)[i] > limit->as_double;
  case GF_COMPLEX64:
    return ((GF_GLOBAL const float *)data)[2 * i] > limit->as_float;
  default:
    return ((GF_GLOBAL const double *)data)[2 * i] > limit->as_double;
  }
}

/* What has been found in a task's frames. A GPU adds to these in pinned memory, if it can. */
typedef struct {
  GfUint64 gaps, filled;
} GfGapCounts;

struct GfFlatField;

/* How a run finds gaps, and where it reports them. */
typedef struct {
  GfLimit limit;
  GF_GLOBAL GfGapCounts *counts;                  /* NULL: it is not to look for any */
  GF_GLOBAL const struct GfFlatField *flat_field; /* for GF_GAPS_AFTER_FLAT_FIELD */
} GfGapWatch;
