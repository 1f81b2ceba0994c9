/* An operation as an element runs it: its plan, and for a transform the filling of its input's
 * gaps, one of which would spoil a whole frame. */
#pragma once

#include "core/frame.h"
#include "core/lanes.h"

/* Frames go through gf_op_fill into a copy, which the task's plan then takes. That copy is spared
 * where the frames are known to have no gaps, or are likely to have none and the plan can cope. */
typedef struct {
  GfLanes fill;
  GfLanes raw_fill; /* takes the joined plan's raw frames, if the back end has a way */
  GfLanes direct;   /* the plan for the frames as they come, where the copy has another format */
  GfPool *copies;
  gsize copy_bytes; /* the most so far, so that short buffers resize nothing */
  GfLimit limit;
  GfBlock *counts; /* a GfGapCounts */
  guint64 known_gaps;
  int wary_runs, wary_runs_left;
} GfFilling;

/* Start it as {0}. */
typedef struct {
  GfLanes lanes;
  GfFilling filling;
  GfPlan *joined; /* or NULL: see gf_task_join. It runs in the work areas of `lanes` */
  gboolean joins_last_step, has_run;
  /* These outlast the plans. */
  guint64 hits, misses, filled_before;
  const char *path;
} GfTask;

/* Does nothing if the task already has this plan. */
gboolean gf_task_prepare(GfTask *task, GfDevice *device, const GfOperation *operation,
                         const void *spec, GError **error);
/* The same for a transform of the frames `in`, whose gaps are then filled. NULL fills none. */
gboolean gf_task_prepare_filling(GfTask *task, GfDevice *device, const GfFrameInfo *in,
                                 const GfOperation *operation, const void *spec, GError **error);
/* Plans, beside the task's own plan, one that does a neighbour's work too. It takes frames of
 * `raw_format` through a flat field, unless that is GF_UNSTATED. `operation` and `spec` are the
 * task's, or else end in another step. Where the back end has no such plan, the task has none. Nor
 * does it make one once it has run, since frames would wait for that. */
void gf_task_join(GfTask *task, int raw_format, const GfOperation *operation, const void *spec);
/* Gives that plan up. */
void gf_task_part(GfTask *task);
gboolean gf_task_joins_flat_field(const GfTask *task);
/* It cannot while the frames are likely to have gaps. */
gboolean gf_task_can_run_joined(GfTask *task, const void *parameters);
/* With raw frames, the job has their `flat_field` and `limit`. */
gboolean gf_task_run_joined(GfTask *task, GfStream *stream, GfJob job, GError **error);
/* While they are likely to have gaps, the flat field can ride on the filled copy instead. The
 * task's own plan follows, and so no last step. */
gboolean gf_task_can_fill_raw_frames(GfTask *task);
gboolean gf_task_run_filling_raw_frames(GfTask *task, GfStream *stream, GfJob job, GError **error);

/* Waits for the task's queued work, and keeps the counts and the path. */
void gf_task_release(GfTask *task);

gboolean gf_task_run(GfTask *task, GfStream *stream, GfJob job, GError **error);
/* Waits for all the work on `stream`, and for the task's. */
gboolean gf_task_finish(GfTask *task, GfStream *stream, GError **error);

/* The samples that the runs have filled, as far as the device has come. */
guint64 gf_task_filled(const GfTask *task);
