/* What a sample's caps say. */
#pragma once

#include "gst/gpufft/host-frames.h"

/* All zero for NULL, or for caps that describe no records, which the elements will tell. */
static inline GfInputInfo sample_info(GstSample *sample) {
  GfInputInfo info;
  GstCaps *caps = sample ? gst_sample_get_caps(sample) : NULL;
  gboolean is_known = caps && (gf_caps_are_of_records(caps) || gf_caps_are(caps, "video/x-raw"));
  return is_known && gf_input_info_from_caps(&info, caps, NULL) ? info : (GfInputInfo){0};
}

static inline gboolean sample_is_of(GstSample *sample, GfRecordKind kind) {
  GfInputInfo info = sample_info(sample);
  return info.frame.width > 0 && info.frame.kind == kind;
}

static inline int sample_count_frames(GstSample *sample) {
  GfInputInfo info = sample_info(sample);
  GfPacking packing;
  return info.frame.width > 0 && gf_packing_of(&packing, &info, gst_sample_get_buffer(sample), NULL)
             ? packing.frames
             : 0;
}

/* Takes `sample`, which may be NULL. */
static inline void sample_replace(GstSample **place, GstSample *sample) {
  g_clear_pointer(place, gst_sample_unref);
  *place = sample;
}
