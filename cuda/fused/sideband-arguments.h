/* What the kernels of sideband-passes.cuh are given. A block's y index is its frame. */
#pragma once

#include "core/formulas/sideband.h"
#include "core/no-data.h"

typedef struct {
  const void *in;
  GfComplex *band; /* the disc's columns, between the passes */
  GfComplex *out;
  const GfComplex *twiddles; /* of the pass's lines */
  /* exp(-2 pi i k / height), with the scale of both transforms and of gf_separate_rows. */
  const GfComplex *row_factors;
  const GfComplex *reference;
  GfSidebandParameters parameters;
  int columns; /* of the disc */
  GfGapWatch gaps;
} SidebandArguments;

/* There is room for any disc, so that a new radius needs no new plan. Rows start on cache lines. */
GF_INLINE GF_CONSTEXPR int band_pitch(GfSidebandSpec spec) {
  return (spec.field_width + 15) / 16 * 16;
}
