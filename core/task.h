/* One user's hold on a plan: the shared plan, and work areas of its own. */
#pragma once

#include "core/plan-cache.h"
#include "core/stream.h"

#define GF_MAX_PARAMETER_BYTES 72

typedef struct {
  GfBlock *work;
  gboolean has_run;
  guint8 last_parameters[GF_MAX_PARAMETER_BYTES];
} GfLane;

typedef struct {
  GfPlan *plan;
  guint64 hits, misses;
  const char *path; /* of the last plan, also once that is gone */

  /* Where the plan `overlaps`, runs take turns between the caller's stream and a second one. */
  GfLane lanes[2];
  GfStream *second_stream;
  int turn;
} GfTask;

/* Does nothing if the task already has this plan. */
gboolean gf_task_prepare(GfTask *task, GfDevice *device, GfOperationId id, const void *spec,
                         gsize spec_size, GError **error);
/* Waits for the task's queued work, and keeps the counts and the path. */
void gf_task_release(GfTask *task);

gboolean gf_task_run(GfTask *task, GfStream *stream, GfSpan in, GfSpan out, int frames,
                     const void *parameters, gsize parameter_bytes, GError **error);
/* Waits for all the work on `stream`, and for the task's. */
gboolean gf_task_finish(GfTask *task, GfStream *stream, GError **error);
