/* What a buffer carries beside its samples: times, frame numbers, flags and metas. */
#pragma once

#include "gst/gpufft/intake.h"

/* Follows the frame numbers of a stream. Start it as {0}. */
typedef struct {
  guint64 next;
  gboolean started;
} GfNumbering;

/* Sets `first_frame` and `discont`. A buffer whose offsets do not count frames (a parser's count
 * bytes) is numbered on from the last one. */
void gf_number_input(GfNumbering *numbering, const GfInputInfo *info, GfInput *input);

/* When frame `index` of the input starts; the index one past the last gives its end. */
GstClockTime gf_input_time(const GfInput *input, const GfFrameInfo *info, int index);

/* Copies the metas that do not describe the old memory or picture. */
void gf_copy_metas(GstBuffer *to, GstBuffer *from);

/* Marks `buffer` as made from `count` frames of the input, from `first` on. */
void gf_stamp(GstBuffer *buffer, const GfInput *input, const GfFrameInfo *info, int first,
              int count);

/* Sets the timestamp, and the duration if both times are known. */
void gf_set_times(GstBuffer *buffer, GstClockTime start, GstClockTime end);
