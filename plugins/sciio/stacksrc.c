/* stacksrc: the frames of a .npy or TIFF file.
 *
 *   gst-launch-1.0 stacksrc location=frames.tif start=10 step=2 ! stacksink location=some.npy
 */
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/endpoint.h"
#include "gst/gpufft/messages.h"
#include "plugins/sciio/elements.h"
#include "plugins/sciio/selection.h"
#include "plugins/sciio/timeline.h"

typedef struct {
  char *location;
  int channel, start, count, step;
  gboolean loop;
  int frames_per_buffer;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("location", location, "A .npy or TIFF file, known by its content"),
    GF_INT("channel", channel, "The channel of a colour image, from 0 (-1: all must be equal)",
           .initial = GF_UNSTATED, .max = G_MAXINT),
    GF_INT("start", start, "The first frame to read, from 0", .max = G_MAXINT),
    GF_INT("count", count, "How many frames to read (0: all)", .max = G_MAXINT),
    GF_INT("step", step, "Read every so many frames", .initial = 1, .min = 1, .max = G_MAXINT),
    GF_BOOLEAN("loop", loop, "Repeat the chosen frames without end", .initial = FALSE),
    GF_INT("frames-per-buffer", frames_per_buffer, "The most frames that a buffer holds",
           .initial = 1, .min = 1, .max = G_MAXINT),
    {0}};

struct _GstStackSrc {
  GstPushSrc parent;

  /* Under the object lock. Only the streaming thread, or one that has stopped it, writes the last
   * two. */
  Settings requested;
  int rate_numerator, rate_denominator;
  GstCaps *caps; /* NULL until a file is open */
  GfTimeline timeline;

  Settings active;
  GfReader *reader;
  GfAllocator *allocator;
  guint64 selected; /* frames in one pass */
  guint64 cursor;   /* the next of those */
  gboolean after_break;
};

G_DEFINE_TYPE(GstStackSrc, gst_stack_src, GST_TYPE_PUSH_SRC)

static gboolean open_reader(GstStackSrc *self, GError **error) {
  const Settings *active = &self->active;
  if (!active->location || !*active->location)
    return gf_fail(error, GF_ERROR_SETTINGS, "location is not set. Set it to a .npy or TIFF file");
  const GfReader *old = self->reader;
  gboolean same_start =
      old && g_str_equal(old->path, active->location) && old->first == (guint64)active->start;
  if (same_start && old->channel == active->channel)
    return TRUE;

  GfReader *reader = gf_reader_open(active->location, active->channel, active->start, error);
  if (!reader)
    return FALSE;
  g_clear_pointer(&self->reader, gf_reader_free);
  self->reader = reader;
  if (!same_start) {
    self->cursor = 0;
    self->after_break = TRUE;
  }
  return TRUE;
}

/* The caller holds the object lock. */
static void update_length(GstStackSrc *self) {
  guint64 left = self->selected - MIN(self->cursor, self->selected);
  self->timeline.length = self->active.loop ? -1 : (gint64)(self->timeline.position + left);
  GST_BASE_SRC(self)->segment.duration = gf_timeline_duration(&self->timeline);
}

static gboolean apply_settings(GstStackSrc *self, GError **error) {
  if (!gf_properties_check(properties, &self->active, error) || !open_reader(self, error) ||
      !gf_count_selected_frames(self->reader, self->active.count, self->active.step,
                                &self->selected, error))
    return FALSE;

  GfFrameInfo info = self->reader->info;
  info.frames_per_buffer = self->active.frames_per_buffer;
  info.rate_numerator = self->timeline.rate_numerator;
  info.rate_denominator = self->timeline.rate_denominator;
  g_autoptr(GstCaps) caps = gf_frame_info_to_caps(&info);
  GST_OBJECT_LOCK(self);
  gst_caps_replace(&self->caps, caps);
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
  GST_OBJECT_UNLOCK(self);
  if (self->timeline.rate_numerator < 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "framerate=%d/%d is out of range: it must be 0/1 or more",
                   self->timeline.rate_numerator, self->timeline.rate_denominator);
  return apply_settings(self, error);
}

static void close_file(GstElement *element) {
  GstStackSrc *self = GST_STACK_SRC(element);
  g_clear_pointer(&self->reader, gf_reader_free);
  gst_clear_object(&self->allocator);
  GST_OBJECT_LOCK(self);
  gst_clear_caps(&self->caps);
  GST_OBJECT_UNLOCK(self);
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
                  self->reader->path, ours, theirs);
  gf_post_error(self, error);
  return FALSE;
}

static gboolean is_seekable(GstBaseSrc *source) {
  return TRUE;
}

static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  GstStackSrc *self = GST_STACK_SRC(source);
  if (!self->reader)
    return FALSE;
  guint64 frame = gf_timeline_frame_at(&self->timeline, segment->position);
  self->cursor = self->active.loop ? frame % self->selected : MIN(frame, self->selected);
  self->after_break = TRUE;
  GST_OBJECT_LOCK(self);
  self->timeline.position = self->active.loop ? frame : self->cursor;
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

static gboolean fill_buffer(GstStackSrc *self, GstBuffer *buffer, guint64 frames, GError **error) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE)) {
    g_propagate_error(error, gf_buffer_dup_map_error(buffer));
    return FALSE;
  }
  gboolean ok = TRUE;
  for (guint64 i = 0; ok && i < frames; i++, self->cursor++) {
    if (self->cursor >= self->selected)
      self->cursor = 0;
    ok = gf_reader_read(self->reader, self->reader->first + self->cursor * self->active.step,
                        map.data + i * gf_frame_bytes(&self->reader->info), error);
  }
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static GstBuffer *read_buffer(GstStackSrc *self, guint64 frames, GError **error) {
  if (!self->allocator)
    self->allocator = gf_allocator_new_for_source();
  gsize frame_bytes = gf_frame_bytes(&self->reader->info);
  gsize most_frames = MAX(frames, MIN((guint64)self->active.frames_per_buffer, self->selected));
  g_autoptr(GstBuffer) buffer = gf_allocator_new_buffer(self->allocator, most_frames * frame_bytes,
                                                        frames * frame_bytes, error);
  if (!buffer)
    g_prefix_error(error, "With frames-per-buffer=%d: ", self->active.frames_per_buffer);
  if (!buffer || !fill_buffer(self, buffer, frames, error))
    return NULL;

  gf_timeline_stamp(&self->timeline, buffer, frames);
  if (self->after_break)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  self->after_break = FALSE;
  GST_OBJECT_LOCK(self);
  self->timeline.position += frames;
  /* GstBaseSrc follows timestamps, and there may be none. */
  GST_BASE_SRC(self)->segment.position =
      gf_timeline_time_of(&self->timeline, self->timeline.position);
  GST_OBJECT_UNLOCK(self);
  return g_steal_pointer(&buffer);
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

  guint64 frames = MIN(frames_left(self), (guint64)self->active.frames_per_buffer);
  if (frames == 0)
    return GST_FLOW_EOS;
  *buffer = read_buffer(self, frames, &error);
  return *buffer ? GST_FLOW_OK : end_with_error(self, error);
}

/* `framerate` is the one property outside the table. */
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
  gst_value_set_fraction(value, self->rate_numerator, self->rate_denominator);
  GST_OBJECT_UNLOCK(self);
}

static void gst_stack_src_class_init(GstStackSrcClass *klass) {
  static const GfEndpointDetails details = {
      .title = "Frame stack source",
      .category = "Source/File/Video",
      .description = "Reads frames from a .npy or TIFF file",
      .direction = GST_PAD_SRC,
      .caps = GF_FRAME_CAPS,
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
          "framerate", "framerate", "Frames a second (0/1: no timestamps)", -G_MAXINT, 1, G_MAXINT,
          1, 0, 1, G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));

  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->get_caps = get_caps;
  source_class->negotiate = negotiate;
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
