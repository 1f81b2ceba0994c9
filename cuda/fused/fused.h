/* Propagation by kernels that keep a line's transform, its product with H and its inverse on the
 * chip. They are compiled by NVRTC for the plan's very sizes and formats. */
#pragma once

#include "core/backend.h"

G_BEGIN_DECLS

typedef struct Fused Fused;

/* For a plan of GF_OP_PROPAGATE. Leaves `*result` NULL where the kernels do not cover it. */
gboolean fused_plan(GfPlanBody *plan, Fused **result, GError **error);
gboolean fused_run(const Fused *fused, const GfJob *job, GError **error);
void fused_free(Fused *fused);

G_END_DECLS
