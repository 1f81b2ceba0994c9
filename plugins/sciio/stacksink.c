/* stacksink: saves frames or histograms as .npy, TIFF or NeXus.
 *
 *   gst-launch-1.0 videotestsrc num-buffers=10 ! video/x-raw,format=GRAY16_LE \
 *     ! stacksink location=frames.npy
 */
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/messages.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/numbered-path.h"
#include "plugins/sciio/pipeline.h"
#include "plugins/sciio/record-intake.h"

enum { NO_COMPRESSION, GZIP };
static const char *const compression_names[] = {"none", "gzip", NULL};

typedef struct {
  char *location;
  gboolean overwrite;
  int compression;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("location", location,
              "The file, ending in " GF_WRITABLE_ENDINGS
              ". With %d or %04d, new caps start the next"),
    GF_BOOLEAN("overwrite", overwrite, "Replace a file that exists", .initial = TRUE),
    GF_CHOICE("compression", compression, "Of a .h5 file; a change applies to the next file",
              .names = compression_names),
    {0}};

struct _GstStackSink {
  GstBaseSink parent;
  Settings requested; /* under the object lock */
  Settings active;

  GfRecordIntake intake;
  GfWriter *writer;
  GstCaps *saved_content; /* what `writer` holds */
  guint next_number;
  gboolean has_failed;
};

G_DEFINE_TYPE(GstStackSink, gst_stack_sink, GST_TYPE_BASE_SINK)

static GfWriteOptions write_options(const GstStackSink *self) {
  return (GfWriteOptions){self->active.overwrite, self->active.compression == GZIP};
}

static gboolean check_path(GstStackSink *self, const char *path, GError **error) {
  /* A run that stopped early would leave neither the input nor the result. */
  if (gf_pipeline_reads(GST_ELEMENT(self), path))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s: A stacksrc in this pipeline reads the same file, whose frames would be "
                   "lost. Choose another location",
                   path);
  GfWriteOptions options = write_options(self);
  return gf_writer_check_path(path, &options, error);
}

static gboolean check_location(GstStackSink *self, GError **error) {
  const char *location = self->active.location;
  if (!location || !*location)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "location is not set. Set it to a file that ends in " GF_WRITABLE_ENDINGS);
  g_autofree char *first = gf_numbered_path(location, 0);
  g_autofree char *taken = self->active.overwrite ? NULL : gf_numbered_path_find_existing(location);
  return check_path(self, first, error) && (!taken || check_path(self, taken, error));
}

static gboolean finish_file(GstStackSink *self, GError **error) {
  gboolean ok = !self->writer || gf_writer_flush(self->writer, error);
  g_clear_pointer(&self->writer, gf_writer_free);
  gst_clear_caps(&self->saved_content);
  return ok;
}

static gboolean apply_settings(GstStackSink *self, GError **error) {
  GST_OBJECT_LOCK(self);
  gboolean same_location =
      self->active.location && g_strcmp0(self->active.location, self->requested.location) == 0;
  gf_properties_copy(properties, &self->active, &self->requested);
  GST_OBJECT_UNLOCK(self);
  if (same_location)
    return TRUE;
  self->next_number = 0;
  return finish_file(self, error) && check_location(self, error);
}

static gboolean refuse_new_caps(GstStackSink *self, GError **error) {
  g_autofree char *before = gst_caps_to_string(self->saved_content);
  g_autofree char *after = gst_caps_to_string(self->intake.content);
  return gf_fail(error, GF_ERROR_INPUT,
                 "%s: The caps changed from %s to %s, and a file holds one kind of array. Put %%d "
                 "in location to start the next file on new caps",
                 self->writer->path, before, after);
}

static gboolean prepare_writer(GstStackSink *self, GError **error) {
  if (!apply_settings(self, error))
    return FALSE;
  if (self->writer && gst_caps_is_equal(self->intake.content, self->saved_content))
    return TRUE;
  if (self->writer && !gf_path_is_numbered(self->active.location))
    return refuse_new_caps(self, error);

  g_autofree char *path = gf_numbered_path(self->active.location, self->next_number);
  if (!finish_file(self, error) || !check_path(self, path, error))
    return FALSE;
  GfWriteOptions options = write_options(self);
  self->writer = gf_writer_new(path, &options, &self->intake.record, error);
  self->saved_content = gst_caps_ref(self->intake.content);
  self->next_number++;
  return self->writer != NULL;
}

static gboolean save_buffer(GstStackSink *self, GstBuffer *buffer, GError **error) {
  GfInput input = {.buffer = buffer};
  return gf_record_intake_check(&self->intake, &input, error) && prepare_writer(self, error) &&
         gf_record_intake_save(&self->intake, &input, self->writer, error);
}

static gboolean report(GstStackSink *self, const GError *error) {
  self->has_failed = TRUE;
  gf_post_error(self, error);
  return FALSE;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstStackSink *self = GST_STACK_SINK(sink);
  g_autoptr(GError) error = NULL;
  if (self->has_failed)
    return GST_FLOW_ERROR;
  return save_buffer(self, buffer, &error) || report(self, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

/* Bad caps fail the next buffer. A refusal would tell upstream that no error has been posted. */
static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  GstStackSink *self = GST_STACK_SINK(sink);
  g_autoptr(GError) error = NULL;
  if (!self->has_failed && !gf_record_intake_set_caps(&self->intake, caps, &error))
    report(self, error);
  return TRUE;
}

/* The file stays open, since a seek may bring more frames. */
static void end_stream(GstStackSink *self) {
  g_autoptr(GError) error = NULL;
  if (self->has_failed)
    return;
  if (!self->writer)
    gf_post_warning(self, "The stream ended before its first buffer, so %s was not written",
                    self->active.location);
  else if (!gf_writer_flush(self->writer, &error))
    report(self, error);
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_GAP) {
    gst_event_unref(event);
    return TRUE;
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    end_stream(GST_STACK_SINK(sink));
    gf_pipeline_prepare_for_eos(GST_ELEMENT(sink));
  }
  return GST_BASE_SINK_CLASS(gst_stack_sink_parent_class)->event(sink, event);
}

static gboolean propose_allocation(GstBaseSink *sink, GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* The source knows how far the work is, even while no buffers, or none with times, come here. */
static gboolean answer_query(GstElement *element, GstQuery *query) {
  return (GST_QUERY_TYPE(query) == GST_QUERY_POSITION &&
          gst_pad_peer_query(GST_BASE_SINK_PAD(element), query)) ||
         GST_ELEMENT_CLASS(gst_stack_sink_parent_class)->query(element, query);
}

static gboolean start(GstElement *element, GError **error) {
  return apply_settings(GST_STACK_SINK(element), error);
}

static void reset(GstElement *element) {
  GstStackSink *self = GST_STACK_SINK(element);
  g_autoptr(GError) error = NULL;
  if (!finish_file(self, &error) && !self->has_failed)
    report(self, error);
  gf_record_intake_clear(&self->intake);
  gf_properties_clear(properties, &self->active);
  self->has_failed = FALSE;
}

static void gst_stack_sink_class_init(GstStackSinkClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Frame stack sink",
      .category = "Sink/File/Video",
      .description = "Saves frames or histograms as a .npy, TIFF or NeXus file",
      .direction = GST_PAD_SINK,
      .caps = GF_INPUT_CAPS "; " GF_HISTOGRAM_CAPS,
      .properties = properties,
      .flags = GST_PARAM_MUTABLE_PLAYING,
      GF_ENDPOINT_SETTINGS(GstStackSink),
      .open = start,
      .close = reset,
  };
  gf_endpoint_class_describe(klass, &details);
  GST_ELEMENT_CLASS(klass)->query = answer_query;

  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  sink_class->set_caps = set_caps;
  sink_class->event = handle_event;
  sink_class->propose_allocation = propose_allocation;
  sink_class->render = render;
}

static void gst_stack_sink_init(GstStackSink *self) {
  GstBaseSink *sink = GST_BASE_SINK(self);
  gst_base_sink_set_sync(sink, FALSE);
  gst_base_sink_set_async_enabled(sink, FALSE);
  /* A camera may have few buffers, and a histogram may be huge. */
  gst_base_sink_set_last_sample_enabled(sink, FALSE);
}
