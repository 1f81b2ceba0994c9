/* Chooses how blocks take the lines of phase retrieval's passes, and writes those passes' source.
 */
#pragma once

#include "core/error.h"
#include "cuda/fused/line-layout.h"
#include "cuda/fused/retrieval-arguments.h"

typedef struct {
  LineLayout rows, columns;
  Between tiles; /* of the rounds */
} RetrievalSchedule;

/* FALSE where the kernels do not cover the frames. `shared_bytes` is the most that a block can
 * have. */
gboolean retrieval_schedule(const GfRetrieveSpec *spec, int shared_bytes,
                            RetrievalSchedule *schedule);

/* For line_kernel_compile. `step` is a member of DetectorPass for `columns`, and else of
 * ObjectPass. */
char *round_pass_source(const GfRetrieveSpec *spec, Between tiles, gboolean columns,
                        const char *step);
/* Defines the constant RETRIEVAL. */
char *retrieval_spec_source(const GfRetrieveSpec *spec);
