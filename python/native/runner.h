/* A pipeline that an application feeds and drains. Nothing here knows of Python, so all of it runs
 * without the GIL. Only `runner_wait` waits for the pipeline, and only as long as it is told to. */
#pragma once

#include "gst/gpufft/open-pipeline.h"

typedef struct Feeder Feeder;

typedef struct {
  GfOpenPipeline open;
  Feeder *feeder;
  guint backlog; /* the outputs that may wait to be pulled */

  GMutex lock; /* covers the rest */
  GCond changed;
  GQueue outputs;            /* of Output */
  GQueue messages, warnings; /* of GstMessage; a warning is in both */
  GError *error;             /* the first */
  gboolean error_was_told;
  gboolean feeding, input_is_on_gpu;
  gboolean finishing, tap_has_ended, sinks_have_ended, stopped;
} Runner;

typedef struct {
  GstSample *sample;
  gboolean input_was_on_gpu;
} Output;

Runner *runner_new(const char *description, guint backlog, GError **error);
gboolean runner_start(Runner *runner, GError **error);
/* In place of starting. */
gboolean runner_plan_ahead(Runner *runner, GstCaps *caps, GError **error);
/* The elements stay, and so do their `stats`. */
void runner_stop(Runner *runner);
void runner_free(Runner *runner);

/* Takes `error`. */
void runner_fail(Runner *runner, GError *error);
/* FALSE once the pipeline has failed or stopped. */
gboolean runner_check(Runner *runner, GError **error);

/* Called with the lock held. */
typedef gboolean (*RunnerCondition)(const Runner *runner);
gboolean runner_has_room(const Runner *runner);
gboolean runner_has_fed(const Runner *runner);
gboolean runner_has_ended(const Runner *runner);
gboolean runner_can_answer_pull(const Runner *runner);
/* Whether the condition holds in time, or the pipeline has failed or stopped. */
gboolean runner_wait(Runner *runner, RunnerCondition condition, gint64 microseconds);

/* The head of one of the runner's queues, or NULL. */
gpointer runner_pop(Runner *runner, GQueue *queue);
