/* What the kernels of method=ctf are given, and how their work area lies. */
#pragma once

#include "core/formulas/hologram.h"
#include "cuda/fused/arguments.h"

enum {
  CTF_WARP = 32,
  CTF_STRIP_WIDTH = 4,
  CTF_GROUPS_A_REDO = 4, /* a block that redoes rows takes those of so many blocks */
  CTF_SURVEY_THREADS = 256,
  CTF_MOST_FITTERS = 16 /* blocks that share the fit of one beam */
};

/* What one warp has seen of a hologram. */
typedef struct __attribute__((aligned(16))) {
  float sum;
  int count, bright; /* of the samples with data */
  int has_wide_gap;
} CtfFinding;

/* Where the blocks that fit a beam meet. */
typedef struct {
  GfUint64 arrivals; /* over all steps and runs */
  double sums[2][CTF_MOST_FITTERS][GF_SURFACE_SUMS];
} CtfMeeting;

typedef struct {
  const void *in;
  GfComplex64 *between; /* see ctf_between_samples */
  void *out;
  const GfComplex64 *twiddles; /* of the pass's lines */
  const float *filters;        /* for each distance, as [kx][ky] with both folded */
  const GfFlatField *flat_field;
  GfRetrieveReport *report;

  /* For each hologram. */
  GfHologram *holograms;
  CtfMeeting *meetings;
  CtfFinding *findings;
  int findings_each;

  GfNormalize normalize;
  int only_surveys; /* no row can be transformed before its hologram is known */
  int beam_steps;
  float scale, absorption;
  GfLimit limit;
} CtfArguments;

/* Two real rows go as one line. */
GF_INLINE GF_CONSTEXPR int ctf_row_pairs(GfPropagateSpec spec) {
  return (spec.shape.height + 1) / 2;
}

GF_INLINE GF_CONSTEXPR int ctf_columns(GfPropagateSpec spec) {
  return spec.padded_width / 2 + 1;
}

/* A hologram has half of a spectrum for each of its own rows. They lie in strips of columns, within
 * which the two rows of a pair lie side by side. A strip starts on a cache line. */
GF_INLINE GF_CONSTEXPR int ctf_strip_samples(GfPropagateSpec spec) {
  return between_pitch(2 * ctf_row_pairs(spec) * CTF_STRIP_WIDTH);
}

GF_INLINE GF_CONSTEXPR size_t ctf_between_samples(GfPropagateSpec spec) {
  return (size_t)between_pitch(ctf_columns(spec)) / CTF_STRIP_WIDTH * ctf_strip_samples(spec);
}
