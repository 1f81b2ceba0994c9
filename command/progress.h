/* Counts the frames that enter a pipeline, and shows a bar. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GArray *probes;
  gint64 start; /* monotonic */
  GMutex lock;  /* covers the rest */
  GstPad *pad;  /* the first that frames have passed, which is the one nearest to the source */
  guint64 frames, buffers;
} Progress;

/* Before the pipeline starts; and clear it after that has stopped. */
void progress_init(Progress *self, GstElement *pipeline);
void progress_clear(Progress *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

double progress_seconds(const Progress *self);
/* With the rate, and the time left where the end is known. */
void progress_show(Progress *self, guint64 lost);
