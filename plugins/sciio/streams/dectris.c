#include "plugins/sciio/streams/dectris.h"

#include "plugins/sciio/streams/json-fields.h"

void gf_dectris_start_series(GfDectrisParser *self, GstStructure *metadata, gint64 announced,
                             double pixel_size_x, double pixel_size_y) {
  gboolean has_size =
      pixel_size_x > 0 && pixel_size_y > 0 && isfinite(pixel_size_x) && isfinite(pixel_size_y);
  self->pixel_size_x = has_size ? pixel_size_x : 0;
  self->pixel_size_y = has_size ? pixel_size_y : 0;
  self->series_id = GF_UNKNOWN_NUMBER;
  self->announced = announced;
  gf_parser_start_series(&self->parent, metadata, 0, announced);
}

/* The start message came before we did, or went to another client. */
static void join_series(GfDectrisParser *self, gint64 series_id) {
  GstStructure *metadata = gf_metadata_new();
  if (series_id != GF_UNKNOWN_NUMBER)
    gst_structure_set(metadata, "series_id", G_TYPE_INT64, series_id, NULL);
  self->announced = GF_UNKNOWN_NUMBER;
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
  gf_reserve_largest_value(&info);

  if (!self->parent.in_series ||
      (self->series_id != GF_UNKNOWN_NUMBER && self->series_id != image->series_id))
    join_series(self, image->series_id);
  self->series_id = image->series_id;

  GfEvent *frame = gf_event_new_frame(&info, image->number, 1, 1);
  frame->tiles[0] = (GfTile){.message = g_bytes_ref(message), .encoded = image->encoded};
  gf_parser_emit(&self->parent, frame);
  /* The end message may wait for the detector to be disarmed. */
  if (image->number + 1 == self->announced)
    gf_parser_emit(&self->parent, gf_event_new(GF_EVENT_LULL));
  return TRUE;
}
