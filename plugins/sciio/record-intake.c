#include "plugins/sciio/record-intake.h"

#include "core/host-memory.h"
#include "core/list-fields.h"
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/mask-meta.h"

#include <stdlib.h>

static void forget_caps(GfRecordIntake *self) {
  gst_clear_caps(&self->content);
  g_clear_pointer(&self->dense_frame, free);
}

gboolean gf_record_intake_set_caps(GfRecordIntake *self, GstCaps *caps, GError **error) {
  forget_caps(self);
  if (!gf_input_info_from_caps(&self->input, caps, error))
    return FALSE;
  self->content = gf_frame_info_to_caps(&self->input.frame);
  gst_structure_remove_fields(gst_caps_get_structure(self->content, 0), "frames-per-buffer",
                              "framerate", "source-rate", "max-valid", NULL);
  gf_caps_remove_beam(self->content);
  return TRUE;
}

void gf_record_intake_clear(GfRecordIntake *self) {
  forget_caps(self);
  self->numbering = (GfNumbering){0};
  g_clear_pointer(&self->last_mask, gf_pixel_mask_unref);
  g_clear_pointer(&self->file_mask, gf_pixel_mask_unref);
}

gboolean gf_record_intake_check(const GfRecordIntake *self, GfInput *input, GError **error) {
  if (!self->content)
    return gf_fail(error, GF_ERROR_INPUT,
                   "A buffer came without caps. Put caps such as "
                   "video/x-sciframe,format=uint16,width=640,height=480 before stacksink");
  return gf_packing_of(&input->packing, &self->input, input->buffer, error);
}

/* A stock element may have copied a mask on to frames of another size, of which it says nothing. */
static GfPixelMask *mask_of(const GfRecordIntake *self, const GfInput *input) {
  GfPixelMask *mask = gf_buffer_get_pixel_mask(input->buffer);
  const GfFrameInfo *in = &self->input.frame;
  return mask && mask->height == in->height && mask->width == in->width ? mask : NULL;
}

static gboolean is_incomplete(const GfInput *input) {
  return GST_BUFFER_FLAG_IS_SET(input->buffer, GST_BUFFER_FLAG_CORRUPTED);
}

guint gf_record_intake_caveats(const GfRecordIntake *self, const GfInput *input) {
  gboolean has_max_valid = isfinite(self->input.frame.max_valid);
  return (has_max_valid ? GF_HAS_MAX_VALID : 0) | (mask_of(self, input) ? GF_HAS_MASK : 0) |
         (is_incomplete(input) ? GF_IS_INCOMPLETE : 0);
}

gboolean gf_record_intake_beam_changes(const GfRecordIntake *self) {
  return !gf_beams_are_equal(&self->input.frame.beam, &self->last_beam);
}

gboolean gf_record_intake_marks_change(const GfRecordIntake *self, const GfInput *input) {
  return self->input.frame.max_valid != self->last_max_valid ||
         !gf_pixel_masks_are_equal(mask_of(self, input), self->last_mask);
}

static void follow_caps(GfRecordIntake *self, GfWriter *writer) {
  const GfFrameInfo *in = &self->input.frame;
  if (in->max_valid != self->last_max_valid || gf_record_intake_beam_changes(self))
    gf_writer_reconcile(writer, in);
  self->last_max_valid = in->max_valid;
  self->last_beam = in->beam;
}

/* A file has one mask. Where its buffers have several, it flags what any of them does. */
static gboolean follow_mask(GfRecordIntake *self, const GfInput *input, const GfWriter *writer,
                            GfRecords *records, GError **error) {
  GfPixelMask *mask = mask_of(self, input);
  gboolean is_new = writer->records == 0 || !gf_pixel_masks_are_equal(mask, self->last_mask);
  if (writer->records == 0)
    g_clear_pointer(&self->file_mask, gf_pixel_mask_unref);
  g_clear_pointer(&self->last_mask, gf_pixel_mask_unref);
  self->last_mask = mask ? gf_pixel_mask_ref(mask) : NULL;
  if (!mask || !is_new || !writer->format->holds_metadata)
    return TRUE;
  if (!self->file_mask)
    self->file_mask = gf_pixel_mask_new(mask->width, mask->height, error);
  if (!self->file_mask)
    return FALSE;
  for (gsize i = 0; i < gf_pixel_mask_pixels(mask); i++)
    self->file_mask->flags[i] |= mask->flags[i];
  records->mask = self->file_mask;
  return TRUE;
}

static void number_frames(GfRecordIntake *self, GfInput *input, GfRecords *records) {
  gf_number_input(&self->numbering, &self->input, input);
  records->count = input->packing.frames;
  records->facts = gf_buffer_get_facts(input->buffer, input->packing.frames);
  records->first_frame = input->first_frame;
  records->end_frame = input->first_frame + input->packing.frames;
}

static void number_sum(GstBuffer *buffer, GfRecords *records) {
  records->count = 1;
  if (GST_BUFFER_OFFSET_IS_VALID(buffer) && GST_BUFFER_OFFSET_END_IS_VALID(buffer)) {
    records->first_frame = GST_BUFFER_OFFSET(buffer);
    records->end_frame = GST_BUFFER_OFFSET_END(buffer);
  }
}

static gboolean save_samples(GfRecordIntake *self, const GfPacking *packing, const GstMapInfo *map,
                             GfRecords records, GfWriter *writer, GError **error) {
  if (gf_record_traits(&self->input.frame)->is_list)
    records.entries = map->size / gf_list_entry(&self->input.frame).bytes;
  if (gf_packing_is_dense(packing)) {
    records.data = map->data + packing->offset;
    return gf_writer_append(writer, &records, error);
  }
  if (!self->dense_frame)
    self->dense_frame = gf_host_memory_new(gf_frame_bytes(&self->input.frame), error);
  if (!self->dense_frame)
    return FALSE;
  /* Only stock video is not dense, and it has one frame a buffer. */
  gf_packing_unpack(packing, map->data, 0, 1, self->dense_frame);
  records.data = self->dense_frame;
  return gf_writer_append(writer, &records, error);
}

gboolean gf_record_intake_save(GfRecordIntake *self, GfInput *input, GfWriter *writer,
                               GError **error) {
  const GfPacking *packing = &input->packing;
  g_autoptr(GfPackedFrames) packed = gf_buffer_ref_packed_frames(input->buffer);
  GfRecords records = {.are_incomplete = is_incomplete(input),
                       .acquisition = gf_buffer_get_acquisition(input->buffer),
                       .packed =
                           gf_packing_is_dense(packing) && packing->offset == 0 ? packed : NULL};
  follow_caps(self, writer);
  if (!follow_mask(self, input, writer, &records, error))
    return FALSE;
  if (gf_record_traits(&self->input.frame)->spans_frames)
    number_sum(input->buffer, &records);
  else
    number_frames(self, input, &records);
  /* A map would have the host decode the chunks. */
  if (records.packed && !gf_writer_needs_samples(writer, &records))
    return gf_writer_append(writer, &records, error);

  GstMapInfo map;
  if (!gf_buffer_map_read(input->buffer, &map, error))
    return FALSE;
  gboolean ok = save_samples(self, packing, &map, records, writer, error);
  gst_buffer_unmap(input->buffer, &map);
  return ok;
}
