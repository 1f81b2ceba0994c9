#include "plugins/sciio/file-caps.h"

#include "gst/gpufft/caps.h"

GstCaps *gf_offered_caps(const GfReader *reader, const GfTimeline *timeline,
                         int frames_per_buffer) {
  GstCaps *caps = gf_reader_caps(reader);
  if (gf_record_traits(&reader->info)->spans_frames)
    return caps;
  gst_structure_remove_field(gst_caps_get_structure(caps, 0), "max-valid");
  gf_caps_remove_pixel_size(caps);
  gf_caps_remove_beam(caps);
  /* A `framerate` that overrides the file's is the rate of the frames too. */
  if (timeline->rate_numerator != reader->info.rate_numerator ||
      timeline->rate_denominator != reader->info.rate_denominator)
    gst_structure_remove_field(gst_caps_get_structure(caps, 0), "source-rate");
  gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, timeline->rate_numerator,
                      timeline->rate_denominator, "frames-per-buffer", G_TYPE_INT,
                      frames_per_buffer, NULL);
  return caps;
}

void gf_add_default_fields(GstCaps *caps, const GfReader *reader) {
  g_autoptr(GstCaps) own = gf_reader_caps(reader);
  const GValue *max_valid = gst_structure_get_value(gst_caps_get_structure(own, 0), "max-valid");
  if (max_valid && !gst_structure_has_field(gst_caps_get_structure(caps, 0), "max-valid"))
    gst_caps_set_value(caps, "max-valid", max_valid);
  gf_caps_default_to_beam(caps, &reader->info.beam);
  gf_caps_default_to_pixel_size(caps, &reader->info);
}
