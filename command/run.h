/* Runs a pipeline to its end, or until a signal stops it, and tells how it went. */
#pragma once

#include "command/request.h"

#include <gst/gst.h>

/* The program's exit status. A signal that cuts a file's run short gives 128 and its number. */
typedef enum {
  STATUS_WHOLE = 0,
  STATUS_FAILED = 1,
  STATUS_MISUSED = 2,
  STATUS_LOST_FRAMES = 3,
  STATUS_SIGNAL = 128
} Status;

typedef struct {
  /* Optional. Gets each warning, info and element message, on the thread that runs. */
  void (*on_message)(GstMessage *message, gpointer data);
  gpointer data;
  const GstStructure *found; /* a chain's, for the summary; or NULL */
  gboolean is_endless;       /* a signal is its proper end, as for any live source */
  gboolean keeps_nothing;    /* so frames that are left at the stop are no loss */
} RunWatcher;

/* Prints progress, warnings, the error and the summary. Meanwhile it iterates GLib's default main
 * context, so a server can live there. `watcher` may be NULL. The pipeline is left stopped. */
int run_to_end(GstElement *pipeline, const Request *request, const RunWatcher *watcher);

/* Prints an error from before any run, also as JSON if that is asked for, and gives its status. */
int run_refuse(const Request *request, const GError *error);
