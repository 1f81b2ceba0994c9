/* What the kernels of real-forward.cuh are given. A block's y index is its frame. */
#pragma once

#include "core/formulas/sample.h"

typedef struct {
  const void *in;
  GfComplex64 *between; /* a column for each pair of the frames' */
  GfComplex64 *out;
  const GfComplex64 *twiddles; /* of the pass's lines */
  const float *weights;        /* see gf_fft_weight */
  float scale;
} RealForwardArguments;

/* Rows between the passes start on cache lines. */
GF_INLINE GF_CONSTEXPR int real_forward_pitch(int width) {
  return (width + 31) / 32 * 16;
}
