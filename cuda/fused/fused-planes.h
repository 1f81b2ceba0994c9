/* A stack of planes by the kernels of plane-passes.cuh. */
#pragma once

#include "core/backend.h"

G_BEGIN_DECLS

typedef struct FusedPlanes FusedPlanes;

/* For a plan of GF_OP_PLANES. Leaves `*result` NULL where the kernels do not cover it, and else may
 * lower `group`, the most planes that one call makes. */
gboolean fused_planes_plan(GfPlanBody *plan, int *group, FusedPlanes **result, GError **error);
/* Keeps the frame's spectrum in the job's work area. `sum` is for padding with the mean. */
gboolean fused_planes_forward(const FusedPlanes *fused, const GfJob *job, const void *frame,
                              const void *sum, GError **error);
/* A plane for each of `count` tables by columns. What lies outside `wanted` may be left unwritten.
 */
gboolean fused_planes_back(const FusedPlanes *fused, const GfJob *job, const void *tables,
                           gboolean follows_tables, int count, GfRegion wanted, void *out,
                           GError **error);
void fused_planes_free(FusedPlanes *fused);

G_END_DECLS
