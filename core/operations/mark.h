/* GF_OP_MARK: marks some pixels of the frames in `out` as having no data, in place. `in` lists
 * them, as `unsigned`. The spec is a GfShape, with any batch and GF_DOUBLE. */
#pragma once

#include "core/formulas/sample.h"
#include "core/no-data.h"
#include "core/shape.h"

typedef struct {
  int pixels; /* in the list */
} GfMarkParameters;

GF_INLINE void gf_mark(const GfShape *shape, void *frames, size_t frame, unsigned pixel) {
  GfReal mark = gf_format_is_integer(shape->format) ? gf_format_largest(shape->format) : NAN;
  gf_store(shape->format, frames, frame * gf_shape_pixels(shape) + pixel, gf_complex(mark, mark));
}
