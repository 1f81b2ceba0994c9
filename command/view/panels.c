#include "command/view/panels.h"

#include "command/view/json.h"
#include "command/view/samples.h"

#define LONGEST_LIVE_SIDE 2048
#define LONGEST_SPECTRUM_SIDE 768
/* A small frame is looked at pixel by pixel, where JPEG's ripples would pass for data. */
#define MOST_LOSSLESS_PIXELS (512 * 512)
/* After a flush, this max-rate draws only the first of a buffer's frames. */
#define FIRST_FRAME_ONLY 0.001
#define RENDER "gpurender max-rate=" G_STRINGIFY(FIRST_FRAME_ONLY)

const char *const panel_names[] = {"picture", "snapshot", "spectrum", "plot",
                                   "history", "range",    NULL};

GstElement *panels_render(const Panels *self) {
  return processor_find(self->picture, "gpurender");
}

gboolean panels_init(Panels *self, GstElement *render, GError **error) {
  g_autoptr(GPtrArray) elements = g_ptr_array_new();
  g_ptr_array_add(elements, render);
  g_ptr_array_add(elements, gst_element_factory_make("capsfilter", NULL));
  g_object_set(render, "max-rate", FIRST_FRAME_ONLY, NULL);
  self->picture = processor_new(elements, error);
  if (!self->picture)
    return FALSE;
  const struct {
    Processor **processor;
    const char *line;
  } others[] = {{&self->spectrum, "gpufft window=hann ! " RENDER " colormap=viridis ! capsfilter"},
                {&self->plot, RENDER " ! capsfilter"},
                {&self->jpeg, "jpegenc quality=92"},
                {&self->png, "pngenc compression-level=2"}};
  for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
    *others[i].processor = processor_new_beside(panels_render(self), others[i].line, error);
    if (!*others[i].processor)
      return FALSE;
  }
  return TRUE;
}

void panels_clear(Panels *self) {
  Processor **processors[] = {&self->picture, &self->spectrum, &self->plot, &self->jpeg,
                              &self->png};
  for (gsize i = 0; i < G_N_ELEMENTS(processors); i++)
    g_clear_pointer(processors[i], processor_free);
}

static GstSample *draw(Processor *processor, GstSample *subject, int longest_side, GError **error) {
  GfFrameInfo info = sample_info(subject).frame;
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, "RGB", NULL);
  if (info.kind == GF_RECORD_FRAME && MAX(info.width, info.height) > longest_side)
    gst_caps_set_simple(caps, info.width >= info.height ? "width" : "height", G_TYPE_INT,
                        longest_side, NULL);
  GstElement *filter = processor_find(processor, "capsfilter");
  g_autoptr(GstCaps) before = NULL;
  g_object_get(filter, "caps", &before, NULL);
  if (!gst_caps_is_equal(before, caps))
    g_object_set(filter, "caps", caps, NULL);
  processor_flush(processor);
  return processor_convert(processor, subject, error);
}

static Content encode(Panels *self, GstSample *picture, gboolean must_be_exact, GError **error) {
  GstVideoInfo video;
  gst_video_info_from_caps(&video, gst_sample_get_caps(picture));
  gboolean is_exact = must_be_exact || video.width * video.height <= MOST_LOSSLESS_PIXELS;
  g_autoptr(GstSample) file = processor_convert(is_exact ? self->png : self->jpeg, picture, error);
  if (!file)
    return (Content){0};
  gpointer data = NULL;
  gsize size = 0;
  gst_buffer_extract_dup(gst_sample_get_buffer(file), 0, G_MAXSIZE, &data, &size);
  return (Content){g_bytes_new_take(data, size), is_exact ? "image/png" : "image/jpeg"};
}

static Content make_image(Panels *self, Processor *processor, GstSample *subject, int longest_side,
                          GError **error) {
  g_autoptr(GstSample) picture = subject ? draw(processor, subject, longest_side, error) : NULL;
  return picture ? encode(self, picture, longest_side == G_MAXINT, error) : (Content){0};
}

static Content make_plot(Panels *self, Scene *scene, GError **error) {
  g_autoptr(GstSample) record = scene_ref_plot(scene);
  g_autofree char *pixel = scene_plotted_pixel(scene);
  g_object_set(processor_find(self->plot, "gpurender"), "pixel", pixel, NULL);
  return make_image(self, self->plot, record, G_MAXINT, error);
}

/* Takes `object`, which may be NULL. */
static Content make_json(JsonObject *object) {
  g_autoptr(JsonObject) owned = object;
  return owned ? (Content){json_to_bytes(owned), "application/json"} : (Content){0};
}

Content panels_make(Panels *self, Panel panel, Scene *scene, GError **error) {
  if (panel == PANEL_SPECTRUM)
    return make_image(self, self->spectrum, scene->input, LONGEST_SPECTRUM_SIDE, error);
  if (panel == PANEL_PLOT)
    return make_plot(self, scene, error);
  if (panel == PANEL_HISTORY)
    return make_json(values_describe_history(scene->values));
  g_autoptr(GstSample) subject = scene_ref_picture(scene);
  if (panel != PANEL_RANGE)
    return make_image(self, self->picture, subject,
                      panel == PANEL_SNAPSHOT ? G_MAXINT : LONGEST_LIVE_SIDE, error);
  return make_json(sample_is_of(subject, GF_RECORD_FRAME)
                       ? values_describe_range(scene->values, subject, error)
                       : NULL);
}
