/* gpufresnel's tasks, one for each padded size. All are planned before the first frame, so that no
 * change of distance waits for a plan. The one in use is the element's own `task`. */
#pragma once

#include "gst/gpufft/joining.h"
#include "plugins/gpufft/fresnel/planes.h"

/* Start it as {0}. */
typedef struct {
  GList *reserves;                 /* for each device, the tasks that are not in use */
  GfTaskCounts past_counts;        /* of those that are released */
  int padded_width, padded_height; /* of the last that was chosen */
} FresnelTasks;

/* Plans on the device in use. `camera` and `out` are as fresnel_describe gives them. */
gboolean fresnel_tasks_prepare(FresnelTasks *self, GfElement *element, const PaddedSizes *sizes,
                               const GfOptics *camera, const GfFrameInfo *out, GError **error);
/* Puts the task in use that has the narrowest size for all the planes, and returns its spec. */
const GfPropagateSpec *fresnel_tasks_choose(FresnelTasks *self, GfElement *element,
                                            const PaddedSizes *sizes,
                                            const GfPlanesParameters *planes);
/* For a job of that task. */
const void *fresnel_parameters(const GfPlanesParameters *planes);
/* gf_element_run_to_last_step or gf_element_leave_to_band with that task, for a `job` that has only
 * its parameters and extras. */
gboolean fresnel_tasks_run_joined(FresnelTasks *self, GfElement *element,
                                  const GfPropagateSpec *spec, GfInput *input, GfJob job,
                                  GstBuffer **buffer, GError **error);
void fresnel_tasks_release(FresnelTasks *self);
/* Of all but the element's own. */
GfTaskCounts fresnel_tasks_counts(const FresnelTasks *self);
