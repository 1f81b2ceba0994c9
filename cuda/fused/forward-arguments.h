/* What the kernels of forward.cuh are given. A block's y index is its frame. */
#pragma once

#include "cuda/fused/arguments.h"

typedef struct {
  const void *in;
  GfComplex *between;
  GfComplex *out;
  const GfComplex *twiddles; /* of the pass's lines */
  const GfReal *weights;     /* see gf_fft_weight */
  EitherReal scale;
  GfGapWatch gaps;
} ForwardArguments;

/* Two real columns go as one. */
GF_INLINE GF_CONSTEXPR int forward_columns(GfShape shape) {
  return gf_format_is_complex(shape.format) ? shape.width : (shape.width + 1) / 2;
}

/* Half of a real frame's rows of frequencies give the rest. */
GF_INLINE GF_CONSTEXPR int forward_rows(GfShape shape) {
  return gf_format_is_complex(shape.format) ? shape.height : shape.height / 2 + 1;
}

/* Rows between the passes start on cache lines. */
GF_INLINE GF_CONSTEXPR int forward_pitch(GfShape shape) {
  return (forward_columns(shape) + 15) / 16 * 16;
}
