#include "plugins/sciio/record-intake.h"

#include "core/host-memory.h"
#include "gst/gpufft/allocator.h"

#include <stdlib.h>

/* Takes the caps. */
static void describe_content(GfRecordIntake *self, GstCaps *caps) {
  GstStructure *fields = gst_caps_get_structure(caps, 0);
  gst_structure_remove_field(fields, "frames-per-buffer");
  g_autofree char *text = gst_caps_to_string(caps);
  g_strlcpy(self->record.caps, text, sizeof self->record.caps);
  gst_structure_remove_field(fields, "framerate");
  self->content = caps;
}

static gboolean read_histogram_caps(GfRecordIntake *self, GstCaps *caps, GError **error) {
  GfHistogramInfo info;
  if (!gf_histogram_info_from_caps(&info, caps, error))
    return FALSE;
  self->record = (GfRecordInfo){.format = info.counter,
                                .rank = 3,
                                .shape = {info.height, info.width, info.bins},
                                .stands_alone = info.interval == 0,
                                .min = info.min,
                                .max = info.max};
  describe_content(self, gf_histogram_info_to_caps(&info));
  return TRUE;
}

static gboolean read_frame_caps(GfRecordIntake *self, GstCaps *caps, GError **error) {
  if (!gf_input_info_from_caps(&self->input, caps, error))
    return FALSE;
  const GfFrameInfo *info = &self->input.frame;
  self->record =
      (GfRecordInfo){.format = info->format, .rank = 2, .shape = {info->height, info->width}};
  describe_content(self, gf_frame_info_to_caps(info));
  return TRUE;
}

static void forget_caps(GfRecordIntake *self) {
  gst_clear_caps(&self->content);
  g_clear_pointer(&self->dense_frame, free);
}

gboolean gf_record_intake_set_caps(GfRecordIntake *self, GstCaps *caps, GError **error) {
  forget_caps(self);
  self->takes_histograms =
      gst_structure_has_name(gst_caps_get_structure(caps, 0), GF_HISTOGRAM_MEDIA_TYPE);
  return (self->takes_histograms ? read_histogram_caps : read_frame_caps)(self, caps, error);
}

void gf_record_intake_clear(GfRecordIntake *self) {
  forget_caps(self);
  self->numbering = (GfNumbering){0};
}

static gboolean check_histogram(const GfRecordInfo *record, GstBuffer *buffer, GError **error) {
  gsize size = gst_buffer_get_size(buffer);
  if (size == gf_record_bytes(record))
    return TRUE;
  return gf_fail(error, GF_ERROR_INPUT,
                 "A buffer of %" G_GSIZE_FORMAT " bytes is not one histogram: %dx%d pixels with %d "
                 "%s bins take %" G_GSIZE_FORMAT " bytes. Check the caps",
                 size, record->shape[1], record->shape[0], record->shape[2],
                 gf_format_names[record->format], gf_record_bytes(record));
}

gboolean gf_record_intake_check(const GfRecordIntake *self, GfInput *input, GError **error) {
  if (!self->content)
    return gf_fail(error, GF_ERROR_INPUT,
                   "A buffer came without caps. Put caps such as "
                   "video/x-sciframe,format=uint16,width=640,height=480 before stacksink");
  return self->takes_histograms
             ? check_histogram(&self->record, input->buffer, error)
             : gf_packing_of(&input->packing, &self->input, input->buffer, error);
}

static gboolean save_frames(GfRecordIntake *self, GfInput *input, const guint8 *data,
                            GfWriter *writer, GError **error) {
  const GfPacking *packing = &input->packing;
  gf_number_input(&self->numbering, &self->input, input);
  GfRecords records = {data + packing->offset, packing->frames, input->first_frame,
                       input->first_frame + packing->frames};
  if (gf_packing_is_dense(packing))
    return gf_writer_append(writer, &records, error);
  if (!self->dense_frame)
    self->dense_frame = gf_host_memory_new(gf_record_bytes(&self->record), error);
  if (!self->dense_frame)
    return FALSE;
  /* Only stock video is not dense, and it has one frame a buffer. */
  gf_packing_unpack(packing, data, 0, 1, self->dense_frame);
  records.data = self->dense_frame;
  return gf_writer_append(writer, &records, error);
}

static gboolean save_histogram(GstBuffer *buffer, const guint8 *data, GfWriter *writer,
                               GError **error) {
  GfRecords records = {.data = data, .count = 1};
  if (GST_BUFFER_OFFSET_IS_VALID(buffer) && GST_BUFFER_OFFSET_END_IS_VALID(buffer)) {
    records.first_frame = GST_BUFFER_OFFSET(buffer);
    records.end_frame = GST_BUFFER_OFFSET_END(buffer);
  }
  return gf_writer_append(writer, &records, error);
}

gboolean gf_record_intake_save(GfRecordIntake *self, GfInput *input, GfWriter *writer,
                               GError **error) {
  GstMapInfo map;
  if (!gf_buffer_map_read(input->buffer, &map, error))
    return FALSE;
  gboolean ok = self->takes_histograms ? save_histogram(input->buffer, map.data, writer, error)
                                       : save_frames(self, input, map.data, writer, error);
  gst_buffer_unmap(input->buffer, &map);
  return ok;
}
