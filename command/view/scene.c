#include "command/view/scene.h"

#include "command/view/samples.h"
#include "gst/gpufft/graph.h"

/* 0 where the element has no such property. */
static int count_of(GstElement *element, const char *name) {
  int count = 0;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), name))
    g_object_get(element, name, &count, NULL);
  return count;
}

static gboolean is_collector(GstElement *element) {
  return g_signal_lookup("snapshot", G_OBJECT_TYPE(element)) != 0;
}

gboolean scene_init(Scene *self, const GPtrArray *recipe, GstElement *render, GError **error) {
  self->recipe = processor_new(recipe, error);
  if (!self->recipe)
    return FALSE;
  const GPtrArray *elements = processor_elements(self->recipe);
  GstElement *last = elements->pdata[elements->len - 1];
  self->collector = is_collector(last) && count_of(last, "interval") == 0 ? last : NULL;
  self->values = values_new(render, error);
  return self->values != NULL;
}

void scene_clear(Scene *self) {
  sample_replace(&self->input, NULL);
  sample_replace(&self->frames, NULL);
  sample_replace(&self->record, NULL);
  g_clear_pointer(&self->values, values_free);
  g_clear_pointer(&self->recipe, processor_free);
}

static gboolean remembers(GstElement *element) {
  g_autofree char *distances = NULL;
  if (gf_element_is_a(element, "gpuretrieve"))
    g_object_get(element, "distances", &distances, NULL);
  return is_collector(element) || gf_element_is_a(element, "framebatch") || distances ||
         count_of(element, "pedestal-frames") > 0 || count_of(element, "background-frames") > 0;
}

gboolean scene_remembers(const Scene *self) {
  const GPtrArray *elements = processor_elements(self->recipe);
  for (guint i = 0; i < elements->len; i++)
    if (remembers(elements->pdata[i]))
      return TRUE;
  return FALSE;
}

static gboolean collects_histograms(const Scene *self) {
  return gf_element_is_a(self->collector, "pixelhist");
}

gboolean scene_has_plot(const Scene *self) {
  return self->record || collects_histograms(self);
}

gboolean scene_take(Scene *self, GstSample *input, GError **error) {
  sample_replace(&self->input, gst_sample_ref(input));
  if (!processor_run(self->recipe, input, error))
    return FALSE;
  g_autoptr(GstSample) output = processor_take_output(self->recipe);
  g_autoptr(GstSample) last_input = processor_take_last_input(self->recipe);
  if (sample_is_of(output, GF_RECORD_HISTOGRAM) || sample_is_of(output, GF_RECORD_PROFILE))
    sample_replace(&self->record, gst_sample_ref(output));
  gboolean gives_frames = !self->collector && sample_is_of(output, GF_RECORD_FRAME);
  GstSample *frames = gives_frames ? output : output || self->collector ? last_input : NULL;
  if (!frames)
    return TRUE;
  sample_replace(&self->frames, gst_sample_ref(frames));
  self->results++;
  return !self->has_pixel || processor_find(self->recipe, "pixelhist") ||
         values_note_pixel(self->values, frames, self->pixel_x, self->pixel_y, error);
}

static GstSample *ref_sums(const Scene *self) {
  GstSample *sums = NULL;
  g_signal_emit_by_name(self->collector, "snapshot", &sums);
  return sums;
}

GstSample *scene_ref_picture(const Scene *self) {
  if (self->collector && !collects_histograms(self))
    return ref_sums(self);
  return self->frames ? gst_sample_ref(self->frames) : NULL;
}

GstSample *scene_ref_plot(const Scene *self) {
  if (collects_histograms(self))
    return ref_sums(self);
  return self->record ? gst_sample_ref(self->record) : NULL;
}

char *scene_plotted_pixel(const Scene *self) {
  GstElement *counter = processor_find(self->recipe, "pixelhist");
  if (!self->has_pixel || !counter)
    return NULL;
  g_autofree char *text = NULL;
  g_object_get(counter, "roi", &text, NULL);
  GfFrameInfo frames = sample_info(self->frames).frame;
  GfRegion counted;
  if (!gf_region_parse(text, frames.width, frames.height, &counted, NULL))
    return NULL;
  int x = self->pixel_x - counted.x, y = self->pixel_y - counted.y;
  gboolean is_counted = x >= 0 && y >= 0 && x < counted.width && y < counted.height;
  return is_counted ? g_strdup_printf("%d,%d", x, y) : NULL;
}
