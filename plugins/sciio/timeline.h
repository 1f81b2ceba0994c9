/* Where a seekable source is in its stream, in frames and in time. */
#pragma once

#include <gst/gst.h>

/* With no rate (0/1), a frame counts as a second: seek bars and gst-launch-1.0 ask only in time. */
typedef struct {
  int rate_numerator, rate_denominator;
  guint64 position; /* the number of the next frame */
  gint64 length;    /* in frames; -1: endless */
} GfTimeline;

GstClockTime gf_timeline_time_of(const GfTimeline *timeline, guint64 frame);
/* The frame that lasts over `time`. */
guint64 gf_timeline_frame_at(const GfTimeline *timeline, GstClockTime time);
/* How many frames start before `time`. */
guint64 gf_timeline_frames_before(const GfTimeline *timeline, GstClockTime time);
GstClockTime gf_timeline_duration(const GfTimeline *timeline);

/* Gives a buffer of `frames` frames at the position its numbers and, with a rate, its times. */
void gf_timeline_stamp(const GfTimeline *timeline, GstBuffer *buffer, guint64 frames);

/* Answers a position, duration, seeking or convert query: in time, frames (the default format) or
 * percent. */
gboolean gf_timeline_answer(const GfTimeline *timeline, GstQuery *query);
/* Forwards, in one of those formats. */
gboolean gf_timeline_can_seek(const GfTimeline *timeline, GstEvent *seek);
