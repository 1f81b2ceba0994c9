#include "plugins/sciio/streams/dectris.h"

#include "plugins/sciio/streams/json-fields.h"

static void skip_repeat(GfDectrisParser *self, gint64 number) {
  gf_parser_emit(&self->parent, gf_event_new_text(GF_EVENT_MALFORMED,
                                                  "image %" G_GINT64_FORMAT " came twice", number));
}

static void drop_held_repeat(GfDectrisParser *self) {
  if (self->repeat)
    skip_repeat(self, self->repeat->first);
  g_clear_pointer(&self->repeat, gf_event_free);
}

static void count_afresh(GfDectrisParser *self) {
  self->seen = (GfLedger){0};
  gf_ledger_start_series(&self->seen, &(GfSeries){.first = 0, .end = GF_UNKNOWN_NUMBER});
}

/* Stream V2 and the legacy stream name it differently. */
static gint64 stated_id(const GstStructure *metadata) {
  gint64 id = GF_UNKNOWN_NUMBER;
  if (!gst_structure_get_int64(metadata, "series_id", &id))
    gst_structure_get_int64(metadata, "series", &id);
  return id;
}

static void start_series(GfDectrisParser *self, GstStructure *metadata, gint64 announced,
                         gboolean was_joined) {
  gint64 id = stated_id(metadata);
  drop_held_repeat(self);
  gf_parser_start_series(&self->parent, metadata,
                         &(GfSeries){.first = 0, .end = announced, .was_joined = was_joined});
  self->earlier_id =
      id == GF_UNKNOWN_NUMBER || id == self->series_id ? GF_UNKNOWN_NUMBER : self->series_id;
  self->series_id = GF_UNKNOWN_NUMBER;
  self->announced = announced;
  self->parent.awaits_frames = announced > 0;
  count_afresh(self);
}

void gf_dectris_start_series(GfDectrisParser *self, GstStructure *metadata,
                             const GfDectrisSeries *series) {
  double x = series->pixel_size_x, y = series->pixel_size_y;
  gboolean has_size = x > 0 && y > 0 && isfinite(x) && isfinite(y);
  self->pixel_size_x = has_size ? x : 0;
  self->pixel_size_y = has_size ? y : 0;
  self->saturation = series->saturation;
  self->mask = NULL;
  start_series(self, metadata, series->announced, FALSE);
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
  g_clear_pointer(&self->repeat, gf_event_free);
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
  start_series(self, metadata, GF_UNKNOWN_NUMBER, TRUE);
}

/* Such an image has been counted, as passed on or as missing. */
static gboolean is_of_ended_series(const GfDectrisParser *self, gint64 series_id) {
  if (series_id == GF_UNKNOWN_NUMBER)
    return FALSE;
  return series_id == self->series_id ? !self->parent.in_series : series_id == self->earlier_id;
}

static void emit_frame(GfDectrisParser *self, GfEvent *frame) {
  gf_ledger_add_number(&self->seen, frame->first);
  self->parent.awaits_frames = self->seen.total.missing > 0 || self->seen.next < self->announced;
  /* The end message may wait for the detector to be disarmed. */
  gboolean is_last = frame->end == self->announced;
  gf_parser_emit(&self->parent, frame);
  if (is_last)
    gf_parser_emit(&self->parent, gf_event_new(GF_EVENT_LULL));
}

/* Takes the frame. Images 0 and 1 in a row are no repeats: the sender counts afresh. */
static void emit_frame_once(GfDectrisParser *self, GfEvent *frame) {
  if (self->repeat && frame->first == 1 && gf_ledger_has_number(&self->seen, 1)) {
    count_afresh(self);
    emit_frame(self, g_steal_pointer(&self->repeat));
  }
  drop_held_repeat(self);
  if (!gf_ledger_has_number(&self->seen, frame->first)) {
    emit_frame(self, frame);
  } else if (frame->first == 0) {
    self->repeat = frame;
  } else {
    skip_repeat(self, frame->first);
    gf_event_free(frame);
  }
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

  if (is_of_ended_series(self, image->series_id))
    return gf_fail(error, GF_ERROR_INPUT,
                   "image %" G_GINT64_FORMAT " came after the end of series %" G_GINT64_FORMAT,
                   image->number, image->series_id);
  if (!self->parent.in_series ||
      (self->series_id != GF_UNKNOWN_NUMBER && self->series_id != image->series_id))
    join_series(self, image->series_id);
  self->series_id = image->series_id;

  GfEvent *frame = gf_event_new_frame(&info, image->number, 1, 1);
  frame->time = image->time;
  frame->mask = ref_mask_for(self, &info);
  frame->tiles[0] = (GfTile){.message = g_bytes_ref(message), .encoded = image->encoded};
  emit_frame_once(self, frame);
  return TRUE;
}
