/* One user's hold on a plan: the shared plan, and work areas of its own. Where the plan
 * `overlaps`, runs take turns between the caller's stream and a second one. */
#pragma once

#include "core/plan-cache.h"
#include "core/stream.h"

#define GF_MAX_PARAMETER_BYTES 72

typedef struct {
  GfBlock *work;
  gboolean has_run;
  guint8 last_parameters[GF_MAX_PARAMETER_BYTES];
} GfLane;

/* Start it as {0}. */
typedef struct {
  GfPlan *plan;
  GfLane each[2];
  GfStream *second_stream;
  int turn;
} GfLanes;

gboolean gf_lanes_open(GfLanes *lanes, GfDevice *device, GfOperationId id, const void *spec,
                       gsize spec_size, GfPlanOrigin *origin, GError **error);
/* Waits for the queued work. */
void gf_lanes_close(GfLanes *lanes);

typedef struct {
  GfSpan in, out;
  int frames;
  const void *parameters;
  gsize parameter_bytes;
  GfGapWatch gaps;
} GfRun;

gboolean gf_lanes_run(GfLanes *lanes, GfStream *stream, const GfRun *run, GError **error);
/* Waits for the work that is not on the caller's stream. */
gboolean gf_lanes_finish(GfLanes *lanes, GError **error);
