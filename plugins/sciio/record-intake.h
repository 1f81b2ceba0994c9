/* Makes a writer's records of stacksink's caps and buffers. */
#pragma once

#include "gst/gpufft/stamp.h"
#include "plugins/sciio/files/writer.h"

/* Start it as {0}. */
typedef struct {
  GfRecordInfo record;
  GstCaps *content; /* the caps, less what has no bearing on the saved array; NULL before any */

  gboolean takes_histograms;
  GfInputInfo input; /* of frames */
  GfNumbering numbering;
  guint8 *dense_frame; /* for video with padded rows or swapped bytes */
} GfRecordIntake;

gboolean gf_record_intake_set_caps(GfRecordIntake *self, GstCaps *caps, GError **error);
void gf_record_intake_clear(GfRecordIntake *self);

/* Refuses `input->buffer` unless it suits the caps, before any file is touched for it. */
gboolean gf_record_intake_check(const GfRecordIntake *self, GfInput *input, GError **error);
/* Of an input that has been checked. */
gboolean gf_record_intake_save(GfRecordIntake *self, GfInput *input, GfWriter *writer,
                               GError **error);
