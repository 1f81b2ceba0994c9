/* One user's hold on a plan: the shared plan, and a work area of its own. */
#pragma once

#include "core/plan-cache.h"
#include "core/stream.h"

#define GF_MAX_PARAMETER_BYTES 64

typedef struct {
  GfPlan *plan;
  GfBlock *work;
  guint64 hits, misses;
  const char *path; /* of the last plan, also once that is gone */

  /* private */
  gboolean has_run;
  guint8 last_parameters[GF_MAX_PARAMETER_BYTES];
} GfTask;

/* Does nothing if the task already has this plan. */
gboolean gf_task_prepare(GfTask *task, GfDevice *device, GfOperationId id, const void *spec,
                         gsize spec_size, GError **error);
/* Waits for the task's queued work, and keeps the counts and the path. */
void gf_task_release(GfTask *task);

gboolean gf_task_run(GfTask *task, GfStream *stream, GfSpan in, GfSpan out, int frames,
                     const void *parameters, gsize parameter_bytes, GError **error);
