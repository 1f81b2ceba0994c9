/* The kernels of gf_op_fill. */
#pragma once

#include "core/formulas/gaps.h"
#include "core/kernel.h"
#include "core/operations/fill.h"

/* What the first pass has found in a frame. A wide gap has no valid neighbour. */
typedef struct {
  GfDataSum valid;
  double wide_gaps;
} GfFrameGaps;

typedef struct {
  GF_ARRAY(const char, in);
  GF_ARRAY(void, out);
  GF_ARRAY(GfFrameGaps, found);
  GF_ARRAY(GfGapCounts, counts);
  GfGrid grid; /* to the sums, a frame is one row */
  GfShape shape;
  GfLimit limit;
} GfFill;

enum { GF_FILL_TERMS = 4, GF_ROWS_TO_MEND = 32 };
#define GF_OFTEN_FILLED                                                                            \
  (GF_FOR(GF_UINT16) | GF_FOR(GF_UINT32) | GF_FOR(GF_REAL_FORMAT) | GF_FOR(GF_COMPLEX_FORMAT))

GF_INLINE GfFormat gf_filled_as(GfFormat format) {
  return gf_format_is_complex(format) ? GF_COMPLEX_FORMAT : GF_REAL_FORMAT;
}

/* Only tells whether there are any, in `counts`. */

GF_INLINE GfComplex count_gaps_read(const GfFill *k, GfAt at) {
  return gf_load_data(at.format, k->in, gf_item(&k->grid, at), &k->limit);
}

GF_INLINE void count_gaps_add(const GfFill *k, GfAt at, GfComplex z, double *sums) {
  sums[0] += gf_is_gap(z) ? 1.0 : 0.0;
}

GF_INLINE void count_gaps_total(const GfFill *k, int frame, const double *sums) {
  gf_atomic_add(&k->counts->gaps, (GfUint64)sums[0]);
}

GF_SUM(count_gaps, GfFill, 1, GF_OFTEN_FILLED)

/* Copies the frames, fills the gaps that have a valid neighbour, and reports them all. */

GF_INLINE GfComplex gf_neighbors_as(GfFormat format, const GfFill *k, int pixel, int frame) {
  GfShape shape = k->shape;
  shape.format = format;
  return gf_mean_round_gap(&shape, k->in + frame * gf_shape_frame_bytes(&shape), pixel, &k->limit);
}

/* A whole warp waits for this, so the usual formats have loads of their own. */
GF_RARE GfComplex gf_fill_from_neighbors(const GfFill *k, int pixel, int frame) {
  if (k->shape.format == GF_UINT16)
    return gf_neighbors_as(GF_UINT16, k, pixel, frame);
  if (k->shape.format == GF_FLOAT32)
    return gf_neighbors_as(GF_FLOAT32, k, pixel, frame);
  return gf_neighbors_as(k->shape.format, k, pixel, frame);
}

GF_INLINE GfComplex fill_narrow_gaps_read(const GfFill *k, GfAt at) {
  return count_gaps_read(k, at);
}

GF_INLINE void fill_narrow_gaps_add(const GfFill *k, GfAt at, GfComplex z, double *sums) {
  if (gf_is_gap(z)) {
    z = gf_fill_from_neighbors(k, at.x, at.frame);
    sums[3] += gf_is_gap(z) ? 1.0 : 0.0;
  } else {
    sums[0] += z.re;
    sums[1] += z.im;
    sums[2] += 1;
  }
  gf_store(gf_filled_as(at.format), k->out, gf_item(&k->grid, at), z);
}

GF_INLINE void fill_narrow_gaps_total(const GfFill *k, int frame, const double *sums) {
  GfFrameGaps found = {{sums[0], sums[1], sums[2]}, sums[3]};
  k->found[frame] = found;
  GfUint64 gaps = gf_shape_pixels(&k->shape) - (GfUint64)found.valid.count;
  if (gaps > 0) {
    gf_atomic_add(&k->counts->gaps, gaps);
    gf_atomic_add(&k->counts->filled, found.valid.count > 0 ? gaps : 0);
  }
}

GF_SUM(fill_narrow_gaps, GfFill, GF_FILL_TERMS, GF_OFTEN_FILLED)

/* An item is GF_ROWS_TO_MEND of a column, so that a frame with no wide gap is soon done. */
GF_INLINE void fill_wide_gaps(const GfFill *k, GfAt at) {
  GfFrameGaps found = k->found[at.frame];
  if (found.wide_gaps == 0)
    return;
  GfFormat filled = gf_filled_as(at.format);
  GfComplex mean = gf_data_mean(found.valid);
  int top = at.y * GF_ROWS_TO_MEND;
  for (int y = top; y < top + GF_ROWS_TO_MEND && y < k->shape.height; y++) {
    size_t index = ((size_t)at.frame * k->shape.height + y) * k->shape.width + at.x;
    if (gf_is_gap(gf_load(filled, k->out, index)))
      gf_store(filled, k->out, index, mean);
  }
}

GF_EACH(fill_wide_gaps, GfFill, GF_FOR_ANY)
