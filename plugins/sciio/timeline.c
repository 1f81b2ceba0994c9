#include "plugins/sciio/timeline.h"

/* `frames` frames last `time`. */
typedef struct {
  guint64 frames, time;
} Pace;

static Pace pace_of(const GfTimeline *timeline) {
  return timeline->rate_numerator > 0
             ? (Pace){timeline->rate_numerator, timeline->rate_denominator * GST_SECOND}
             : (Pace){1, GST_SECOND};
}

GstClockTime gf_timeline_time_of(const GfTimeline *timeline, guint64 frame) {
  Pace pace = pace_of(timeline);
  return gst_util_uint64_scale(frame, pace.time, pace.frames);
}

guint64 gf_timeline_frames_before(const GfTimeline *timeline, GstClockTime time) {
  Pace pace = pace_of(timeline);
  return gst_util_uint64_scale_ceil(time, pace.frames, pace.time);
}

/* Timestamps are rounded down, so plain division would map some to the frame before. */
guint64 gf_timeline_frame_at(const GfTimeline *timeline, GstClockTime time) {
  return gf_timeline_frames_before(timeline, time + 1) - 1;
}

GstClockTime gf_timeline_duration(const GfTimeline *timeline) {
  return timeline->length < 0 ? GST_CLOCK_TIME_NONE
                              : gf_timeline_time_of(timeline, timeline->length);
}

void gf_timeline_stamp(const GfTimeline *timeline, GstBuffer *buffer, guint64 frames) {
  GST_BUFFER_OFFSET(buffer) = timeline->position;
  GST_BUFFER_OFFSET_END(buffer) = timeline->position + frames;
  if (timeline->rate_numerator == 0)
    return;
  GST_BUFFER_PTS(buffer) = gf_timeline_time_of(timeline, timeline->position);
  GST_BUFFER_DURATION(buffer) =
      gf_timeline_time_of(timeline, timeline->position + frames) - GST_BUFFER_PTS(buffer);
}

static gboolean knows(const GfTimeline *timeline, GstFormat format) {
  return format == GST_FORMAT_TIME || format == GST_FORMAT_DEFAULT ||
         (format == GST_FORMAT_PERCENT && timeline->length > 0);
}

/* -1, for "unknown", stays. */
static gint64 from_frames(const GfTimeline *timeline, GstFormat format, gint64 frames) {
  if (frames < 0 || format == GST_FORMAT_DEFAULT)
    return frames;
  return (gint64)(format == GST_FORMAT_TIME
                      ? gf_timeline_time_of(timeline, frames)
                      : gst_util_uint64_scale(frames, GST_FORMAT_PERCENT_MAX, timeline->length));
}

static gint64 to_frames(const GfTimeline *timeline, GstFormat format, gint64 value) {
  if (value < 0 || format == GST_FORMAT_DEFAULT)
    return value;
  return (gint64)(format == GST_FORMAT_TIME
                      ? gf_timeline_frame_at(timeline, value)
                      : gst_util_uint64_scale(value, timeline->length, GST_FORMAT_PERCENT_MAX));
}

static gboolean convert(const GfTimeline *timeline, GstQuery *query) {
  GstFormat from, to;
  gint64 value;
  gst_query_parse_convert(query, &from, &value, &to, NULL);
  if (!knows(timeline, from) || !knows(timeline, to) || value < -1)
    return FALSE;
  gint64 result = from == to ? value : from_frames(timeline, to, to_frames(timeline, from, value));
  gst_query_set_convert(query, from, value, to, result);
  return TRUE;
}

gboolean gf_timeline_answer(const GfTimeline *timeline, GstQuery *query) {
  GstFormat format;
  switch (GST_QUERY_TYPE(query)) {
  case GST_QUERY_POSITION:
    gst_query_parse_position(query, &format, NULL);
    if (!knows(timeline, format))
      return FALSE;
    gst_query_set_position(query, format,
                           from_frames(timeline, format, (gint64)timeline->position));
    return TRUE;
  case GST_QUERY_DURATION:
    gst_query_parse_duration(query, &format, NULL);
    if (!knows(timeline, format))
      return FALSE;
    gst_query_set_duration(query, format, from_frames(timeline, format, timeline->length));
    return TRUE;
  case GST_QUERY_SEEKING:
    gst_query_parse_seeking(query, &format, NULL, NULL, NULL);
    if (!knows(timeline, format))
      return FALSE;
    gst_query_set_seeking(query, format, TRUE, 0, from_frames(timeline, format, timeline->length));
    return TRUE;
  case GST_QUERY_CONVERT:
    return convert(timeline, query);
  default:
    return FALSE;
  }
}

gboolean gf_timeline_can_seek(const GfTimeline *timeline, GstEvent *seek) {
  double rate;
  GstFormat format;
  GstSeekType start_type, stop_type;
  gint64 start, stop;
  gst_event_parse_seek(seek, &rate, &format, NULL, &start_type, &start, &stop_type, &stop);
  /* GstBaseSrc loses "from the end" when it converts a seek to time. */
  gboolean is_from_end = start_type == GST_SEEK_TYPE_END || stop_type == GST_SEEK_TYPE_END;
  return rate > 0 && knows(timeline, format) &&
         (!is_from_end || (format == GST_FORMAT_TIME && timeline->length >= 0));
}
