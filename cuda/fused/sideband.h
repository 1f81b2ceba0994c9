/* GF_OP_SIDEBAND by the kernels of sideband-passes.cuh. */
#pragma once

#include "core/backend.h"

G_BEGIN_DECLS

typedef struct FusedSideband FusedSideband;

/* Leaves `*result` NULL where the kernels do not cover the frames. Free it also on failure. */
gboolean fused_sideband_plan(GfPlanBody *plan, FusedSideband **result, GError **error);
/* Outputs the fields; but of cropped ones only the spectra, scaled for the inverse transform. */
gboolean fused_sideband_run(const FusedSideband *fused, const GfJob *job, GError **error);
void fused_sideband_free(FusedSideband *fused);

G_END_DECLS
