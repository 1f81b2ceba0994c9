/* stacksink: saves frames or histograms as .npy, TIFF or NeXus.
 *
 *   gst-launch-1.0 videotestsrc num-buffers=10 ! video/x-raw,format=GRAY16_LE \
 *     ! stacksink location=frames.npy
 */
#include "core/parallel.h"
#include "formats/common/numbered-path.h"
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/late-error.h"
#include "gst/gpufft/messages.h"
#include "gst/gpufft/queries.h"
#include "gst/gpufft/series.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/location-claim.h"
#include "plugins/sciio/pipeline.h"
#include "plugins/sciio/record-intake.h"

/* Anything smaller is written in little more time than it takes to hand it to another thread. */
#define LEAST_BYTES_BEHIND ((gsize)512 << 10)
/* Two of anything larger may not fit in memory. */
#define MOST_BYTES_BEHIND ((gsize)256 << 20)

static const char *const compression_names[] = {"none", "gzip", "bslz4", NULL};

typedef struct {
  char *location;
  gboolean overwrite;
  int compression;
} Settings;

static const GfProperty properties[] = {
    GF_STRING(
        "location", location,
        "The file, ending in " GF_WRITABLE_ENDINGS
        ". With %d or %04d, each acquisition and new caps start the next; %% is a percent sign"),
    GF_BOOLEAN("overwrite", overwrite, "Replace a file that exists", .initial = FALSE),
    GF_CHOICE("compression", compression, "Of a .h5 file; a change applies to the next file",
              .names = compression_names),
    {0}};

struct _GstStackSink {
  GstBaseSink parent;
  Settings requested; /* under the object lock */
  Settings active;

  /* While another thread saves `behind`, all that follows is that thread's. */
  GfParallelLoop *saving;
  GfInput behind;

  char *location; /* in use: after a refusal, `active` has another */
  GfLocationClaim *claim;
  GfRecordIntake intake;
  GfWriter *writer;
  GstCaps *saved_content; /* what `writer` holds */
  guint next_number;
  gboolean has_had_buffer, has_failed;
  guint caveats_told; /* GfCaveats */
  gboolean has_told_of_marks, has_told_of_beam, has_told_of_description;
};

G_DEFINE_TYPE(GstStackSink, gst_stack_sink, GST_TYPE_BASE_SINK)

static GfWriteOptions write_options(const GstStackSink *self) {
  return (GfWriteOptions){self->active.overwrite, self->active.compression};
}

static gboolean check_paths(GstStackSink *self, const GPtrArray *paths, GError **error) {
  GfWriteOptions options = write_options(self);
  if (!gf_pipeline_check_unused(GST_ELEMENT(self), paths, error))
    return FALSE;
  for (guint i = 0; i < paths->len; i++)
    if (!gf_writer_check_path(paths->pdata[i], &options, error))
      return FALSE;
  return TRUE;
}

/* Looks at every file that the location reaches, so that a run does not fail hours in. */
static GfLocationClaim *claim_location(GstStackSink *self, const char *location, GError **error) {
  if (!gf_is_set(location)) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "location is not set. Set it to a file that ends in " GF_WRITABLE_ENDINGS);
    return NULL;
  }
  /* A file that exists is judged after the claim, when no other sink can be about to make one. */
  GfWriteOptions options = {.overwrites = TRUE, .compression = self->active.compression};
  g_autofree char *first = gf_numbered_path(location, 0);
  if (!gf_numbered_path_check(location, error) || !gf_writer_check_path(first, &options, error))
    return NULL;
  g_autoptr(GfLocationClaim) claim = gf_location_claim_new(location, error);
  if (!claim)
    return NULL;
  g_autoptr(GPtrArray) existing = gf_numbered_path_list_existing(location);
  return check_paths(self, existing, error) ? g_steal_pointer(&claim) : NULL;
}

static gboolean finish_file(GstStackSink *self, GError **error) {
  gboolean ok = !self->writer || gf_writer_flush(self->writer, error);
  g_clear_pointer(&self->writer, gf_writer_free);
  gst_clear_caps(&self->saved_content);
  return ok;
}

static void leave_location(GstStackSink *self) {
  g_clear_pointer(&self->claim, gf_location_claim_free);
  g_clear_pointer(&self->location, g_free);
  self->next_number = 0;
}

/* The last location stays in use if the new one is refused. */
static gboolean apply_settings(GstStackSink *self, GError **error) {
  gboolean has_changed = gf_endpoint_adopt_settings(self);
  if (self->location && (!has_changed || g_strcmp0(self->location, self->active.location) == 0))
    return TRUE;
  g_autoptr(GfLocationClaim) claim = claim_location(self, self->active.location, error);
  if (!claim || !finish_file(self, error))
    return FALSE;
  leave_location(self);
  self->claim = g_steal_pointer(&claim);
  self->location = g_strdup(self->active.location);
  return TRUE;
}

/* The run fails, but the buffer may be the result of hours, so it goes to a file of its own. */
static void refuse_new_caps(GstStackSink *self, GError **refusal) {
  g_autofree char *before = gst_caps_to_string(self->saved_content);
  g_autofree char *after = gst_caps_to_string(self->intake.content);
  g_clear_error(refusal);
  g_set_error(refusal, GF_ERROR, GF_ERROR_INPUT,
              "%s: The caps changed from %s to %s, and a file holds one kind of array. Put %%d "
              "in location to start the next file on new caps",
              self->writer->path, before, after);
  g_autofree char *beside = gf_path_beside(self->writer->path);
  g_free(self->location);
  self->location = gf_numbered_path_escape(beside);
}

static gboolean start_next_file(GstStackSink *self, GError **error) {
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(paths, gf_numbered_path(self->location, self->next_number));
  if (!finish_file(self, error) || !gf_pipeline_check_unused(GST_ELEMENT(self), paths, error))
    return FALSE;
  GfWriteOptions options = write_options(self);
  self->writer = gf_writer_new(paths->pdata[0], &options, &self->intake.input.frame, error);
  self->saved_content = gst_caps_ref(self->intake.content);
  if (self->writer && self->next_number == 0 && self->active.compression != GF_COMPRESSION_NONE &&
      gf_record_traits(&self->writer->record)->is_list)
    gf_post_warning(self, "%s: A list of clusters is saved without compression",
                    self->writer->path);
  self->next_number++;
  return self->writer != NULL;
}

/* These may change from one series to the next, which is no reason to end a recording. */
static void warn_of_stricter_marks(GstStackSink *self) {
  if (!self->has_told_of_marks)
    gf_post_warning(self,
                    "%s: The pixel mask or max-valid has changed, and the file has one of each. It "
                    "flags every pixel that any mask does, and keeps the lowest max-valid. Put %%d "
                    "in location to start the next file instead",
                    self->writer->path);
  self->has_told_of_marks = TRUE;
}

static void warn_of_new_beam(GstStackSink *self) {
  if (!self->has_told_of_beam && !gf_beams_are_equal(&self->writer->record.beam, &(GfBeam){0}))
    gf_post_warning(self,
                    "%s: The wavelength, distance or beam centre has changed, so the file keeps "
                    "only those that have not. Put %%d in location to start the next file instead",
                    self->writer->path);
  self->has_told_of_beam = TRUE;
}

static gboolean prepare_writer(GstStackSink *self, const GfInput *input, GError **refusal,
                               GError **error) {
  if (!self->writer)
    return start_next_file(self, error);
  gboolean has_new_caps = !gst_caps_is_equal(self->intake.content, self->saved_content);
  gboolean has_new_marks =
      self->writer->format->holds_metadata && gf_record_intake_marks_change(&self->intake, input);
  gboolean has_new_beam =
      self->writer->format->holds_metadata && gf_record_intake_beam_changes(&self->intake);
  gboolean is_numbered = gf_path_is_numbered(self->location);
  if (has_new_caps && !is_numbered)
    refuse_new_caps(self, refusal);
  if (has_new_caps || ((has_new_marks || has_new_beam) && is_numbered))
    return start_next_file(self, error);
  if (has_new_marks)
    warn_of_stricter_marks(self);
  if (has_new_beam)
    warn_of_new_beam(self);
  return TRUE;
}

static void tell_what_the_file_lacks(GstStackSink *self, const GfInput *input) {
  guint untold = gf_record_intake_caveats(&self->intake, input) & ~self->caveats_told;
  if (untold == 0 || self->writer->format->holds_metadata)
    return;
  self->caveats_told |= untold;
  gf_post_warning(self,
                  "%s: This format cannot hold%s%s%s so bad samples in it will pass for data. End "
                  "location in .h5, which can",
                  self->writer->path, untold & GF_HAS_MAX_VALID ? " max-valid," : "",
                  untold & GF_HAS_MASK ? " the pixel mask," : "",
                  untold & GF_IS_INCOMPLETE ? " which frames are incomplete," : "");
}

static void tell_what_the_build_lacks(GstStackSink *self, GstBuffer *buffer) {
  const GfWriterFormat *format = self->writer->format;
  if (self->has_told_of_description || !format->holds_metadata || format->describe ||
      !gf_buffer_get_acquisition(buffer))
    return;
  self->has_told_of_description = TRUE;
  gf_post_warning(self,
                  "%s: The plugin was built without libhdf5, so the instrument, angles, times and "
                  "lists of lost frames are not saved. Install its development files and build "
                  "with -Dhdf5=enabled",
                  self->writer->path);
}

static void report(GstStackSink *self, const GError *error) {
  self->has_failed = TRUE;
  gf_post_error(self, error);
}

static gboolean save_input(GstStackSink *self, GfInput *input) {
  g_autoptr(GError) error = NULL;
  if (!gf_record_intake_save(&self->intake, input, self->writer, &error)) {
    report(self, error);
    return FALSE;
  }
  tell_what_the_file_lacks(self, input);
  tell_what_the_build_lacks(self, input->buffer);
  return TRUE;
}

/* A file's first buffer gives it its name, which the next steps count on. */
static gboolean may_save_behind(const GstStackSink *self, GstBuffer *buffer) {
  gsize bytes = gst_buffer_get_size(buffer);
  return bytes >= LEAST_BYTES_BEHIND && bytes <= MOST_BYTES_BEHIND && self->writer->records > 0 &&
         !gf_record_traits(&self->writer->record)->spans_frames && gf_buffer_may_be_kept(buffer);
}

static void save_behind(gpointer data, gsize index, int worker) {
  GstStackSink *self = data;
  save_input(self, &self->behind);
  gst_clear_buffer(&self->behind.buffer);
}

static void catch_up(GstStackSink *self) {
  g_clear_pointer(&self->saving, gf_parallel_finish);
}

/* A `refusal` of the location or the caps ends the run, but what is on its way is still saved. */
static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstStackSink *self = GST_STACK_SINK(sink);
  g_autoptr(GError) refusal = NULL;
  g_autoptr(GError) error = NULL;
  GfInput input = {.buffer = buffer};
  catch_up(self);
  if (self->has_failed)
    return GST_FLOW_ERROR;
  self->has_had_buffer = TRUE;
  apply_settings(self, &refusal);
  if (!gf_record_intake_check(&self->intake, &input, &error) ||
      !prepare_writer(self, &input, &refusal, &error)) {
    report(self, error);
    return GST_FLOW_ERROR;
  }
  if (!refusal && may_save_behind(self, buffer)) {
    self->behind = input;
    gst_buffer_ref(buffer);
    self->saving = gf_parallel_start(1, save_behind, self);
    return GST_FLOW_OK;
  }
  if (save_input(self, &input) && refusal) {
    g_autoptr(GError) told =
        g_error_new(refusal->domain, refusal->code, "%s. The rest is saved in %s", refusal->message,
                    self->writer->path);
    gf_post_error(self, told);
  }
  return self->has_failed || refusal ? GST_FLOW_ERROR : GST_FLOW_OK;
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
  if (!self->has_had_buffer) {
    g_autofree char *path = gf_numbered_path(self->location, 0);
    g_set_error(&error, GF_ERROR, GF_ERROR_INPUT,
                "The stream ended before its first buffer, so %s was not written. Check that the "
                "source gives frames, and enough of them for the elements after it",
                path);
    gf_post_error_at_end(self, error);
  } else if (self->writer && !gf_writer_flush(self->writer, &error)) {
    report(self, error);
  }
}

static gboolean splits_series(GstStackSink *self) {
  GST_OBJECT_LOCK(self);
  const char *location = self->requested.location;
  gboolean is_numbered = location && gf_path_is_numbered(location);
  GST_OBJECT_UNLOCK(self);
  return is_numbered;
}

static void end_series(GstStackSink *self) {
  g_autoptr(GError) error = NULL;
  if (!self->has_failed && gf_path_is_numbered(self->location) && !finish_file(self, &error))
    report(self, error);
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  if (GST_EVENT_IS_SERIALIZED(event) && GST_EVENT_TYPE(event) != GST_EVENT_GAP)
    catch_up(GST_STACK_SINK(sink));
  if (gf_event_is_series_end(event))
    end_series(GST_STACK_SINK(sink));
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

static gboolean takes_packed_frames(GstStackSink *self) {
  GST_OBJECT_LOCK(self);
  gboolean takes = self->requested.compression == GF_COMPRESSION_BSLZ4;
  GST_OBJECT_UNLOCK(self);
  return takes;
}

static gboolean answer_pad_query(GstBaseSink *sink, GstQuery *query) {
  if (gf_query_has_name(query, GF_PACKED_FRAMES_QUERY))
    return takes_packed_frames(GST_STACK_SINK(sink));
  return gf_query_is_splits_series(query)
             ? splits_series(GST_STACK_SINK(sink))
             : GST_BASE_SINK_CLASS(gst_stack_sink_parent_class)->query(sink, query);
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
  catch_up(self);
  if (!finish_file(self, &error) && !self->has_failed)
    report(self, error);
  leave_location(self);
  gf_record_intake_clear(&self->intake);
  self->has_had_buffer = self->has_failed = self->has_told_of_marks = self->has_told_of_beam =
      FALSE;
  self->has_told_of_description = FALSE;
  self->caveats_told = 0;
}

static void gst_stack_sink_class_init(GstStackSinkClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Frame stack sink",
      .category = "Sink/File/Video",
      .description = "Saves frames, histograms or clusters as a .npy, TIFF or NeXus file",
      .direction = GST_PAD_SINK,
      .caps = GF_INPUT_CAPS "; " GF_HISTOGRAM_CAPS "; " GF_CLUSTER_CAPS "; " GF_PROFILE_CAPS,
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
  sink_class->query = answer_pad_query;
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
