/* stacksrc: the frames of .npy, TIFF, HDF5, picture and slsDetector files.
 *
 *   gst-launch-1.0 stacksrc location=frames.tif start=10 step=2 ! stacksink location=some.npy
 */
#include "formats/common/detectors.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/late-error.h"
#include "gst/gpufft/messages.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/file-caps.h"
#include "plugins/sciio/playhead.h"

typedef struct {
  char *location, *channel;
  int start, count, step;
  gboolean loop;
  int frames_per_buffer;
  int incomplete, max_missing;
  gboolean pixel_mask, fill_unwritten;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("location", location,
              "A " GF_READABLE_FORMATS " file, or a glob; file::dataset picks a dataset"),
    GF_STRING(
        "channel", channel,
        "A channel's name, or its index from 0 (unset: the file's default, or equal colours)"),
    GF_INT("start", start, "The first frame to read, from 0", .max = G_MAXINT),
    GF_INT("count", count, "How many frames to read (0: all)", .max = G_MAXINT),
    GF_INT("step", step, "Read every so many frames", .initial = 1, .min = 1, .max = G_MAXINT),
    GF_BOOLEAN("loop", loop, "Repeat the chosen frames without end", .initial = FALSE),
    GF_INT("frames-per-buffer", frames_per_buffer, "The most frames that a buffer holds",
           .initial = 1, .min = 1, .max = G_MAXINT),
    GF_CHOICE("incomplete", incomplete, "What becomes of a frame that lacks some of its samples",
              .names = gf_incomplete_names),
    GF_MAX_MISSING_PROPERTY,
    GF_PIXEL_MASK_PROPERTY,
    GF_BOOLEAN("fill-unwritten", fill_unwritten,
               "Take an HDF5 dataset's fill value for data, where nothing was written",
               .initial = FALSE),
    {0}};

struct _GstStackSrc {
  GstPushSrc parent;

  /* Under the object lock. Only the streaming thread, or one that has stopped it, writes `caps`
   * and what follows it. */
  Settings requested;
  int rate_numerator, rate_denominator;
  GstCaps *caps; /* NULL until a file is open */
  GfTimeline timeline;
  GPtrArray *other_files;
  struct {
    guint64 frames, incomplete;
    guint64 absent, unwritten; /* the missing frames that have no place in the file, and that do */
  } stats;

  Settings active;
  GfPlayhead playhead;
};

G_DEFINE_TYPE(GstStackSrc, gst_stack_src, GST_TYPE_PUSH_SRC)

static gboolean open_reader(GstStackSrc *self, GError **error) {
  const Settings *active = &self->active;
  if (!active->location || !*active->location)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "location is not set. Set it to a " GF_READABLE_FORMATS " file");
  gboolean has_channel = active->channel && *active->channel && !g_str_equal(active->channel, "-1");
  GfReadRequest request = {.channel = has_channel ? active->channel : NULL,
                           .first = active->start,
                           .keeps_incomplete = active->incomplete == GF_INCOMPLETE_KEEP,
                           .ignores_mask = !active->pixel_mask,
                           .fills_unwritten = active->fill_unwritten};
  if (gf_playhead_has_open(&self->playhead, active->location, &request))
    return TRUE;
  if (!gf_playhead_open(&self->playhead, active->location, &request, error))
    return FALSE;
  const GfReader *reader = self->playhead.reader;
  GST_OBJECT_LOCK(self);
  g_clear_pointer(&self->other_files, g_ptr_array_unref);
  self->other_files = g_ptr_array_ref(reader->other_files);
  self->stats.absent = reader->missing;
  GST_OBJECT_UNLOCK(self);
  if (reader->notice)
    gf_post_warning(self, "%s: %s", reader->path, reader->notice);
  return TRUE;
}

/* The caller holds the object lock. */
static void update_length(GstStackSrc *self) {
  const GfPlayhead *playhead = &self->playhead;
  guint64 left = playhead->selected - MIN(playhead->cursor, playhead->selected);
  self->timeline.length = playhead->loops ? -1 : (gint64)(self->timeline.position + left);
  GST_BASE_SRC(self)->segment.duration = gf_timeline_duration(&self->timeline);
}

static gboolean apply_settings(GstStackSrc *self, GError **error) {
  GfPlayhead *playhead = &self->playhead;
  const Settings *active = &self->active;
  if (!gf_properties_check(properties, active, error) || !open_reader(self, error) ||
      !gf_playhead_select(playhead, active->count, active->step, active->loop,
                          active->frames_per_buffer, error))
    return FALSE;

  GST_OBJECT_LOCK(self);
  const GfFrameInfo *info = &playhead->reader->info;
  if (!self->caps && self->timeline.rate_numerator == 0 && info->rate_numerator > 0)
    self->timeline = (GfTimeline){.rate_numerator = info->rate_numerator,
                                  .rate_denominator = info->rate_denominator};
  gst_caps_take(&self->caps,
                gf_offered_caps(playhead->reader, &self->timeline, active->frames_per_buffer));
  update_length(self);
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static gboolean open_file(GstElement *element, GError **error) {
  GstStackSrc *self = GST_STACK_SRC(element);
  gf_endpoint_adopt_settings(self);
  GST_OBJECT_LOCK(self);
  self->timeline = (GfTimeline){.rate_numerator = self->rate_numerator,
                                .rate_denominator = self->rate_denominator};
  memset(&self->stats, 0, sizeof self->stats);
  GST_OBJECT_UNLOCK(self);
  if (self->timeline.rate_numerator < 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "framerate=%d/%d is out of range: it must be 0/1 or more",
                   self->timeline.rate_numerator, self->timeline.rate_denominator);
  return apply_settings(self, error);
}

static void close_file(GstElement *element) {
  GstStackSrc *self = GST_STACK_SRC(element);
  gf_playhead_clear(&self->playhead);
  GST_OBJECT_LOCK(self);
  g_clear_pointer(&self->other_files, g_ptr_array_unref);
  gst_clear_caps(&self->caps);
  GST_OBJECT_UNLOCK(self);
}

GPtrArray *gst_stack_src_ref_other_files(GstStackSrc *self) {
  GST_OBJECT_LOCK(self);
  GPtrArray *files = self->other_files ? g_ptr_array_ref(self->other_files) : NULL;
  GST_OBJECT_UNLOCK(self);
  return files;
}

static GstCaps *get_caps(GstBaseSrc *source, GstCaps *filter) {
  GstStackSrc *self = GST_STACK_SRC(source);
  GST_OBJECT_LOCK(self);
  g_autoptr(GstCaps) caps = self->caps ? gst_caps_ref(self->caps) : NULL;
  GST_OBJECT_UNLOCK(self);
  if (!caps)
    caps = gst_pad_get_pad_template_caps(GST_BASE_SRC_PAD(source));
  return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&caps);
}

/* Says what the file holds, where GStreamer would only say "not-negotiated". */
static gboolean negotiate(GstBaseSrc *source) {
  GstStackSrc *self = GST_STACK_SRC(source);
  g_autoptr(GstCaps) shared = gst_pad_peer_query_caps(GST_BASE_SRC_PAD(source), self->caps);
  if (!gst_caps_is_empty(shared))
    return GST_BASE_SRC_CLASS(gst_stack_src_parent_class)->negotiate(source);
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(GST_BASE_SRC_PAD(source), NULL);
  g_autofree char *ours = gst_caps_to_string(self->caps), *theirs = gst_caps_to_string(wanted);
  g_autoptr(GError) error =
      g_error_new(GF_ERROR, GF_ERROR_INPUT,
                  "%s gives %s, but the next element takes %s. Correct the caps, or put gpuconvert "
                  "between; framerate and frames-per-buffer are properties of stacksrc",
                  self->playhead.reader->path, ours, theirs);
  gf_post_error(self, error);
  return FALSE;
}

static GstCaps *fixate(GstBaseSrc *source, GstCaps *caps) {
  caps = gst_caps_make_writable(gst_caps_fixate(caps));
  gf_add_default_fields(caps, GST_STACK_SRC(source)->playhead.reader);
  return caps;
}

static gboolean is_seekable(GstBaseSrc *source) {
  return TRUE;
}

static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  GstStackSrc *self = GST_STACK_SRC(source);
  if (!self->playhead.reader)
    return FALSE;
  gf_settle_late_error(self);
  guint64 frame =
      gf_playhead_seek(&self->playhead, gf_timeline_frame_at(&self->timeline, segment->position));
  GST_OBJECT_LOCK(self);
  self->timeline.position = frame;
  update_length(self);
  GST_OBJECT_UNLOCK(self);
  segment->duration = gf_timeline_duration(&self->timeline);
  return TRUE;
}

/* FALSE while no file is open. */
static gboolean copy_timeline(GstStackSrc *self, GfTimeline *timeline) {
  GST_OBJECT_LOCK(self);
  *timeline = self->timeline;
  gboolean is_open = self->caps != NULL;
  GST_OBJECT_UNLOCK(self);
  return is_open;
}

static gboolean handle_event(GstBaseSrc *source, GstEvent *event) {
  GfTimeline timeline;
  /* By the time that do_seek could refuse, the pipeline has been flushed. */
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK &&
      !(copy_timeline(GST_STACK_SRC(source), &timeline) && gf_timeline_can_seek(&timeline, event)))
    return FALSE;
  return GST_BASE_SRC_CLASS(gst_stack_src_parent_class)->event(source, event);
}

static gboolean answer_query(GstBaseSrc *source, GstQuery *query) {
  GfTimeline timeline;
  switch (GST_QUERY_TYPE(query)) {
  case GST_QUERY_POSITION:
  case GST_QUERY_DURATION:
  case GST_QUERY_SEEKING:
  case GST_QUERY_CONVERT:
    return copy_timeline(GST_STACK_SRC(source), &timeline) && gf_timeline_answer(&timeline, query);
  default:
    return GST_BASE_SRC_CLASS(gst_stack_src_parent_class)->query(source, query);
  }
}

static guint64 frames_left(GstStackSrc *self) {
  const GfTimeline *timeline = &self->timeline;
  GstClockTime stop = GST_BASE_SRC(self)->segment.stop;
  guint64 end = timeline->length < 0 ? G_MAXUINT64 : (guint64)timeline->length;
  if (GST_CLOCK_TIME_IS_VALID(stop))
    end = MIN(end, gf_timeline_frames_before(timeline, stop));
  return end - MIN(timeline->position, end);
}

static guint64 count_missing(const GstStackSrc *self) {
  return self->stats.absent + self->stats.unwritten;
}

static gboolean check_losses(GstElement *element, GError **error) {
  const GstStackSrc *self = GST_STACK_SRC(element);
  if (gf_check_losses(count_missing(self), self->stats.incomplete, self->active.max_missing, error))
    return TRUE;
  g_prefix_error(error, "%s: ", self->playhead.reader->path);
  return FALSE;
}

static void warn_of_first_loss(GstStackSrc *self, const GfTakenFrames *taken) {
  const char *path = self->playhead.reader->path;
  if (taken->label.status == GF_FRAME_UNWRITTEN && self->stats.unwritten == 0)
    gf_post_warning(self,
                    "%s: Frame number %" G_GUINT64_FORMAT " was never written. Such frames are "
                    "left out, and counted as missing",
                    path, taken->label.number);
  if (gf_frame_is_incomplete(taken->label.status) && self->stats.incomplete == 0)
    gf_post_warning(self, "%s: Frame number %" G_GUINT64_FORMAT " lacks some of its samples. %s",
                    path, taken->label.number,
                    taken->buffer
                        ? "Such frames are counted, and have no data there"
                        : "Such frames are dropped and counted; incomplete=keep keeps them");
}

static void account_for(GstStackSrc *self, const GfTakenFrames *taken) {
  warn_of_first_loss(self, taken);
  GST_OBJECT_LOCK(self);
  self->stats.frames += taken->buffer ? taken->frames : 0;
  self->stats.unwritten += taken->label.status == GF_FRAME_UNWRITTEN ? taken->frames : 0;
  self->stats.incomplete += gf_frame_is_incomplete(taken->label.status) ? taken->frames : 0;
  self->timeline.position += taken->frames;
  /* GstBaseSrc follows timestamps, and there may be none. */
  GST_BASE_SRC(self)->segment.position =
      gf_timeline_time_of(&self->timeline, self->timeline.position);
  GST_OBJECT_UNLOCK(self);
}

/* Takes the frames of one buffer, and leaves `buffer` NULL if they are dropped. */
static gboolean take_frames(GstStackSrc *self, GstBuffer **buffer, GError **error) {
  GfPlayhead *playhead = &self->playhead;
  GfTakenFrames taken;
  if (!playhead->allocator) {
    playhead->allocator = gf_allocator_new_for_source(GST_BASE_SRC_PAD(self));
    playhead->chunk_store.allocator = gf_allocator_new_for_source(GST_BASE_SRC_PAD(self));
    playhead->chunk_takers = gf_ask_for_chunk_takers(GST_BASE_SRC_PAD(self));
  }
  if (!gf_playhead_take(playhead, &self->timeline, frames_left(self), &taken, error))
    return FALSE;
  account_for(self, &taken);
  *buffer = taken.buffer;
  return playhead->dropped_in_a_row < playhead->selected ||
         gf_fail(error, GF_ERROR_INPUT, "%s: %s", playhead->reader->path,
                 self->stats.incomplete > 0
                     ? "Every frame lacks samples. Set incomplete=keep to read them"
                     : "No frame was ever written. Set fill-unwritten=true to read the fill value");
}

/* GstBaseSrc answers GST_FLOW_ERROR with EOS too, and adds a second, vague error. */
static GstFlowReturn end_with_error(GstStackSrc *self, const GError *error) {
  /* No EOS follows a segment seek. And a run that has failed goes on only if the application wants
   * it to, as after a seek, so it must hear of this too. */
  if (GST_BASE_SRC(self)->segment.flags & GST_SEGMENT_FLAG_SEGMENT || gf_run_has_failed(self))
    gf_post_error(self, error);
  else
    gf_post_error_at_end(self, error);
  return GST_FLOW_EOS;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **buffer) {
  GstStackSrc *self = GST_STACK_SRC(source);
  g_autoptr(GError) error = NULL;
  if (gf_endpoint_adopt_settings(self)) {
    if (!apply_settings(self, &error))
      return end_with_error(self, error);
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_duration_changed(GST_OBJECT(self)));
    if (!gst_base_src_negotiate(GST_BASE_SRC(self)))
      return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(self)) ? GST_FLOW_FLUSHING
                                                         : GST_FLOW_NOT_NEGOTIATED;
  }

  while (frames_left(self) > 0) {
    if (!take_frames(self, buffer, &error))
      return end_with_error(self, error);
    if (*buffer)
      return GST_FLOW_OK;
    if (GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(self)))
      return GST_FLOW_FLUSHING;
  }
  if (self->stats.unwritten > 1)
    gf_post_warning(self, "%s: %" G_GUINT64_FORMAT " frames in all were never written",
                    self->playhead.reader->path, self->stats.unwritten);
  if (self->stats.incomplete > 1)
    gf_post_warning(self, "%s: %" G_GUINT64_FORMAT " frames in all were incomplete",
                    self->playhead.reader->path, self->stats.incomplete);
  return check_losses(GST_ELEMENT(self), &error) ? GST_FLOW_EOS : end_with_error(self, error);
}

/* `framerate` and `stats` are the properties outside the table. */
static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstStackSrc *self = GST_STACK_SRC(object);
  if (gf_property_of(spec)) {
    gf_endpoint_set_property(object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK(self);
  self->rate_numerator = gst_value_get_fraction_numerator(value);
  self->rate_denominator = gst_value_get_fraction_denominator(value);
  GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstStackSrc *self = GST_STACK_SRC(object);
  if (gf_property_of(spec)) {
    gf_endpoint_get_property(object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK(self);
  if (GST_VALUE_HOLDS_FRACTION(value))
    gst_value_set_fraction(value, self->rate_numerator, self->rate_denominator);
  else
    g_value_take_boxed(value, gst_structure_new("stacksrc-stats", "frames", G_TYPE_UINT64,
                                                self->stats.frames, "missing", G_TYPE_UINT64,
                                                count_missing(self), "incomplete", G_TYPE_UINT64,
                                                self->stats.incomplete, NULL));
  GST_OBJECT_UNLOCK(self);
}

static void gst_stack_src_class_init(GstStackSrcClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Frame stack source",
      .category = "Source/File/Video",
      .description = "Reads frames from .npy, TIFF, HDF5, picture and slsDetector files",
      .direction = GST_PAD_SRC,
      .caps = GF_FRAME_CAPS "; " GF_HISTOGRAM_CAPS "; " GF_PROFILE_CAPS,
      .properties = properties,
      .flags = GST_PARAM_MUTABLE_PLAYING,
      GF_ENDPOINT_SETTINGS(GstStackSrc),
      .open = open_file,
      .close = close_file,
      .check_ending = check_losses,
  };
  guint framerate_id = gf_endpoint_class_describe(klass, &details);
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property(
      object_class, framerate_id,
      gst_param_spec_fraction(
          "framerate", "framerate", "Frames a second (0/1: the file's, or no timestamps)",
          -G_MAXINT, 1, G_MAXINT, 1, 0, 1,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property(
      object_class, framerate_id + 1,
      g_param_spec_boxed("stats", "stats", "The frames given, missing and incomplete",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));

  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->get_caps = get_caps;
  source_class->negotiate = negotiate;
  source_class->fixate = fixate;
  source_class->is_seekable = is_seekable;
  source_class->do_seek = do_seek;
  source_class->event = handle_event;
  source_class->query = answer_query;
  GST_PUSH_SRC_CLASS(klass)->create = create;
}

static void gst_stack_src_init(GstStackSrc *self) {
  self->rate_denominator = 1;
  gst_base_src_set_automatic_eos(GST_BASE_SRC(self), FALSE);
}
