#include "gst/gpufft/stamp.h"

#include "gst/gpufft/acquisition-meta.h"

void gf_number_input(GfNumbering *numbering, const GfInputInfo *info, GfInput *input) {
  GstBuffer *buffer = input->buffer;
  guint64 offset = GST_BUFFER_OFFSET(buffer), frames = input->packing.frames;
  gboolean counts_frames =
      GST_BUFFER_OFFSET_IS_VALID(buffer) &&
      (GST_BUFFER_OFFSET_END_IS_VALID(buffer) ? GST_BUFFER_OFFSET_END(buffer) == offset + frames
                                              : !info->is_video);
  input->first_frame = counts_frames ? offset : numbering->next;
  input->discont = GST_BUFFER_IS_DISCONT(buffer) ||
                   (numbering->started && input->first_frame != numbering->next);
  *numbering = (GfNumbering){input->first_frame + frames, TRUE};
}

GstClockTime gf_input_time(const GfInput *input, const GfFrameInfo *info, int index) {
  GstClockTime start = GST_BUFFER_PTS(input->buffer), duration = GST_BUFFER_DURATION(input->buffer);
  if (index == 0 || !GST_CLOCK_TIME_IS_VALID(start))
    return start;
  if (GST_CLOCK_TIME_IS_VALID(duration))
    return start + gst_util_uint64_scale_int(duration, index, input->packing.frames);
  if (info->rate_numerator > 0)
    return start + gst_util_uint64_scale_int(index * GST_SECOND, info->rate_denominator,
                                             info->rate_numerator);
  return index < input->packing.frames ? start : GST_CLOCK_TIME_NONE;
}

static gboolean copy_meta(GstBuffer *from, GstMeta **meta, gpointer to) {
  static const char *const stale_tags[] = {GST_META_TAG_MEMORY_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                           GST_META_TAG_VIDEO_COLORSPACE_STR};
  const GstMetaInfo *info = (*meta)->info;
  for (gsize i = 0; i < G_N_ELEMENTS(stale_tags); i++)
    if (gst_meta_api_type_has_tag(info->api, g_quark_from_static_string(stale_tags[i])))
      return TRUE;
  GstMetaTransformCopy whole = {FALSE, 0, (gsize)-1};
  if (info->transform_func)
    info->transform_func(to, *meta, from, g_quark_from_static_string("gst-copy"), &whole);
  return TRUE;
}

void gf_copy_metas(GstBuffer *to, GstBuffer *from) {
  gst_buffer_foreach_meta(from, copy_meta, to);
}

void gf_set_times(GstBuffer *buffer, GstClockTime start, GstClockTime end) {
  gboolean known = GST_CLOCK_TIME_IS_VALID(start) && GST_CLOCK_TIME_IS_VALID(end) && end >= start;
  GST_BUFFER_PTS(buffer) = start;
  GST_BUFFER_DURATION(buffer) = known ? end - start : GST_CLOCK_TIME_NONE;
}

void gf_stamp(GstBuffer *buffer, const GfInput *input, const GfFrameInfo *info, int first,
              int count) {
  gst_buffer_copy_into(buffer, input->buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0,
                       (gsize)-1);
  gf_copy_metas(buffer, input->buffer);
  if (count < input->packing.frames) {
    gf_buffer_select_facts(buffer, input->packing.frames, first, count, 1);
    gf_set_times(buffer, gf_input_time(input, info, first),
                 gf_input_time(input, info, first + count));
    GST_BUFFER_DTS(buffer) = GST_CLOCK_TIME_NONE;
  }
  GST_BUFFER_OFFSET(buffer) = input->first_frame + first;
  GST_BUFFER_OFFSET_END(buffer) = input->first_frame + first + count;
  GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
  if (input->discont && first == 0)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
}
