/* Chooses how blocks take the lines in the two passes that every round repeats. */
#pragma once

#include "cuda/fused/retrieval-schedule.h"

typedef struct {
  RetrievalSchedule seldom; /* of the passes that send the first trials and make waves */
  LineLayout rows, columns; /* whose lengths are the same as those */
  int row_shared_bytes;     /* or 0, for those of the layout */
  gboolean stages_drafts;
  Between tiles;
} RoundSchedule;

/* As retrieval_schedule. */
gboolean round_schedule(const GfRetrieveSpec *spec, int shared_bytes, RoundSchedule *schedule);
