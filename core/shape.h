/* The start of every operation's spec. A spec is its plan's key and is compared byte by byte, so
 * it holds all that the plan depends on and has no padding. */
#pragma once

#include "core/format.h"

/* What marks a gap in a transform's input, for a plan that can fill gaps as it loads. */
typedef enum {
  GF_GAPS_NONE,
  GF_GAPS_NOT_FINITE,
  GF_GAPS_OVER_LIMIT_TOO,
  /* The frames are raw, and its loads do gf_op_flat_field first: then either of those. */
  GF_GAPS_AFTER_FLAT_FIELD
} GfGaps;

GF_BEGIN_KEYS
typedef struct {
  GfFormat format; /* of the input */
  int width, height;
  int batch; /* the most frames in one run */
  GfPrecision precision;
  GfGaps gaps;
} GfShape;

typedef struct {
  int x, y, width, height;
} GfRegion;
GF_END_KEYS

GF_INLINE size_t gf_shape_pixels(const GfShape *shape) {
  return (size_t)shape->width * shape->height;
}

GF_INLINE size_t gf_shape_frame_bytes(const GfShape *shape) {
  return gf_shape_pixels(shape) * gf_format_size(shape->format);
}

GF_INLINE size_t gf_divide_up(size_t count, size_t step) {
  return (count + step - 1) / step;
}

GF_INLINE size_t gf_round_up(size_t count, size_t step) {
  return gf_divide_up(count, step) * step;
}

/* Splits the batch into equal chunks of about `chunk_bytes`; fewer frames than there are chunks
 * are left over. */
GF_INLINE int gf_chunk_frames(const GfShape *shape, size_t frame_bytes, size_t chunk_bytes) {
  size_t most = chunk_bytes / frame_bytes;
  most = most < 1 ? 1 : most > 32768 ? 32768 : most;
  return (int)(shape->batch / gf_divide_up(shape->batch, most));
}
