/* Writes the source of phase retrieval's passes. */
#pragma once

#include "core/error.h"
#include "cuda/fused/retrieval-arguments.h"

/* For line_kernel_compile. `step` is a member of DetectorPass for `columns`, and else of
 * ObjectPass. */
char *round_pass_source(const GfRetrieveSpec *spec, Between tiles, gboolean columns,
                        const char *step);
/* Defines the constant RETRIEVAL. */
char *retrieval_spec_source(const GfRetrieveSpec *spec);
