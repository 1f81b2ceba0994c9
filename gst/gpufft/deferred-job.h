/* Deferred frames that are one run of an operation: see deferred.h and joining.h. */
#pragma once

#include "core/composites/task.h"
#include "core/operations/drawing.h"
#include "gst/gpufft/deferred.h"

#include <gst/gst.h>

/* Runs the jobs that one element has deferred on one device, where they are asked for after all.
 * It has a stream and plans of its own, since that happens on any thread and at any time. */
typedef struct GfStandIn GfStandIn;

GfStandIn *gf_stand_in_new(GfDevice *device);
void gf_stand_in_unref(GfStandIn *self);
GfDevice *gf_stand_in_device(const GfStandIn *self);
/* Tells whether it has run a job since the last call. */
gboolean gf_stand_in_was_needed(GfStandIn *self);

/* What to run. `to_fill` is as for gf_task_prepare_filling. */
typedef struct {
  const GfOperation *operation;
  const void *spec;
  const GfFrameInfo *to_fill;
  GfJob job; /* with no `out`. With no `in`, that is all of `input` */
  gsize parameter_bytes, output_bytes;
} GfOrder;

typedef struct {
  GfDeferred parent;
  GfStandIn *stand_in;
  GfOrder order;    /* with copies of all that it points to, and references to its blocks */
  GstBuffer *input; /* or NULL. Holding it keeps others from writing the job's `in` */
  /* The result of the same job and `last_step`, where that has been made instead. */
  GfBlock *finished;
  GfLastStep last_step;
} GfDeferredJob;

extern const GfDeferredKind gf_deferred_job_kind;

/* The caller keeps all that it passes. */
GfDeferredJob *gf_deferred_job_new(GfStandIn *stand_in, const GfOrder *order, GstBuffer *input);

static inline void gf_deferred_job_unref(GfDeferredJob *self) {
  gf_deferred_unref(&self->parent);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfDeferredJob, gf_deferred_job_unref)
