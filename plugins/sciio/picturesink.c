/* picturesink: saves encoded pictures or a movie, and keeps files safe as stacksink does.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=3 ! gpurender ! pngenc \
 *     ! picturesink location=frame-%04d.png
 */
#include "formats/common/numbered-path.h"
#include "formats/common/output-file.h"
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/late-error.h"
#include "gst/gpufft/messages.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/location-claim.h"
#include "plugins/sciio/pipeline.h"

typedef struct {
  char *location;
  gboolean overwrite;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("location", location,
              "The file. With %d or %04d, each picture has its own; %% is a percent sign"),
    GF_BOOLEAN("overwrite", overwrite, "Replace a file that exists", .initial = FALSE),
    {0}};

struct _GstPictureSink {
  GstBaseSink parent;
  Settings requested; /* under the object lock */
  Settings active;

  GfLocationClaim *claim;
  gboolean takes_pictures; /* and else a muxer's bytes */
  GfOutputFile file;       /* its `target` is NULL while none is open */
  char *path;
  guint64 offset;
  guint next_number;
  gboolean has_failed, has_told_of_surplus;
};

G_DEFINE_TYPE(GstPictureSink, gst_picture_sink, GST_TYPE_BASE_SINK)

static gboolean name_the_file(const char *path, GError **error) {
  g_prefix_error(error, "%s: ", path);
  return FALSE;
}

static gboolean start(GstElement *element, GError **error) {
  GstPictureSink *self = GST_PICTURE_SINK(element);
  gf_endpoint_adopt_settings(self);
  const char *location = self->active.location;
  if (!gf_is_set(location))
    return gf_fail(error, GF_ERROR_SETTINGS, "location is not set. Set it to a file");
  g_autofree char *first = gf_numbered_path(location, 0);
  if (!gf_numbered_path_check(location, error))
    return FALSE;
  if (!gf_output_path_check(first, TRUE, error))
    return name_the_file(first, error);
  self->claim = gf_location_claim_new(location, error);
  g_autoptr(GPtrArray) existing = gf_numbered_path_list_existing(location);
  if (!self->claim || !gf_pipeline_check_unused(element, existing, error))
    return FALSE;
  for (guint i = 0; i < existing->len; i++)
    if (!gf_output_path_check(existing->pdata[i], self->active.overwrite, error))
      return name_the_file(existing->pdata[i], error);
  return TRUE;
}

static gboolean open_next_file(GstPictureSink *self, GError **error) {
  g_free(self->path);
  self->path = gf_numbered_path(self->active.location, self->next_number++);
  self->offset = 0;
  return gf_output_file_create(&self->file, self->path, self->active.overwrite, error);
}

static gboolean finish_file(GstPictureSink *self, GError **error) {
  if (!self->file.target)
    return TRUE;
  gboolean ok =
      gf_output_file_flush(&self->file, error) && gf_output_file_publish(&self->file, error);
  gf_output_file_close(&self->file);
  return ok;
}

static gboolean append(GstPictureSink *self, GstBuffer *buffer, GError **error) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return gf_fail(error, GF_ERROR_INPUT, "A buffer cannot be read");
  gboolean ok = gf_output_file_write(&self->file, self->offset, map.data, map.size, error);
  self->offset += map.size;
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static void report(GstPictureSink *self, GError **error) {
  self->has_failed = TRUE;
  name_the_file(self->path, error);
  gf_post_error(self, *error);
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstPictureSink *self = GST_PICTURE_SINK(sink);
  g_autoptr(GError) error = NULL;
  if (self->has_failed)
    return GST_FLOW_ERROR;
  if (self->takes_pictures && self->next_number > 0 &&
      !gf_path_is_numbered(self->active.location)) {
    if (!self->has_told_of_surplus)
      gf_post_warning(self, "%s has only the first picture. For all, put %%04d in its name",
                      self->path);
    self->has_told_of_surplus = TRUE;
    return GST_FLOW_OK;
  }
  /* A movie takes its name at once, so that a killed run leaves no large hidden file. But one that
   * replaces another waits until it is whole. */
  if ((self->file.target || open_next_file(self, &error)) && append(self, buffer, &error) &&
      (self->takes_pictures
           ? finish_file(self, &error)
           : self->active.overwrite || gf_output_file_publish(&self->file, &error)))
    return GST_FLOW_OK;
  report(self, &error);
  return GST_FLOW_ERROR;
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  const char *media_type = gst_structure_get_name(gst_caps_get_structure(caps, 0));
  GST_PICTURE_SINK(sink)->takes_pictures = g_str_has_prefix(media_type, "image/");
  return TRUE;
}

static void end_stream(GstPictureSink *self) {
  g_autoptr(GError) error = NULL;
  if (self->has_failed)
    return;
  if (self->next_number == 0) {
    g_autofree char *path = gf_numbered_path(self->active.location, 0);
    g_set_error(&error, GF_ERROR, GF_ERROR_INPUT,
                "The stream ended before its first picture, so %s was not written", path);
    gf_post_error_at_end(self, error);
  } else if (!finish_file(self, &error)) {
    report(self, &error);
  }
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  GstPictureSink *self = GST_PICTURE_SINK(sink);
  const GstSegment *segment = NULL;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
    gst_event_parse_segment(event, &segment);
  /* A muxer goes back to fill in its header. */
  if (segment && segment->format == GST_FORMAT_BYTES)
    self->offset = segment->start;
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    end_stream(self);
    gf_pipeline_prepare_for_eos(GST_ELEMENT(sink));
  }
  return GST_BASE_SINK_CLASS(gst_picture_sink_parent_class)->event(sink, event);
}

static gboolean answer_query(GstBaseSink *sink, GstQuery *query) {
  GstFormat format = GST_FORMAT_UNDEFINED;
  if (GST_QUERY_TYPE(query) != GST_QUERY_SEEKING)
    return GST_BASE_SINK_CLASS(gst_picture_sink_parent_class)->query(sink, query);
  gst_query_parse_seeking(query, &format, NULL, NULL, NULL);
  gst_query_set_seeking(query, format, format == GST_FORMAT_BYTES, 0, -1);
  return TRUE;
}

static void reset(GstElement *element) {
  GstPictureSink *self = GST_PICTURE_SINK(element);
  if (self->file.target)
    gf_output_file_close(&self->file);
  g_clear_pointer(&self->claim, gf_location_claim_free);
  g_clear_pointer(&self->path, g_free);
  self->next_number = 0;
  self->has_failed = self->has_told_of_surplus = FALSE;
}

static void gst_picture_sink_class_init(GstPictureSinkClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Picture sink",
      .category = "Sink/File/Image",
      .description = "Saves encoded pictures or a movie, and replaces no file unasked",
      .direction = GST_PAD_SINK,
      .caps = "image/png; image/jpeg; video/quicktime; video/webm; video/x-matroska; "
              "video/x-msvideo; video/ogg",
      .properties = properties,
      .flags = GST_PARAM_MUTABLE_READY,
      GF_ENDPOINT_SETTINGS(GstPictureSink),
      .open = start,
      .close = reset,
  };
  gf_endpoint_class_describe(klass, &details);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  sink_class->set_caps = set_caps;
  sink_class->event = handle_event;
  sink_class->query = answer_query;
  sink_class->render = render;
}

static void gst_picture_sink_init(GstPictureSink *self) {
  gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
  gst_base_sink_set_async_enabled(GST_BASE_SINK(self), FALSE);
}
