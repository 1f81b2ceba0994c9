#include "plugins/sciio/streams/event.h"

static GfEvent *allocate(GfEventKind kind, int columns, int rows) {
  GfEvent *event = g_malloc0(sizeof(GfEvent) + sizeof(GfTile) * columns * rows);
  event->kind = kind;
  event->first = event->end = GF_UNKNOWN_NUMBER;
  event->columns = columns;
  event->rows = rows;
  return event;
}

GfEvent *gf_event_new(GfEventKind kind) {
  return allocate(kind, 0, 0);
}

GfEvent *gf_event_new_text(GfEventKind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  GfEvent *event = gf_event_new(kind);
  event->text = g_utf8_make_valid(text, -1);
  return event;
}

GfEvent *gf_event_new_frame(const GfFrameInfo *info, gint64 number, int columns, int rows) {
  GfEvent *event = allocate(GF_EVENT_FRAME, columns, rows);
  event->info = *info;
  event->first = number;
  event->end = number + 1;
  event->time = NAN;
  return event;
}

void gf_event_free(GfEvent *event) {
  for (int i = 0; i < event->columns * event->rows; i++)
    g_bytes_unref(event->tiles[i].message);
  gst_clear_structure(&event->metadata);
  gst_clear_buffer(&event->buffer);
  g_clear_pointer(&event->mask, gf_pixel_mask_unref);
  g_clear_pointer(&event->notes, g_array_unref);
  g_free(event->text);
  g_free(event);
}

guint64 gf_events_clear(GQueue *events) {
  guint64 frames = 0;
  while (!g_queue_is_empty(events)) {
    g_autoptr(GfEvent) event = g_queue_pop_head(events);
    if (event->kind == GF_EVENT_FRAME || event->kind == GF_EVENT_BATCH)
      frames += event->end - event->first;
  }
  return frames;
}

gsize gf_event_queued_bytes(const GfEvent *event) {
  gsize bytes = 0;
  for (int i = 0; i < event->columns * event->rows; i++)
    if (event->tiles[i].message)
      bytes += g_bytes_get_size(event->tiles[i].message);
  return gf_queued_bytes(bytes);
}

gboolean gf_frames_are_alike(const GfFrameInfo *a, const GfFrameInfo *b) {
  return a->format == b->format && a->width == b->width && a->height == b->height &&
         a->pixel_size_x == b->pixel_size_x && a->pixel_size_y == b->pixel_size_y &&
         a->max_valid == b->max_valid;
}
