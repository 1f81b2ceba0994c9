/* What the host and the kernel of relay.cuh agree on. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operations/propagate.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/line-layout.h"

typedef struct {
  LineLayout columns, rows; /* with one count of threads */
  /* Of a real frame's spectrum only the left half is kept. Half of a block's lines are then those
   * columns, and the others their mirror images, which share their loads. */
  int mirrors;
  /* 2 where a plane is made in two parts, its even rows and its odd ones, for the cache to hold. */
  int parts;
  int spills; /* the cache cannot hold the spectrum as well */
  int slots;  /* for parts between their passes */
} RelayShape;

/* Of the blocks that have written a slot, and of those that have read it. */
typedef struct {
  unsigned written, read;
} SlotCounts;

typedef struct {
  const GfComplex64 *spectrum;
  const GfComplex64 *tables; /* of H, by columns: one for each plane */
  const GfComplex64 *twiddles;
  GfComplex64 *slots;
  SlotCounts *counts; /* zero between launches */
  void *out;
  int parts; /* of all planes */
  int lag;   /* in blocks of rows */
} RelayArguments;

GF_INLINE GF_CONSTEXPR KeptSpectrum relay_spectrum(GfPropagateSpec spec, RelayShape shape) {
  KeptSpectrum kept = {shape.mirrors ? spec.padded_width / 2 + 1 : spec.padded_width,
                       shape.columns.lines / (shape.mirrors ? 2 : 1),
                       shape.parts == 2 || (shape.columns.inner % 2 == 0)};
  return kept;
}

GF_INLINE GF_CONSTEXPR int relay_column_blocks(GfPropagateSpec spec, RelayShape shape) {
  KeptSpectrum kept = relay_spectrum(spec, shape);
  return (kept.width + kept.group - 1) / kept.group;
}

GF_INLINE GF_CONSTEXPR int relay_row_blocks(GfPropagateSpec spec, RelayShape shape) {
  return line_blocks(shape.rows, spec.shape.height / shape.parts);
}

/* A slot holds bands of so many rows, each column by column: a warp's samples lie together in both
 * passes. */
GF_INLINE GF_CONSTEXPR int relay_band(RelayShape shape) {
  return shape.columns.lines <= 8 ? 4 : 2;
}

GF_INLINE GF_CONSTEXPR int relay_slot_pitch(GfPropagateSpec spec, RelayShape shape) {
  return between_pitch(relay_column_blocks(spec, shape) * shape.columns.lines);
}

GF_INLINE GF_CONSTEXPR size_t relay_slot_samples(GfPropagateSpec spec, RelayShape shape) {
  return (size_t)relay_slot_pitch(spec, shape) * relay_row_blocks(spec, shape) * shape.rows.lines;
}
