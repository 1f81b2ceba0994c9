#include "plugins/sciio/streams/dectris.h"

#include "plugins/sciio/streams/json-fields.h"

void gf_dectris_start_series(GfDectrisParser *self, GstStructure *metadata,
                             const GfDectrisSeries *series) {
  double x = series->pixel_size_x, y = series->pixel_size_y;
  gboolean has_size = x > 0 && y > 0 && isfinite(x) && isfinite(y);
  self->pixel_size_x = has_size ? x : 0;
  self->pixel_size_y = has_size ? y : 0;
  self->saturation = series->saturation;
  self->mask = NULL;
  self->series_id = GF_UNKNOWN_NUMBER;
  self->announced = series->announced;
  self->is_after_end = FALSE;
  gf_parser_start_series(&self->parent, metadata, 0, series->announced);
}

static GfPixelMask *decode_mask(const GfDectrisImage *flags, GError **error) {
  if (flags->format != GF_UINT32) {
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT, "it is %s, and not uint32",
                gf_format_names[flags->format]);
    return NULL;
  }
  if (!gf_check_frame_size(flags->width, flags->height, error))
    return NULL;
  gsize bytes = sizeof(guint32) * flags->width * flags->height;
  if (!gf_check_decoded_size(&flags->encoded, bytes, error))
    return NULL;
  g_autoptr(GfPixelMask) mask = gf_pixel_mask_new((int)flags->width, (int)flags->height, error);
  return mask && gf_decode(&flags->encoded, mask->flags, bytes, error) ? g_steal_pointer(&mask)
                                                                       : NULL;
}

void gf_dectris_set_mask(GfDectrisParser *self, const GfDectrisImage *flags) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GfPixelMask) mask = decode_mask(flags, &error);
  if (!mask) {
    gf_dectris_refuse_mask(self, error->message);
    return;
  }
  if (!gf_mask_flags_a_pixel(mask))
    return;
  if (!gf_pixel_masks_are_equal(mask, self->last_mask)) {
    g_clear_pointer(&self->last_mask, gf_pixel_mask_unref);
    self->last_mask = g_steal_pointer(&mask);
  }
  self->mask = self->last_mask;
}

void gf_dectris_refuse_mask(GfDectrisParser *self, const char *why) {
  self->mask = NULL;
  gf_parser_emit(&self->parent,
                 gf_event_new_text(GF_EVENT_NOTICE,
                                   "The series' pixel_mask is not applied: %s. Give gpucorrect a "
                                   "mask, and set pixel-mask=false",
                                   why));
}

void gf_dectris_clear(GfDectrisParser *self) {
  g_clear_pointer(&self->last_mask, gf_pixel_mask_unref);
}

static GfPixelMask *ref_mask_for(GfDectrisParser *self, const GfFrameInfo *info) {
  GfPixelMask *mask = self->mask;
  if (!mask)
    return NULL;
  if (mask->width == info->width && mask->height == info->height)
    return gf_pixel_mask_ref(mask);
  g_autofree char *why = g_strdup_printf("it is %dx%d, and the frames are %dx%d", mask->width,
                                         mask->height, info->width, info->height);
  gf_dectris_refuse_mask(self, why);
  return NULL;
}

/* The start message came before we did, or went to another client. */
static void join_series(GfDectrisParser *self, gint64 series_id) {
  GstStructure *metadata = gf_metadata_new();
  if (series_id != GF_UNKNOWN_NUMBER)
    gst_structure_set(metadata, "series_id", G_TYPE_INT64, series_id, NULL);
  self->announced = GF_UNKNOWN_NUMBER;
  self->is_after_end = series_id != GF_UNKNOWN_NUMBER && series_id == self->series_id;
  gf_parser_start_series(&self->parent, metadata, GF_UNKNOWN_NUMBER, GF_UNKNOWN_NUMBER);
}

gboolean gf_dectris_emit_image(GfDectrisParser *self, const GfDectrisImage *image, GBytes *message,
                               GError **error) {
  if (!gf_check_frame_size(image->width, image->height, error))
    return FALSE;
  GfFrameInfo info = gf_frame_info(image->format, (int)image->width, (int)image->height);
  if (!gf_check_decoded_size(&image->encoded, gf_frame_bytes(&info), error))
    return FALSE;
  info.pixel_size_x = self->pixel_size_x;
  info.pixel_size_y = self->pixel_size_y;
  if (self->saturation > 0)
    info.max_valid = self->saturation;
  gf_reserve_largest_value(&info);

  if (!self->parent.in_series ||
      (self->series_id != GF_UNKNOWN_NUMBER && self->series_id != image->series_id))
    join_series(self, image->series_id);
  self->series_id = image->series_id;
  if (self->is_after_end)
    self->parent.implied_end = image->number + 1;

  GfEvent *frame = gf_event_new_frame(&info, image->number, 1, 1);
  frame->mask = ref_mask_for(self, &info);
  frame->tiles[0] = (GfTile){.message = g_bytes_ref(message), .encoded = image->encoded};
  gf_parser_emit(&self->parent, frame);
  /* The end message may wait for the detector to be disarmed. */
  if (image->number + 1 == self->announced)
    gf_parser_emit(&self->parent, gf_event_new(GF_EVENT_LULL));
  return TRUE;
}
