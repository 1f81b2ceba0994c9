/* Chooses how blocks take the lines in the passes of phase retrieval's rounds. */
#pragma once

#include "core/error.h"
#include "cuda/fused/line-layout.h"
#include "cuda/fused/retrieval-arguments.h"

/* Every round repeats the last two. */
typedef enum { SEND_FIRST_TRIALS, MAKE_WAVES, CONSTRAIN, IMPOSE_MODULI, ROUND_KERNELS } RoundKernel;

typedef struct {
  LineLayout layouts[ROUND_KERNELS];
  gboolean stages_drafts;
  gboolean shares_kernel; /* that of CONSTRAIN also imposes the moduli */
  Between tiles;
} RoundSchedule;

/* FALSE where the kernels do not cover the frames. `shared_bytes` is the most that a block can
 * have. */
gboolean round_schedule(const GfRetrieveSpec *spec, int shared_bytes, RoundSchedule *schedule);
