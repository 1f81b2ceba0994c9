/* Writes the source of phase retrieval's passes. */
#pragma once

#include "core/error.h"
#include "cuda/fused/round-schedule.h"

/* For line_kernel_compile. */
char *round_pass_source(const GfRetrieveSpec *spec, const RoundSchedule *schedule,
                        RoundKernel kernel);
/* Defines the constant RETRIEVAL. */
char *retrieval_spec_source(const GfRetrieveSpec *spec);
