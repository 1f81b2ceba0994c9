/* Chooses how blocks take the lines in the passes of phase retrieval's rounds. */
#pragma once

#include "cuda/fused/line-layout.h"
#include "cuda/fused/retrieval-source.h"

typedef struct {
  LineLayout rows, columns; /* of the two that every round repeats */
  /* Of those that send the first trials and make waves. The lengths are the same. */
  LineLayout seldom_rows, seldom_columns;
  int row_shared_bytes; /* or 0, for those of the layout */
  gboolean stages_drafts;
  Between tiles;
} RoundSchedule;

/* FALSE where the kernels do not cover the frames. `shared_bytes` is the most that a block can
 * have. */
gboolean round_schedule(const GfRetrieveSpec *spec, int shared_bytes, RoundSchedule *schedule);
