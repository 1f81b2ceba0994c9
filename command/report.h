/* What a run found, did and lost: for people, or as JSON. */
#pragma once

#include "command/request.h"
#include "command/tell.h"

typedef struct {
  const Request *request;
  GstElement *pipeline;
  JsonObject *found;
  JsonArray *warnings;
  GArray *probes; /* which mark the sinks that get a buffer */
} Report;

/* Before the pipeline starts. `found` is what was found before the run, or NULL. */
void report_init(Report *self, const Request *request, GstElement *pipeline,
                 const GstStructure *found);
void report_clear(Report *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* Tells a warning, an info or a finding at once. */
void report_message(Report *self, GstMessage *message);
/* The frames that the sources count as missing or incomplete so far. */
guint64 report_lost_frames(const Report *self);
/* `outcome` is whole, lost-frames, stopped or failed. `error` is NULL unless it failed. */
void report_end(const Report *self, const char *outcome, const GError *error, guint64 frames,
                double seconds);
