/* How the two passes of a round keep their data, which the host and the kernels both work out. */
#pragma once

#include "cuda/fused/line-layout.h"

/* A thread of a block of columns loads its moduli in so many fours. */
GF_INLINE GF_CONSTEXPR int moduli_fours(LineLayout columns, int height) {
  int four_runs = 4 * columns.middle * columns.inner;
  return (height + four_runs - 1) / four_runs;
}

GF_INLINE GF_CONSTEXPR int moduli_of_a_column(LineLayout columns, int height) {
  return moduli_fours(columns, height) * 4 * columns.middle * columns.inner;
}

/* A block of rows may stage their last drafts in shared memory, with a row above and one below.
 * This pitch spreads the rows over the banks. */
GF_INLINE GF_CONSTEXPR int staged_pitch(LineLayout rows) {
  return (line_length(rows) + 15) / 16 * 16 + (rows.lines < 8 ? 16 / rows.lines : 2);
}

GF_INLINE GF_CONSTEXPR int staged_shared_bytes(LineLayout rows) {
  int staged = (rows.lines + 2) * staged_pitch(rows) * line_sample_bytes(rows);
  return staged > line_shared_bytes(rows) ? staged : line_shared_bytes(rows);
}
