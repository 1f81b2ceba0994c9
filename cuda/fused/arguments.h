/* What every fused kernel is given. A block's y index is its frame. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operations/propagate.h"

typedef struct {
  const void *in;
  GfComplex64 *between; /* the frames between passes */
  void *out;
  const GfComplex64 *twiddles; /* of the pass's lines */
  /* Fresnel: H along the pass's axis, at each frequency. Else H at [folded kx][folded ky]. */
  const GfComplex64 *transfer;
  const GfComplex128 *sums; /* of each frame's field, for padding with the mean */
} FusedArguments;

GF_INLINE GF_CONSTEXPR int between_width(GfPropagateSpec spec) {
  return spec.method == GF_METHOD_FRESNEL ? spec.shape.width : spec.padded_width;
}

/* Rows start on cache lines. */
GF_INLINE GF_CONSTEXPR int between_pitch(GfPropagateSpec spec) {
  return (between_width(spec) + 15) / 16 * 16;
}
