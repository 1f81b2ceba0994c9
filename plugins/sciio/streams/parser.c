#include "plugins/sciio/streams/parser.h"

void gf_parser_free(GfParser *self) {
  if (self->clear)
    self->clear(self);
  gf_events_clear(&self->events);
  g_free(self);
}

void gf_parser_emit(GfParser *self, GfEvent *event) {
  g_queue_push_tail(&self->events, event);
}

void gf_parser_start_series(GfParser *self, GstStructure *metadata, gint64 first, gint64 end) {
  gf_parser_end_series(self, TRUE);
  GfEvent *event = gf_event_new(GF_EVENT_START);
  event->metadata = metadata;
  event->first = first;
  event->end = end;
  gf_parser_emit(self, event);
  self->in_series = TRUE;
}

static void emit_ending(GfParser *self, GfEventKind kind, gboolean is_implied) {
  GfEvent *event = gf_event_new(kind);
  event->is_implied = is_implied;
  event->end = self->implied_end > 0 ? self->implied_end : GF_UNKNOWN_NUMBER;
  gf_parser_emit(self, event);
  self->in_series = FALSE;
  self->implied_end = 0;
}

void gf_parser_end_series(GfParser *self, gboolean is_implied) {
  if (self->in_series)
    emit_ending(self, GF_EVENT_END, is_implied);
}

void gf_parser_finish(GfParser *self) {
  if (self->note_time)
    self->note_time(self, GF_END_OF_TIME);
  emit_ending(self, GF_EVENT_FINISH, TRUE);
}

void gf_parser_skip(GfParser *self, const GError *error) {
  gboolean is_sound = g_error_matches(error, GF_ERROR, GF_ERROR_SETTINGS);
  gf_parser_emit(self, gf_event_new_text(is_sound ? GF_EVENT_UNUSABLE : GF_EVENT_MALFORMED, "%s",
                                         error->message));
}
