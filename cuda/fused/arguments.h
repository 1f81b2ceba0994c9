/* What every fused kernel is given. A block's y index is its frame. The host is compiled once for
 * both precisions, so it only passes a GfComplex's address on. */
#pragma once

#include "core/formulas/sample.h"
#include "core/no-data.h"
#include "core/operations/propagate.h"

/* A kernel reads its member GF_PRECISE(in). */
typedef union {
  float in_single;
  double in_double;
} EitherReal;

GF_INLINE EitherReal either_real(GfPrecision precision, double value) {
  EitherReal real = {0};
  if (precision == GF_DOUBLE)
    real.in_double = value;
  else
    real.in_single = (float)value;
  return real;
}

typedef struct {
  const void *in;
  GfComplex *between; /* the frames between passes */
  void *out;
  const GfComplex *twiddles; /* of the pass's lines */
  /* Fresnel in two passes: H along the pass's axis, at each frequency. Else H's table by columns,
   * or one for each plane. */
  const GfComplex *transfer;
  const GfComplex128 *sums; /* of each frame's field, for padding with the mean */
  EitherReal delta_beta;
  GfGapWatch gaps;

  /* For a picture: see GfLastStep. */
  const unsigned *colormap;
  float low, slope;

  /* For a stack of planes. */
  int first_row; /* a multiple of the rows in a block */
  GfComplex *spectrum;
  int planes;
} FusedArguments;

/* The columns that pass through a transform along the rows. */
GF_INLINE GF_CONSTEXPR int spectrum_width(GfPropagateSpec spec) {
  return gf_filtered_columns(spec.method, spec.padded_width);
}

GF_INLINE GF_CONSTEXPR int between_width(GfPropagateSpec spec) {
  return spec.method == GF_METHOD_FRESNEL ? spec.shape.width : spectrum_width(spec);
}

enum { CACHE_LINE_SAMPLES = 128 / sizeof(GfComplex) };

/* Rows start on cache lines, in either precision. */
GF_INLINE GF_CONSTEXPR int between_pitch(int width) {
  return (width + 15) / 16 * 16;
}

/* How frames lie between passes. */
typedef struct {
  /* In tiles, so that a block of columns writes more of each cache line. A block of rows takes
   * whole tiles. */
  int tile_width, tile_height;
  int is_cached; /* they are few enough for the L2 cache */
} Between;

GF_INLINE GF_CONSTEXPR size_t between_samples(Between between, int width, int height) {
  return (size_t)between_pitch(width) * between.tile_height *
         ((height + between.tile_height - 1) / between.tile_height);
}

/* How a stack's spectrum lies: in the order in which the threads that make planes take it. */
typedef struct {
  int width;  /* in columns */
  int group;  /* the columns that one block takes */
  int paired; /* ky and ky + height / 2 lie together, for one load */
} KeptSpectrum;

/* Where it is paired, of the first of a pair. */
GF_INLINE size_t kept_place(KeptSpectrum kept, int height, unsigned kx, unsigned ky) {
  return (size_t)(kx / kept.group) * kept.group * height +
         (size_t)(ky * kept.group + kx % kept.group) * (kept.paired ? 2 : 1);
}
