/* What the kernels of round-passes.cuh are given. */
#pragma once

#include "core/formulas/hologram.h"
#include "cuda/fused/arguments.h"

typedef struct {
  /* For each hologram: its trial or its wave, propagated along the rows alone. */
  GfComplex64 *between;
  const GfComplex64 *twiddles;       /* of the pass's lines */
  const GfComplex64 *transfers;      /* H along them, for each distance */
  const GfComplex64 *trip_transfers; /* the same, as a RoundTrip takes it */
  int is_along_rows;
  int blocks_ahead; /* a block asks for the lines of one that is so much later */
  float kept_share; /* of `between`, in the L2 cache: see keeping_policy */

  /* At the detector. */
  float *moduli;           /* in the order in which blocks of columns take them */
  const float *new_moduli; /* NULL, or padded frames that replace those */
  GfComplex64 *waves;
  int distance, points_across, points_down; /* where the waves are wanted */

  /* At the object: see GfRound. */
  const GfHologram *holograms;
  const unsigned char *support;
  const GfComplex64 *last_drafts;
  GfComplex64 *drafts;
  float absorption, momentum, prior;
} RoundArguments;

/* The margin's columns have no data, and come back as they went. So only these go to the detector,
 * from the start of a block of `lines` on. */
GF_INLINE GF_CONSTEXPR int first_measured_column(GfPropagateSpec spec, int lines) {
  return (spec.padded_width - spec.shape.width) / 2 / lines * lines;
}

GF_INLINE GF_CONSTEXPR int measured_columns(GfPropagateSpec spec, int lines) {
  int end = (spec.padded_width + spec.shape.width) / 2;
  return (end + lines - 1) / lines * lines - first_measured_column(spec, lines);
}
