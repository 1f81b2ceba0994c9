#include "command/view/facts.h"

#include "command/view/json.h"
#include "command/view/samples.h"

static GstStructure *stats_of(GstElement *element) {
  GstStructure *stats = NULL;
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "stats");
  if (spec && spec->value_type == GST_TYPE_STRUCTURE)
    g_object_get(element, "stats", &stats, NULL);
  return stats;
}

static void add_counts(JsonObject *to, const Player *player, GstElement *source) {
  InboxCounts counts =
      player->inbox ? inbox_counts(player->inbox) : (InboxCounts){player->frames_taken, 0};
  json_put_number(to, "time", (double)g_get_monotonic_time() / G_TIME_SPAN_SECOND);
  json_put_number(to, "received", (double)counts.received);
  json_put_number(to, "left_out", (double)counts.left_out);
  g_autoptr(GstStructure) stats = stats_of(source);
  static const char *const losses[] = {"missing", "incomplete", "malformed"};
  for (gsize i = 0; stats && i < G_N_ELEMENTS(losses); i++) {
    guint64 count = 0;
    if (gst_structure_get_uint64(stats, losses[i], &count))
      json_put_number(to, losses[i], (double)count);
  }
}

static void add_frames(JsonObject *to, const char *name, GstSample *sample) {
  if (!sample_is_of(sample, GF_RECORD_FRAME))
    return;
  GfFrameInfo info = sample_info(sample).frame;
  gboolean is_half = gf_frame_is_spectrum(&info) && info.full_width > 0;
  JsonObject *frames = json_object_new();
  json_put_number(frames, "width", is_half ? info.full_width : info.width);
  json_put_number(frames, "height", info.height);
  json_put_text(frames, "format", gf_format_names[info.format]);
  json_put_number(frames, "pixel_size", info.pixel_size_x);
  json_put_number(frames, "distance", info.beam.distance);
  json_put_number(frames, "wavelength", info.beam.wavelength);
  json_object_set_boolean_member(frames, "is_spectrum", gf_frame_is_spectrum(&info));
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  if (GST_BUFFER_OFFSET_IS_VALID(buffer))
    json_put_number(frames, "number", (double)GST_BUFFER_OFFSET(buffer));
  json_object_set_object_member(to, name, frames);
}

JsonObject *facts_describe(const Player *player, GstElement *source, GstElement *render) {
  const Scene *scene = &player->scene;
  JsonObject *to = json_object_new();
  add_counts(to, player, source);
  add_frames(to, "input", scene->input);
  add_frames(to, "shown", scene->frames);
  g_autoptr(GstStructure) stats = stats_of(render);
  json_put_text(to, "device", gst_structure_get_string(stats, "device"));
  json_object_set_boolean_member(to, "is_live", player->inbox != NULL);
  json_object_set_boolean_member(to, "is_paused", player->is_paused);
  json_object_set_boolean_member(to, "has_ended", player->has_ended);
  json_object_set_boolean_member(to, "has_plot", scene_has_plot(scene));
  json_object_set_boolean_member(to, "sums", scene->collector != NULL);
  json_object_set_boolean_member(to, "plots_pixel",
                                 processor_find(scene->recipe, "pixelhist") != NULL);
  if (scene->has_pixel) {
    json_put_number(to, "pixel_x", scene->pixel_x);
    json_put_number(to, "pixel_y", scene->pixel_y);
  }
  return to;
}
