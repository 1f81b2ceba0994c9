/* What gpufft and gpuifft do differently along time, where a buffer is one transform. */
#pragma once

#include "core/operations/fft.h"
#include "plugins/gpufft/whole-buffers.h"

/* Start it as {0}. */
typedef struct {
  GfWholeBuffers buffers;
  gboolean warned_of_single_frames;
  GfFftSpec spec;
  gboolean fills, is_before_band;
} TimeAxis;

gboolean time_axis_prepare(TimeAxis *axis, GfElement *element, const GfFftSpec *spec,
                           const GfFrameInfo *to_fill, GError **error);
/* Whether the element's plan is along time and the buffer too short for it. That is reported. */
gboolean time_axis_drops(TimeAxis *axis, GfElement *element, GfInput *input);
/* gf_element_leave_to_band, where one follows. */
gboolean time_axis_leave_to_band(const TimeAxis *axis, GfElement *element, GfInput *input,
                                 gsize output_bytes, GstBuffer **buffer, GError **error);
