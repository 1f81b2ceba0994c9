/* Loading samples that may have no data, and filling the gaps that they leave. */
#pragma once

#include "core/formulas/sample.h"
#include "core/no-data.h"
#include "core/operations/flat-field.h"

GF_INLINE GfComplex gf_no_data(void) {
  const union {
    unsigned bits;
    float value;
  } quiet_nan = {0x7fc00000U}; /* NVRTC has no NAN */
  return gf_complex(quiet_nan.value, quiet_nan.value);
}

/* gf_load, but with both parts NaN where the sample has no data. */
GF_INLINE GfComplex gf_load_data(GfFormat format, GF_GLOBAL const void *data, size_t i,
                                 const GfLimit *limit) {
  GfComplex z = gf_load(format, data, i), none = gf_no_data();
  bool lacks_data = gf_exceeds(format, data, i, limit) || isnan(z.re) || isnan(z.im);
  return gf_complex(lacks_data ? none.re : z.re, lacks_data ? none.im : z.im);
}

/* Of a sample from gf_load_data. An infinity would spoil a transform just as NaN does. */
GF_INLINE bool gf_is_gap(GfComplex z) {
  return z.re * 0 + z.im * 0 != 0;
}

/* gf_load_data of a frame's pixel, through `flat_field` unless that is NULL. */
GF_INLINE GfComplex gf_load_corrected(GfFormat format, GF_GLOBAL const void *frame, size_t pixel,
                                      const GfLimit *limit,
                                      GF_GLOBAL const GfFlatField *flat_field) {
  GfComplex z = gf_load_data(format, frame, pixel, limit);
  return flat_field ? gf_complex(gf_flat_fielded(flat_field[pixel], (float)z.re), z.im) : z;
}

/* A part of a mean. */
typedef struct {
  double re, im, count;
} GfDataSum;

GF_INLINE GfDataSum gf_data_sum_join(GfDataSum a, GfDataSum b) {
  GfDataSum both = {a.re + b.re, a.im + b.im, a.count + b.count};
  return both;
}

GF_INLINE GfDataSum gf_data_sum_add(GfDataSum so_far, GfComplex z, bool counts) {
  GfDataSum one = {counts ? z.re : 0.0, counts ? z.im : 0.0, counts ? 1.0 : 0.0};
  return gf_data_sum_join(so_far, one);
}

#ifdef __CUDACC__
/* The first lane gets the result. */
static __device__ __forceinline__ GfDataSum gf_data_sum_over_warp(GfDataSum own) {
  for (int distance = 16; distance > 0; distance /= 2)
    own = gf_data_sum_join(own, {__shfl_down_sync(~0U, own.re, distance),
                                 __shfl_down_sync(~0U, own.im, distance),
                                 __shfl_down_sync(~0U, own.count, distance)});
  return own;
}
#endif

/* NaN, of no samples. */
GF_INLINE GfComplex gf_data_mean(GfDataSum sum) {
  return gf_complex((GfReal)(sum.re / sum.count), (GfReal)(sum.im / sum.count));
}

/* The mean of those of the eight samples round a gap that are no gaps themselves. Where the format
 * is a constant, a GPU has a row's loads in flight together. */
GF_INLINE GfComplex gf_mean_round_corrected_gap(const GfShape *shape, GF_GLOBAL const void *frame,
                                                unsigned pixel, const GfLimit *limit,
                                                GF_GLOBAL const GfFlatField *flat_field) {
  int x = (int)(pixel % shape->width), y = (int)(pixel / shape->width);
  GfDataSum near = {0, 0, 0};
  for (int row = y - 1; row <= y + 1; row++)
    for (int step = -1; step <= 1; step++) {
      int column = x + step;
      bool exists = (row >= 0) & (row < shape->height) & (column >= 0) & (column < shape->width);
      size_t place = exists ? (size_t)row * shape->width + column : pixel;
      GfComplex z = gf_load_corrected(shape->format, frame, place, limit, flat_field);
      near = gf_data_sum_add(near, z, exists & !gf_is_gap(z));
    }
  return gf_data_mean(near);
}

GF_INLINE GfComplex gf_mean_round_gap(const GfShape *shape, GF_GLOBAL const void *frame,
                                      unsigned pixel, const GfLimit *limit) {
  return gf_mean_round_corrected_gap(shape, frame, pixel, limit, 0);
}
