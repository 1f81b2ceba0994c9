#include "command/line.h"

#include "command/run.h"
#include "command/values.h"
#include "gst/gpufft/graph.h"

#include <string.h>

/* A name=value outside double quotes. */
#define SETTING "\"(?:\\\\.|[^\"\\\\])*\"(*SKIP)(*FAIL)|(?<![^\\s!])([a-z-]+)=([^\\s!\"]+)"

/* What is no such quantity stays, for GStreamer to judge. */
static gboolean take_unit_off(const GMatchInfo *match, GString *line, gpointer unused) {
  g_autofree char *name = g_match_info_fetch(match, 1), *text = g_match_info_fetch(match, 2);
  double number = 0;
  gboolean is_quantity = unit_of_setting(name) && quantity_parse(name, text, &number, NULL);
  g_string_append_printf(line, "%s=%s", name, is_quantity ? gf_number(number).text : text);
  return FALSE;
}

/* As for gst-launch-1.0, a space within one of several words is part of a value. */
static GstElement *parse(const GPtrArray *words, GError **error) {
  g_autoptr(GRegex) setting = g_regex_new(SETTING, G_REGEX_RAW, 0, NULL);
  g_auto(GStrv) line = g_new0(char *, words->len + 1);
  for (guint i = 0; i < words->len; i++)
    line[i] =
        words->len > 1 && strchr(words->pdata[i], ' ')
            ? g_strdup(words->pdata[i])
            : g_regex_replace_eval(setting, words->pdata[i], -1, 0, 0, take_unit_off, NULL, NULL);
  return words->len == 1 ? gst_parse_launch_full(line[0], NULL, GST_PARSE_FLAG_FATAL_ERRORS, error)
                         : gst_parse_launchv_full((const char **)line, NULL,
                                                  GST_PARSE_FLAG_FATAL_ERRORS, error);
}

static GstElement *make_pipeline(const Request *request, GError **error) {
  if (*request->outputs || request->print) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "run takes neither -o nor --print. End the line in stacksink or picturesink");
    return NULL;
  }
  GstElement *parsed = parse(request->words, error);
  g_autoptr(GstElement) pipeline = parsed ? gst_object_ref_sink(parsed) : NULL;
  if (pipeline && !GST_IS_PIPELINE(pipeline)) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "A line needs a source and a sink");
    return NULL;
  }
  return g_steal_pointer(&pipeline);
}

int line_run(Request *request) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = make_pipeline(request, &error);
  if (!pipeline)
    return run_refuse(request, error);
  g_autoptr(GPtrArray) elements = gf_list_elements(pipeline);
  for (guint i = 0; request->overwrite && i < elements->len; i++)
    if (gf_element_is_a(elements->pdata[i], "stacksink") ||
        gf_element_is_a(elements->pdata[i], "picturesink"))
      g_object_set(elements->pdata[i], "overwrite", TRUE, NULL);
  return run_to_end(pipeline, request, NULL);
}
