#include "command/run.h"

#include "command/progress.h"
#include "command/report.h"
#include "command/signals.h"
#include "gst/gpufft/graph.h"
#include "gst/gpufft/runner.h"

#include <gst/base/gstbasesrc.h>
#include <unistd.h>

#define TICK_MILLISECONDS 10
#define SECONDS_A_REDRAW 0.25

static Status status_of(const GError *error) {
  gboolean is_misuse = error->domain == G_OPTION_ERROR || error->domain == GST_PARSE_ERROR ||
                       g_error_matches(error, GF_ERROR, GF_ERROR_SETTINGS) ||
                       g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS);
  return is_misuse ? STATUS_MISUSED : STATUS_FAILED;
}

int run_refuse(const Request *request, const GError *error) {
  g_autoptr(JsonObject) summary = json_object_new();
  json_object_set_string_member(summary, "outcome", "failed");
  json_object_set_member(summary, "error", json_of_text(error->message));
  if (request->json)
    tell_json(summary);
  tell(stderr, "gpufft: %s", error->message);
  return status_of(error);
}

static gboolean has_live_source(GstElement *pipeline) {
  g_autoptr(GPtrArray) elements = gf_list_elements(pipeline);
  for (guint i = 0; i < elements->len; i++)
    if (GST_IS_BASE_SRC(elements->pdata[i]) && gst_base_src_is_live(elements->pdata[i]))
      return TRUE;
  return FALSE;
}

static void pass_messages_on(GfRunner *runner, Report *report, const RunWatcher *watcher) {
  for (GstMessage *message = NULL; (message = gf_runner_pop(runner, &runner->messages));) {
    report_message(report, message);
    if (watcher->on_message)
      watcher->on_message(message, watcher->data);
    gst_message_unref(message);
  }
}

static gboolean tick(gpointer unused) {
  return G_SOURCE_CONTINUE;
}

/* FALSE if a signal came first. */
static gboolean wait_for_end(GfRunner *runner, Report *report, Progress *progress,
                             const RunWatcher *watcher) {
  gboolean shows_progress = !report->request->quiet && isatty(STDERR_FILENO), has_ended = FALSE;
  guint ticker = g_timeout_add(TICK_MILLISECONDS, tick, NULL);
  double due = SECONDS_A_REDRAW;
  while (!(has_ended = gf_runner_wait(runner, gf_runner_has_ended, 0)) && !signals_caught()) {
    g_main_context_iteration(NULL, TRUE);
    pass_messages_on(runner, report, watcher);
    if (shows_progress && progress_seconds(progress) >= due) {
      progress_show(progress, report_lost_frames(report));
      due = progress_seconds(progress) + SECONDS_A_REDRAW;
    }
  }
  g_source_remove(ticker);
  if (shows_progress)
    tell_progress(has_ended ? "" : "Saving. Another Ctrl-C would lose what is not saved yet");
  return has_ended;
}

int run_to_end(GstElement *pipeline, const Request *request, const RunWatcher *watcher) {
  static const RunWatcher nobody = {0};
  watcher = watcher ? watcher : &nobody;
  g_autoptr(GError) error = NULL;
  g_autoptr(GfRunner) runner = gf_runner_new_for(pipeline, 1, &error);
  if (runner && (runner->open.feed || runner->open.tap))
    g_set_error(&error, GF_ERROR, GF_ERROR_SETTINGS, "The line lacks a %s",
                runner->open.feed ? "source, such as stacksrc" : "sink, such as stacksink");
  if (!runner || error)
    return run_refuse(request, error);

  g_auto(Report) report;
  g_auto(Progress) progress;
  report_init(&report, request, pipeline, watcher->found);
  progress_init(&progress, pipeline);
  signals_catch();
  gboolean has_ended =
      !gf_runner_start(runner, NULL) || wait_for_end(runner, &report, &progress, watcher);
  gboolean is_endless = watcher->is_endless || has_live_source(pipeline);
  gf_runner_stop(runner);
  if (has_ended || !watcher->keeps_nothing)
    pass_messages_on(runner, &report, watcher);

  const GError *failure = runner->error;
  gboolean is_cut_short = !has_ended && (!is_endless || progress.frames == 0);
  gboolean has_lost = report_lost_frames(&report) > 0;
  const char *outcome = has_lost ? "lost-frames" : "whole";
  report_end(&report,
             failure        ? "failed"
             : is_cut_short ? "stopped"
                            : outcome,
             failure, progress.frames, progress_seconds(&progress));
  if (failure)
    return status_of(failure);
  if (is_cut_short)
    return STATUS_SIGNAL + signals_caught();
  return has_lost ? STATUS_LOST_FRAMES : STATUS_WHOLE;
}
