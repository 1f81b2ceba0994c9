/* How a block of threads transforms lines of one length. The host chooses it; to the kernels, which
 * are compiled for it, it is a constant. */
#pragma once

#include "core/format.h"

typedef struct {
  /* The radices of the three stages, whose product is the length. `middle` may be 1. */
  int outer, middle, inner;
  int lines;   /* in a block */
  int threads; /* in a block */
  int blocks;  /* that should fit on a multiprocessor, which caps the registers */
  int twiddle_step;
  GfPrecision precision;
} LineLayout;

GF_INLINE GF_CONSTEXPR int line_sample_bytes(LineLayout layout) {
  return (int)gf_format_size(layout.precision == GF_DOUBLE ? GF_COMPLEX128 : GF_COMPLEX64);
}

GF_INLINE GF_CONSTEXPR int line_length(LineLayout layout) {
  return layout.outer * layout.middle * layout.inner;
}

GF_INLINE GF_CONSTEXPR int line_blocks(LineLayout layout, int lines) {
  return (lines + layout.lines - 1) / layout.lines;
}

/* In shared memory a line is `outer` runs of samples. An odd pitch spreads them over the banks. */
GF_INLINE GF_CONSTEXPR int line_run_pitch(LineLayout layout) {
  return layout.middle * layout.inner | 1;
}

/* There is room for the gap between the halves of interleaved lines. */
GF_INLINE GF_CONSTEXPR int line_shared_bytes(LineLayout layout) {
  int gap = layout.precision == GF_DOUBLE ? 7 : 15;
  return (layout.lines * layout.outer * line_run_pitch(layout) + gap) * line_sample_bytes(layout);
}

/* The most that it is where lines are spaced out for bands. */
GF_INLINE GF_CONSTEXPR int line_banded_shared_bytes(LineLayout layout) {
  return line_shared_bytes(layout) + layout.lines * 15 * line_sample_bytes(layout);
}

/* The table of twiddles has the outer stage's, [outer][middle * inner], and then the middle
 * stage's, [middle][inner]. Entry [k][j] of a stage over n samples is exp(-2 pi i j k / n). */
GF_INLINE GF_CONSTEXPR int line_twiddle_count(LineLayout layout) {
  return line_length(layout) + layout.middle * layout.inner;
}
