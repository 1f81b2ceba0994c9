/* One user's hold on a plan: the shared plan, and work areas of its own. Where the plan
 * `overlaps`, runs take turns between the caller's stream and one or two more. */
#pragma once

#include "core/plan-cache.h"
#include "core/stream.h"

typedef struct {
  GfBlock *work;
  GByteArray *table_key;   /* what its tables were made from; NULL before its first run */
  const GfPlan *last_plan; /* only to compare */
} GfLane;

/* The parts of GfLanes, for a split operation's children. Start a lane as {0}. */
gboolean gf_lane_open(GfLane *lane, GfDevice *device, const GfPlan *plan, GError **error);
void gf_lane_close(GfLane *lane);
gboolean gf_lane_run(GfLane *lane, const GfPlan *plan, GfStream *stream, GfJob job, GError **error);

enum { GF_MOST_LANES = 3 };

static inline int gf_wanted_lanes(const GfPlan *plan) {
  if (!plan->overlaps || gf_device_is_host(plan->device) ||
      plan->work_bytes > GF_LARGEST_OVERLAPPED_WORK)
    return 1;
  return plan->gains_from_third_lane ? GF_MOST_LANES : 2;
}

/* Start it as {0}. */
typedef struct {
  GfPlan *plan;
  GfLane each[GF_MOST_LANES];
  GfStream *streams[GF_MOST_LANES]; /* the first lane has the caller's */
  int count, turn;
  gpointer split; /* in place of all those: see GfSplitRun */
} GfLanes;

gboolean gf_lanes_open(GfLanes *lanes, GfDevice *device, const GfOperation *operation,
                       const void *spec, GfPlanOrigin *origin, GError **error);
/* Waits for the queued work. */
void gf_lanes_close(GfLanes *lanes);

/* Queues the job behind the fences of all its blocks. */
gboolean gf_lanes_run(GfLanes *lanes, GfStream *stream, GfJob job, GError **error);
/* The same by another plan, which needs no more of a work area. The caller holds it until
 * gf_lanes_forget, or the lanes' close. */
gboolean gf_lanes_run_by(GfLanes *lanes, const GfPlan *plan, GfStream *stream, GfJob job,
                         GError **error);
/* Waits for the queued work, after which the lanes know of no plan but their own. */
void gf_lanes_forget(GfLanes *lanes);
/* Waits for the work that is not on the caller's stream. */
gboolean gf_lanes_finish(GfLanes *lanes, GError **error);
