/* The forward transform of real frames along both axes, in two passes of our own: the conversion
 * and the window ride on the first load, and the scale and the layout on the last store. */
#pragma once

#include "core/backend.h"

G_BEGIN_DECLS

typedef struct RealForward RealForward;

/* For a GfFftSpec. Leaves `result` NULL where these passes do not cover it. */
gboolean real_forward_plan(GfPlanBody *plan, RealForward **result, GError **error);
/* `weights` is the table of gf_fft_weight on the device, if the spec has a window. */
gboolean real_forward_run(const RealForward *passes, const void *weights, const GfJob *job,
                          GError **error);
void real_forward_free(RealForward *passes);

G_END_DECLS
