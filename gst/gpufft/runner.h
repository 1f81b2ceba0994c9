/* A pipeline that an application feeds and drains, from any threads. Only gf_runner_wait waits for
 * frames, and only as long as it is told to, so the application stays free to handle Ctrl-C. */
#pragma once

#include "gst/gpufft/feeder.h"

typedef struct {
  GfOpenPipeline open;
  GfFeeder *feeder;
  GThreadPool *feeding_thread;
  guint backlog; /* the outputs that may wait to be pulled */

  GMutex lock; /* covers the rest */
  GCond changed;
  guint waiters;
  GQueue outputs;            /* of GfOutput */
  GQueue messages, warnings; /* of GstMessage; a warning is in both */
  GError *error;             /* the first */
  gboolean error_was_told;
  gboolean feeding, input_is_on_gpu;
  gboolean finishing, tap_has_ended, sinks_have_ended, stopped;
} GfRunner;

typedef struct {
  GstSample *sample;
  gboolean input_was_on_gpu;
} GfOutput;

GfRunner *gf_runner_new(const char *description, guint backlog, GError **error);
/* The same, for a pipeline that has been built. */
GfRunner *gf_runner_new_for(GstElement *pipeline, guint backlog, GError **error);
gboolean gf_runner_start(GfRunner *runner, GError **error);
/* In place of starting. */
gboolean gf_runner_plan_ahead(GfRunner *runner, GstCaps *caps, GError **error);
/* The elements stay, and so do their `stats`. */
void gf_runner_stop(GfRunner *runner);
void gf_runner_free(GfRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfRunner, gf_runner_free)

/* One thread at a time calls these, and only once gf_runner_has_fed. The first takes `sample`,
 * which is round one of our blocks. When the runner has fed again, all reads of that block are
 * queued, and gf_runner_check tells of any failure. */
void gf_runner_push(GfRunner *runner, GstSample *sample);
/* Ends the input, unless that has been done. */
void gf_runner_finish(GfRunner *runner);

/* FALSE once the pipeline has failed or stopped. */
gboolean gf_runner_check(GfRunner *runner, GError **error);

/* Called with the lock held. */
typedef gboolean (*GfRunnerCondition)(const GfRunner *runner);
gboolean gf_runner_has_room(const GfRunner *runner);
gboolean gf_runner_has_fed(const GfRunner *runner);
gboolean gf_runner_has_ended(const GfRunner *runner);
gboolean gf_runner_can_answer_pull(const GfRunner *runner);
/* Whether the condition holds in time, or the pipeline has failed or stopped. */
gboolean gf_runner_wait(GfRunner *runner, GfRunnerCondition condition, gint64 microseconds);

/* Takes the head out of one of the runner's queues, for the caller to free. NULL if it is empty. */
gpointer gf_runner_pop(GfRunner *runner, GQueue *queue);
