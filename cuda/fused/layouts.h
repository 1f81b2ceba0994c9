/* Chooses the radices for a line's transform, and the shape of a pass's blocks. */
#pragma once

#include "core/error.h"
#include "cuda/fused/line-layout.h"

G_BEGIN_DECLS

/* Sets the radices for lines of `n` samples, in the precision that `best` has; FALSE where there
 * are none. A line that is only filtered `may_lengthen`: that is a circular convolution, which a
 * transform of any length from 2 n - 1 up computes exactly. */
gboolean line_choose_length(int n, gboolean may_lengthen, LineLayout *best);
/* Where the length has them. They take a stage more, and give a lone frame more threads. */
void line_prefer_small_radices(LineLayout *layout);
int line_largest_radix(LineLayout layout);

/* These fill in the rest, and tell whether a block fits in `shared_bytes` of shared memory. Columns
 * are `paired` for filter_real_pairs. */
gboolean line_shape_rows(LineLayout *layout, int shared_bytes);
gboolean line_shape_rows_by(LineLayout *layout, int lines, int shared_bytes);
/* For the `lines` that it has. `registers` is about what a thread should have: it gives up an
 * eighth of them where that lets another block fit. Too many `threads` for that take turns. */
gboolean line_shape_for(LineLayout *layout, int threads, int registers, int shared_bytes);
/* Each thread takes a stage in so many `turns`, and has about so many `registers`. */
gboolean line_shape_by(LineLayout *layout, int lines, int turns, int registers, int shared_bytes);
gboolean line_shape_columns(LineLayout *layout, gboolean paired, int shared_bytes);
/* For lines that each take two columns of real samples. */
gboolean line_shape_column_pairs(LineLayout *layout, gsize sample_bytes, int shared_bytes);
/* For inverse transforms in one kernel, whose blocks take either. It may reorder the radices. */
gboolean line_shape_relay(LineLayout *column, LineLayout *row, int shared_bytes);

G_END_DECLS
