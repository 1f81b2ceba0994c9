/* stacksrc: the frames of .npy, TIFF, HDF5 and slsDetector files.
 *
 *   gst-launch-1.0 stacksrc location=frames.tif start=10 step=2 ! stacksink location=some.npy
 */
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/messages.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/file-caps.h"
#include "plugins/sciio/playhead.h"
#include "plugins/sciio/selection.h"

enum { DROP_INCOMPLETE, KEEP_INCOMPLETE };
static const char *const incomplete_names[] = {"drop", "keep", NULL};

typedef struct {
  char *location;
  int channel, start, count, step;
  gboolean loop;
  int frames_per_buffer;
  int incomplete;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("location", location,
              "A " GF_READABLE_FORMATS " file, or a glob; file::dataset picks a dataset"),
    GF_INT("channel", channel, "The channel of a colour image, from 0 (-1: all must be equal)",
           .initial = GF_UNSTATED, .max = G_MAXINT),
    GF_INT("start", start, "The first frame to read, from 0", .max = G_MAXINT),
    GF_INT("count", count, "How many frames to read (0: all)", .max = G_MAXINT),
    GF_INT("step", step, "Read every so many frames", .initial = 1, .min = 1, .max = G_MAXINT),
    GF_BOOLEAN("loop", loop, "Repeat the chosen frames without end", .initial = FALSE),
    GF_INT("frames-per-buffer", frames_per_buffer, "The most frames that a buffer holds",
           .initial = 1, .min = 1, .max = G_MAXINT),
    GF_CHOICE("incomplete", incomplete, "What becomes of a frame that lost packets or a port",
              .names = incomplete_names),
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
    guint64 frames, missing, incomplete;
  } stats;

  Settings active;
  char *opened_location;
  GfPlayhead playhead;
  GfAllocator *allocator;
  guint64 next_number; /* GST_BUFFER_OFFSET_NONE after a break */
  guint64 dropped_in_a_row;
};

G_DEFINE_TYPE(GstStackSrc, gst_stack_src, GST_TYPE_PUSH_SRC)

static void adopt_reader(GstStackSrc *self, GfReader *reader) {
  g_clear_pointer(&self->playhead.reader, gf_reader_free);
  self->playhead.reader = reader;
  g_free(self->opened_location);
  self->opened_location = reader ? g_strdup(self->active.location) : NULL;
  GST_OBJECT_LOCK(self);
  g_clear_pointer(&self->other_files, g_ptr_array_unref);
  if (reader) {
    self->other_files = g_ptr_array_ref(reader->other_files);
    self->stats.missing = reader->missing;
  }
  GST_OBJECT_UNLOCK(self);
  if (reader && reader->notice)
    gf_post_warning(self, "%s: %s", reader->path, reader->notice);
}

static gboolean open_reader(GstStackSrc *self, GError **error) {
  const Settings *active = &self->active;
  if (!active->location || !*active->location)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "location is not set. Set it to a " GF_READABLE_FORMATS " file");
  GfReadRequest request = {active->channel, active->start, active->incomplete == KEEP_INCOMPLETE};
  const GfReadRequest *old = self->playhead.reader ? &self->playhead.reader->request : NULL;
  gboolean same_start =
      old && g_str_equal(self->opened_location, active->location) && old->first == request.first;
  if (same_start && old->channel == request.channel &&
      old->keeps_incomplete == request.keeps_incomplete)
    return TRUE;

  GfReader *reader = gf_reader_open(active->location, &request, error);
  if (!reader)
    return FALSE;
  adopt_reader(self, reader);
  if (!same_start) {
    self->playhead.cursor = 0;
    self->next_number = GST_BUFFER_OFFSET_NONE;
  }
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
  if (!gf_properties_check(properties, &self->active, error) || !open_reader(self, error) ||
      !gf_count_selected_frames(playhead->reader, self->active.count, self->active.step,
                                &playhead->selected, error))
    return FALSE;
  playhead->step = self->active.step;
  playhead->loops = self->active.loop;
  self->dropped_in_a_row = 0;

  GST_OBJECT_LOCK(self);
  const GfFrameInfo *info = &playhead->reader->info;
  if (!self->caps && self->timeline.rate_numerator == 0 && info->rate_numerator > 0)
    self->timeline = (GfTimeline){.rate_numerator = info->rate_numerator,
                                  .rate_denominator = info->rate_denominator};
  gst_caps_take(&self->caps,
                gf_offered_caps(playhead->reader, &self->timeline, self->active.frames_per_buffer));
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
  adopt_reader(self, NULL);
  gst_clear_object(&self->allocator);
  GST_OBJECT_LOCK(self);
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
  GfPlayhead *playhead = &self->playhead;
  if (!playhead->reader)
    return FALSE;
  guint64 frame = gf_timeline_frame_at(&self->timeline, segment->position);
  playhead->cursor = playhead->loops ? frame % playhead->selected : MIN(frame, playhead->selected);
  self->next_number = GST_BUFFER_OFFSET_NONE;
  self->dropped_in_a_row = 0;
  GST_OBJECT_LOCK(self);
  self->timeline.position = playhead->loops ? frame : playhead->cursor;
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

static guint64 frames_per_buffer(const GstStackSrc *self) {
  return self->playhead.reader->histogram.bins > 0 ? 1 : self->active.frames_per_buffer;
}

static GstBuffer *read_buffer(GstStackSrc *self, guint64 frames, GError **error) {
  if (!self->allocator)
    self->allocator = gf_allocator_new_for_source();
  gsize frame_bytes = gf_reader_record_bytes(self->playhead.reader);
  gsize most_frames = MAX(frames, MIN(frames_per_buffer(self), self->playhead.selected));
  g_autoptr(GstBuffer) buffer = gf_allocator_new_buffer(self->allocator, most_frames * frame_bytes,
                                                        frames * frame_bytes, error);
  if (!buffer) {
    g_prefix_error(error, "With frames-per-buffer=%d: ", self->active.frames_per_buffer);
    return NULL;
  }
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE)) {
    g_propagate_error(error, gf_buffer_dup_map_error(buffer));
    return NULL;
  }
  gboolean ok = gf_playhead_read(&self->playhead, frames, map.data, error);
  gst_buffer_unmap(buffer, &map);
  return ok ? g_steal_pointer(&buffer) : NULL;
}

static void stamp(GstStackSrc *self, GstBuffer *buffer, guint64 frames,
                  const GfRecordLabel *label) {
  gf_timeline_stamp(&self->timeline, buffer, frames);
  if (gf_playhead_has_numbers(&self->playhead)) {
    GST_BUFFER_OFFSET(buffer) = label->number;
    GST_BUFFER_OFFSET_END(buffer) = label->end;
  }
  /* Cumulative histograms all start at the same frame. */
  gboolean follows = self->playhead.reader->histogram.bins > 0
                         ? self->next_number != GST_BUFFER_OFFSET_NONE
                         : self->next_number == GST_BUFFER_OFFSET(buffer);
  if (!follows)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  if (label->is_incomplete)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  self->next_number = GST_BUFFER_OFFSET_END(buffer);
}

static void advance(GstStackSrc *self, guint64 frames, const GfRecordLabel *label,
                    gboolean is_dropped) {
  if (label->is_incomplete && self->stats.incomplete == 0)
    gf_post_warning(self, "%s: Frame number %" G_GUINT64_FORMAT " lacks packets or a port. %s",
                    self->playhead.reader->path, label->number,
                    is_dropped
                        ? "Such frames are dropped and counted; incomplete=keep keeps them"
                        : "Such frames are counted, and have all bits set where data is lost");
  gf_playhead_advance(&self->playhead, frames);
  self->dropped_in_a_row = is_dropped ? self->dropped_in_a_row + frames : 0;
  GST_OBJECT_LOCK(self);
  self->stats.frames += is_dropped ? 0 : frames;
  self->stats.incomplete += label->is_incomplete ? frames : 0;
  self->timeline.position += frames;
  /* GstBaseSrc follows timestamps, and there may be none. */
  GST_BASE_SRC(self)->segment.position =
      gf_timeline_time_of(&self->timeline, self->timeline.position);
  GST_OBJECT_UNLOCK(self);
}

/* Takes the frames of one buffer, and leaves `buffer` NULL if they are dropped. */
static gboolean take_frames(GstStackSrc *self, GstBuffer **buffer, GError **error) {
  guint64 frames = MIN(frames_left(self), frames_per_buffer(self));
  GfRecordLabel label;
  if (!gf_playhead_plan(&self->playhead, &frames, &label, error))
    return FALSE;
  gboolean is_dropped = label.is_incomplete && self->active.incomplete == DROP_INCOMPLETE;
  *buffer = is_dropped ? NULL : read_buffer(self, frames, error);
  if (*buffer)
    stamp(self, *buffer, frames, &label);
  else if (!is_dropped)
    return FALSE;
  advance(self, frames, &label, is_dropped);
  return self->dropped_in_a_row < self->playhead.selected ||
         gf_fail(error, GF_ERROR_INPUT,
                 "%s: Every frame lacks packets or a port. Set incomplete=keep to read them",
                 self->playhead.reader->path);
}

/* GstBaseSrc answers GST_FLOW_ERROR with EOS too, and adds a second, vague error. */
static GstFlowReturn end_with_error(GstStackSrc *self, const GError *error) {
  gf_post_error(self, error);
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
  if (self->stats.incomplete > 1)
    gf_post_warning(self, "%s: %" G_GUINT64_FORMAT " frames in all were incomplete",
                    self->playhead.reader->path, self->stats.incomplete);
  return GST_FLOW_EOS;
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
                                                self->stats.missing, "incomplete", G_TYPE_UINT64,
                                                self->stats.incomplete, NULL));
  GST_OBJECT_UNLOCK(self);
}

static void gst_stack_src_class_init(GstStackSrcClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Frame stack source",
      .category = "Source/File/Video",
      .description = "Reads frames from .npy, TIFF, HDF5 and slsDetector files",
      .direction = GST_PAD_SRC,
      .caps = GF_FRAME_CAPS "; " GF_HISTOGRAM_CAPS,
      .properties = properties,
      .flags = GST_PARAM_MUTABLE_PLAYING,
      GF_ENDPOINT_SETTINGS(GstStackSrc),
      .open = open_file,
      .close = close_file,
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
  source_class->decide_allocation = gf_source_decline_pools;
  source_class->is_seekable = is_seekable;
  source_class->do_seek = do_seek;
  source_class->event = handle_event;
  source_class->query = answer_query;
  GST_PUSH_SRC_CLASS(klass)->create = create;
}

static void gst_stack_src_init(GstStackSrc *self) {
  self->rate_denominator = 1;
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  gst_base_src_set_automatic_eos(GST_BASE_SRC(self), FALSE);
}
