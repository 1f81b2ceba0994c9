#include "gst/gpufft/array-shape.h"

static GfArrayShape dense(GfFormat format, int axes, const gint64 *shape) {
  GfArrayShape array = {.format = format, .axes = axes};
  gint64 stride = 1;
  for (int i = axes; i-- > 0; stride *= shape[i]) {
    array.shape[i] = shape[i];
    array.strides[i] = stride;
  }
  return array;
}

static gboolean count_items(gsize size, gsize item_bytes, gint64 *count, GError **error) {
  *count = (gint64)(size / item_bytes);
  return (size > 0 && size % item_bytes == 0) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "A buffer of %" G_GSIZE_FORMAT " bytes does not go with its caps, which call for "
                 "a multiple of %" G_GSIZE_FORMAT,
                 size, item_bytes);
}

static gboolean shape_frames(GfArrayShape *array, const GstCaps *caps, gsize size, GError **error) {
  GfInputInfo info;
  gint64 count = 0;
  if (!gf_input_info_from_caps(&info, caps, error) ||
      !count_items(size, gf_frame_bytes(&info.frame), &count, error))
    return FALSE;
  *array = dense(info.frame.format, 3, (gint64[]){count, info.frame.height, info.frame.width});
  return TRUE;
}

static gboolean shape_histograms(GfArrayShape *array, const GstCaps *caps, gsize size,
                                 GError **error) {
  GfHistogramInfo info;
  gint64 count = 0;
  if (!gf_histogram_info_from_caps(&info, caps, error) ||
      !count_items(size, gf_histogram_bytes(&info), &count, error))
    return FALSE;
  gint64 shape[] = {count, info.height, info.width, info.bins};
  *array = count == 1 ? dense(info.counter, 3, shape + 1) : dense(info.counter, 4, shape);
  return TRUE;
}

/* FALSE for the formats that are no array of whole samples, such as planar ones. */
static gboolean shape_video(GfArrayShape *array, const GstCaps *caps, GstBuffer *buffer) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps))
    return FALSE;
  gboolean wide =
      GST_VIDEO_INFO_FORMAT(&info) ==
      (G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY16_BE);
  if (!wide && (GST_VIDEO_INFO_IS_YUV(&info) || GST_VIDEO_INFO_N_PLANES(&info) != 1 ||
                GST_VIDEO_INFO_COMP_DEPTH(&info, 0) != 8))
    return FALSE;

  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  gint64 sample = wide ? 2 : 1, pixel = GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0);
  gint64 row = meta ? meta->stride[0] : info.stride[0];
  gsize size = gst_buffer_get_size(buffer), offset = meta ? meta->offset[0] : 0;
  gint64 count = meta ? 1 : (gint64)(size / info.size);
  *array = (GfArrayShape){wide ? GF_UINT16 : GF_UINT8,
                          GST_VIDEO_INFO_IS_GRAY(&info) ? 3 : 4,
                          {count, info.height, info.width, pixel},
                          {row * info.height / sample, row / sample, pixel / sample, 1},
                          offset};
  return count > 0 && row > 0 && row % sample == 0 &&
         offset + row * (info.height - 1) + pixel * info.width <= size;
}

gboolean gf_array_shape_of(GfArrayShape *array, GstSample *sample, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  const GstCaps *caps = gst_sample_get_caps(sample);
  gsize size = buffer ? gst_buffer_get_size(buffer) : 0;
  if (size == 0)
    return gf_fail(error, GF_ERROR_INPUT, "The sample holds no bytes");
  if (gf_caps_are(caps, GF_FRAME_MEDIA_TYPE))
    return shape_frames(array, caps, size, error);
  if (gf_caps_are(caps, GF_HISTOGRAM_MEDIA_TYPE))
    return shape_histograms(array, caps, size, error);
  if (!gf_caps_are(caps, "video/x-raw") || !shape_video(array, caps, buffer))
    *array = dense(GF_UINT8, 1, (gint64[]){(gint64)size});
  return TRUE;
}
