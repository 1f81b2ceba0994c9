#include "command/report.h"

#include "command/values.h"
#include "gst/gpufft/graph.h"

#define HAS_HAD_BUFFER "gpufft-has-had-buffer"

static gboolean is_for_people(const Report *self) {
  return !self->request->json && !self->request->quiet;
}

static void note_finding(Report *self, const char *name, double value) {
  json_object_set_double_member(self->found, name, value);
}

static void note_distance(Report *self, double distance) {
  g_autofree char *text = length_to_text(distance);
  note_finding(self, "distance", distance);
  if (is_for_people(self))
    tell(stdout, "Found distance=%s", text);
}

static void note_findings(Report *self, const GstStructure *fields) {
  double distance = 0, min = 0, max = 0;
  int x = 0, y = 0;
  if (gst_structure_has_name(fields, "gpusideband-carrier") &&
      gst_structure_get(fields, "x", G_TYPE_INT, &x, "y", G_TYPE_INT, &y, NULL)) {
    json_object_set_int_member(self->found, "carrier-x", x);
    json_object_set_int_member(self->found, "carrier-y", y);
    if (is_for_people(self))
      tell(stdout, "Found carrier=%d,%d", x, y);
  }
  if (!gst_structure_has_name(fields, "gpufresnel-focus") &&
      !gst_structure_has_name(fields, "found"))
    return;
  if (gst_structure_get_double(fields, "distance", &distance))
    note_distance(self, distance);
  if (gst_structure_get(fields, "min", G_TYPE_DOUBLE, &min, "max", G_TYPE_DOUBLE, &max, NULL)) {
    note_finding(self, "min", min);
    note_finding(self, "max", max);
    if (is_for_people(self))
      tell(stdout, "Chose min=%s max=%s", gf_number(min).text, gf_number(max).text);
  }
}

static GstPadProbeReturn mark_sink(GstPad *pad, GstPadProbeInfo *info, gpointer sink) {
  g_object_set_data(sink, HAS_HAD_BUFFER, sink);
  return GST_PAD_PROBE_OK;
}

static gboolean has_property(GstElement *element, const char *name, GType type) {
  const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  return spec && spec->value_type == type;
}

static gboolean writes_a_file(GstElement *element) {
  return GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK) &&
         has_property(element, "location", G_TYPE_STRING);
}

void report_init(Report *self, const Request *request, GstElement *pipeline,
                 const GstStructure *found) {
  *self = (Report){request, pipeline, json_object_new(), json_array_new(), gf_probes_new()};
  g_autoptr(GPtrArray) elements = gf_list_elements(pipeline);
  for (guint i = 0; i < elements->len; i++) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(elements->pdata[i], "sink");
    if (pad && writes_a_file(elements->pdata[i]))
      gf_probes_add(self->probes, pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
                    mark_sink, elements->pdata[i], NULL);
  }
  if (found)
    note_findings(self, found);
}

void report_clear(Report *self) {
  json_object_unref(self->found);
  json_array_unref(self->warnings);
  g_array_unref(self->probes);
}

void report_message(Report *self, GstMessage *message) {
  enum { MOST_WARNINGS_KEPT = 1000 };
  g_autoptr(GError) remark = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning(message, &remark, NULL);
    tell(stderr, "gpufft: warning: %s", remark->message);
    if (json_array_get_length(self->warnings) < MOST_WARNINGS_KEPT)
      json_array_add_element(self->warnings, json_of_text(remark->message));
  } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_INFO) {
    gst_message_parse_info(message, &remark, NULL);
    if (!self->request->quiet)
      tell(stderr, "gpufft: note: %s", remark->message);
  } else if (gst_message_get_structure(message)) {
    note_findings(self, gst_message_get_structure(message));
  }
}

/* NULL unless it is one of our elements. */
static GstStructure *stats_of(GstElement *element) {
  GstStructure *stats = NULL;
  if (has_property(element, "stats", GST_TYPE_STRUCTURE))
    g_object_get(element, "stats", &stats, NULL);
  if (stats && !gst_structure_has_field(stats, "frames"))
    gst_clear_structure(&stats);
  return stats;
}

static guint64 total_of(const Report *self, const char *field, gboolean only_sources) {
  guint64 total = 0;
  g_autoptr(GPtrArray) elements = gf_list_elements(self->pipeline);
  for (guint i = 0; i < elements->len; i++) {
    if (only_sources && !GST_OBJECT_FLAG_IS_SET(elements->pdata[i], GST_ELEMENT_FLAG_SOURCE))
      continue;
    g_autoptr(GstStructure) stats = stats_of(elements->pdata[i]);
    guint64 count = 0;
    if (stats && gst_structure_get_uint64(stats, field, &count))
      total += count;
  }
  return total;
}

guint64 report_lost_frames(const Report *self) {
  return total_of(self, "missing", TRUE) + total_of(self, "incomplete", TRUE);
}

/* A bin lists its elements from the last to the first. */
static JsonObject *list_stats(const Report *self) {
  JsonObject *all = json_object_new();
  g_autoptr(GPtrArray) elements = gf_list_elements(self->pipeline);
  for (guint i = elements->len; i-- > 0;) {
    g_autoptr(GstStructure) stats = stats_of(elements->pdata[i]);
    g_autofree char *name = g_utf8_make_valid(GST_OBJECT_NAME(elements->pdata[i]), -1);
    if (stats)
      json_object_set_object_member(all, name, json_of_structure(stats));
  }
  return all;
}

static JsonArray *list_outputs(const Report *self, const GError *error) {
  JsonArray *outputs = json_array_new();
  g_autoptr(GPtrArray) elements = gf_list_elements(self->pipeline);
  for (guint i = elements->len; i-- > 0;) {
    GstElement *sink = elements->pdata[i];
    g_autofree char *blame = g_strconcat(GST_OBJECT_NAME(sink), ": ", NULL), *location = NULL;
    if (!g_object_get_data(G_OBJECT(sink), HAS_HAD_BUFFER) ||
        (error && g_str_has_prefix(error->message, blame)))
      continue;
    g_object_get(sink, "location", &location, NULL);
    json_array_add_element(outputs, json_of_text(location ? location : ""));
  }
  return outputs;
}

/* Of the first element that has run on one; NULL if none has. */
static char *find_device(const Report *self) {
  g_autoptr(GPtrArray) elements = gf_list_elements(self->pipeline);
  for (guint i = elements->len; i-- > 0;) {
    g_autoptr(GstStructure) stats = stats_of(elements->pdata[i]);
    const char *device = stats ? gst_structure_get_string(stats, "device") : NULL;
    if (device && *device)
      return g_strdup(device);
  }
  return NULL;
}

static void tell_counts(const Report *self) {
  static const struct {
    const char *field, *words;
  } counts[] = {{"missing", "Missing frames"},
                {"incomplete", "Incomplete frames"},
                {"malformed", "Malformed messages"},
                {"before", "Frames sent before this run began"},
                {"dropped", "Frames that gave no result"},
                {"learned", "Frames taken for the pedestal"},
                {"filled", "Samples with no data, filled in"},
                {"counted", "Samples counted"},
                {"under", "Samples under min"},
                {"over", "Samples over max"},
                {"listed", "Clusters"}};
  for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
    guint64 total = total_of(self, counts[i].field, FALSE);
    if (total > 0)
      tell(stdout, "%s: %" G_GUINT64_FORMAT, counts[i].words, total);
  }
}

static void tell_summary(const Report *self, const char *outcome, JsonArray *outputs,
                         guint64 frames, double seconds) {
  g_autofree char *device = find_device(self);
  g_autoptr(GString) line = g_string_new(g_str_equal(outcome, "stopped") ? "Stopped after " : "");
  g_string_append_printf(line, "%" G_GUINT64_FORMAT " frame%s in %.2f s", frames,
                         frames == 1 ? "" : "s", seconds);
  if (frames > 1)
    g_string_append_printf(line, " (%.1f a second)", (double)frames / seconds);
  if (device)
    g_string_append_printf(line, " on %s", device);
  tell(stdout, "%s%s", line->str, g_str_equal(outcome, "whole") && frames > 1 ? ", none lost" : "");
  tell_counts(self);
  for (guint i = 0; i < json_array_get_length(outputs); i++)
    tell(stdout, "Saved %s", json_array_get_string_element(outputs, i));
}

void report_end(const Report *self, const char *outcome, const GError *error, guint64 frames,
                double seconds) {
  g_autoptr(JsonObject) summary = json_object_new();
  JsonArray *outputs = list_outputs(self, error);
  json_object_set_string_member(summary, "outcome", outcome);
  if (error)
    json_object_set_member(summary, "error", json_of_text(error->message));
  json_object_set_int_member(summary, "frames", (gint64)frames);
  json_object_set_int_member(summary, "missing", (gint64)total_of(self, "missing", TRUE));
  json_object_set_int_member(summary, "incomplete", (gint64)total_of(self, "incomplete", TRUE));
  json_object_set_double_member(summary, "seconds", seconds);
  json_object_set_object_member(summary, "found", json_object_ref(self->found));
  json_object_set_array_member(summary, "outputs", outputs);
  json_object_set_array_member(summary, "warnings", json_array_ref(self->warnings));
  json_object_set_object_member(summary, "stats", list_stats(self));
  if (self->request->json)
    tell_json(summary);
  else if (!self->request->quiet && (!error || json_array_get_length(outputs) > 0))
    tell_summary(self, outcome, outputs, frames, seconds);
  if (error)
    tell(stderr, "gpufft: %s", error->message);
}
