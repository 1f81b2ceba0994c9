#include "gst/gpufft/caps.h"
#include "gst/gpufft/gpufft.h"

static const char *name_of(const char *const *names, int value) {
  return value == GF_UNSTATED ? NULL : names[value];
}

static gboolean read_histogram(GstGpuFftFrameInfo *info, const GstCaps *caps, GError **error) {
  GfHistogramInfo read;
  if (!gf_histogram_info_from_caps(&read, caps, error))
    return FALSE;
  *info = (GstGpuFftFrameInfo){.format = gf_format_names[read.counter],
                               .width = read.width,
                               .height = read.height,
                               .frames_per_buffer = 1,
                               .fps_d = 1,
                               .bins = read.bins,
                               .min = read.min,
                               .max = read.max,
                               .interval = read.interval};
  return TRUE;
}

static gboolean read_frames(GstGpuFftFrameInfo *info, const GstCaps *caps, GError **error) {
  GfInputInfo input;
  if (!gf_input_info_from_caps(&input, caps, error))
    return FALSE;
  const GfFrameInfo *read = &input.frame;
  *info = (GstGpuFftFrameInfo){.format = gf_format_names[read->format],
                               .width = read->width,
                               .height = read->height,
                               .frames_per_buffer = read->frames_per_buffer,
                               .fps_n = read->rate_numerator,
                               .fps_d = read->rate_denominator,
                               .domain = name_of(gf_domain_names, read->domain),
                               .layout = name_of(gf_layout_names, read->layout),
                               .norm = name_of(gf_norm_names, read->norm),
                               .axes = name_of(gf_axes_names, read->axes),
                               .full_width = read->full_width,
                               .pixel_size_x = read->pixel_size_x,
                               .pixel_size_y = read->pixel_size_y,
                               .has_max_valid = read->max_valid < INFINITY,
                               .max_valid = read->max_valid < INFINITY ? read->max_valid : 0};
  return TRUE;
}

gboolean gst_gpufft_frame_info_from_caps(GstGpuFftFrameInfo *info, const GstCaps *caps,
                                         GError **error) {
  g_return_val_if_fail(info && GST_IS_CAPS(caps), FALSE);
  if (gf_caps_are(caps, GF_FRAME_MEDIA_TYPE))
    return read_frames(info, caps, error);
  if (gf_caps_are(caps, GF_HISTOGRAM_MEDIA_TYPE))
    return read_histogram(info, caps, error);
  g_autofree char *text = gst_caps_to_string(caps);
  return gf_fail(error, GF_ERROR_INPUT,
                 "These are not fixed caps of " GF_FRAME_MEDIA_TYPE " or " GF_HISTOGRAM_MEDIA_TYPE
                 ": %s",
                 text);
}

/* As they are given, right or wrong: the reader of caps does the checking. */
static void write_frame_fields(GstStructure *fields, const GstGpuFftFrameInfo *info) {
  gst_structure_set(fields, "framerate", GST_TYPE_FRACTION, info->fps_n,
                    info->fps_d ? info->fps_d : 1, "frames-per-buffer", G_TYPE_INT,
                    info->frames_per_buffer ? info->frames_per_buffer : 1, NULL);
  const char *choices[][2] = {{"domain", info->domain},
                              {"layout", info->layout},
                              {"norm", info->norm},
                              {"axes", info->axes}};
  for (gsize i = 0; i < G_N_ELEMENTS(choices); i++)
    if (choices[i][1])
      gst_structure_set(fields, choices[i][0], G_TYPE_STRING, choices[i][1], NULL);
  if (info->full_width)
    gst_structure_set(fields, "full-width", G_TYPE_INT, info->full_width, NULL);
  if (info->pixel_size_x != 0)
    gst_structure_set(fields, "pixel-size-x", G_TYPE_DOUBLE, info->pixel_size_x, NULL);
  if (info->pixel_size_y != 0)
    gst_structure_set(fields, "pixel-size-y", G_TYPE_DOUBLE, info->pixel_size_y, NULL);
  if (info->has_max_valid)
    gst_structure_set(fields, "max-valid", G_TYPE_DOUBLE, info->max_valid, NULL);
}

GstCaps *gst_gpufft_frame_info_to_caps(const GstGpuFftFrameInfo *info, GError **error) {
  g_return_val_if_fail(info, NULL);
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple(info->bins ? GF_HISTOGRAM_MEDIA_TYPE : GF_FRAME_MEDIA_TYPE, "format",
                          G_TYPE_STRING, info->format ? info->format : "", "width", G_TYPE_INT,
                          info->width, "height", G_TYPE_INT, info->height, NULL);
  GstStructure *fields = gst_caps_get_structure(caps, 0);
  if (info->bins)
    gst_structure_set(fields, "bins", G_TYPE_INT, info->bins, "min", G_TYPE_DOUBLE, info->min,
                      "max", G_TYPE_DOUBLE, info->max, "interval", G_TYPE_INT, info->interval,
                      NULL);
  else
    write_frame_fields(fields, info);
  GstGpuFftFrameInfo checked;
  return gst_gpufft_frame_info_from_caps(&checked, caps, error) ? g_steal_pointer(&caps) : NULL;
}

gsize gst_gpufft_frame_info_get_size(const GstGpuFftFrameInfo *info) {
  g_return_val_if_fail(info, 0);
  int format = gf_name_index(gf_format_names, info->format);
  return format == GF_UNSTATED
             ? 0
             : gf_format_size(format) * info->width * info->height * MAX(info->bins, 1);
}
