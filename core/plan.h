/* Making one plan: the choice among the candidates. Plans are shared through core/plan-cache.h.
 *
 * GST_GPUFFT_PLAIN forces tuned candidates off: `all`, or names such as `fused,tiled`. */
#pragma once

#include "core/operation.h"

G_BEGIN_DECLS

gsize gf_spec_size(const GfOperation *operation, const void *spec);
gboolean gf_plan_matches(const GfPlan *plan, const GfOperation *operation, const void *spec);
/* Whether some spec of the operation could be planned there. */
gboolean gf_device_has_operation(const GfDevice *device, const GfOperation *operation);
/* Whether its back end has a way of its own, beside any plain one. */
gboolean gf_device_has_candidate(const GfDevice *device, const GfOperation *operation);

/* A plan that has only its key, of which it keeps a copy. */
GfPlan *gf_plan_new(GfDevice *device, const GfOperation *operation, const void *spec);
/* Tries the back end's candidates in order, and then the plain way. It leaves the plan's key as it
 * is, which other threads may be comparing. */
gboolean gf_plan_build(GfPlan *plan, GDestroyNotify drop_child, GError **error);
void gf_plan_free(GfPlan *plan, GDestroyNotify drop_child);

/* What a plan takes on one device: its tables, and the work area for running it. A plan that has
 * been built has a share on its own device, and on each other that it is split over. */
typedef struct {
  GfDevice *device; /* never a twin */
  gsize bytes;
} GfShare;

static inline const GfShare *gf_plan_share(const GfPlan *plan, guint index) {
  return &g_array_index(plan->shares, GfShare, index);
}

/* For the `plan` of a split operation. */
void gf_plan_add_bytes(GfPlan *plan, GfDevice *device, gsize bytes);
gsize gf_plan_bytes_on(const GfPlan *plan, const GfDevice *device);

/* A short text that stands for the operation and the spec, for as long as the process lasts. */
char *gf_plan_key(const GfPlan *plan);
/* The indices of its devices, such as "0,1". */
char *gf_plan_devices(const GfPlan *plan);
/* Appends a line without its end, such as "fft of 1 x 64x64 uint16, on cufft: 512 bytes". They are
 * the bytes on `device`. */
void gf_plan_describe(const GfPlan *plan, const GfDevice *device, GString *text);
/* Logs the plan as a tree, with the candidates that were passed over. */
void gf_plan_log(const GfPlan *plan, const char *origin);

G_END_DECLS
