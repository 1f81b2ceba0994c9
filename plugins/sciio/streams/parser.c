#include "plugins/sciio/streams/parser.h"

/* How long a frame may come after the end of its series. */
#define GRACE G_TIME_SPAN_SECOND

void gf_parser_free(GfParser *self) {
  if (self->clear)
    self->clear(self);
  gf_events_clear(&self->events);
  g_free(self);
}

void gf_parser_emit(GfParser *self, GfEvent *event) {
  g_queue_push_tail(&self->events, event);
}

void gf_parser_start_series(GfParser *self, GstStructure *metadata, const GfSeries *series) {
  gf_parser_end_series(self, TRUE);
  GfEvent *event = gf_event_new(GF_EVENT_START);
  event->metadata = metadata;
  event->series = *series;
  gf_parser_emit(self, event);
  self->in_series = TRUE;
}

static void emit_ending(GfParser *self, GfEventKind kind, gboolean is_implied) {
  GfEvent *event = gf_event_new(kind);
  event->is_implied = is_implied && !self->is_ending;
  event->end = self->implied_end > 0 ? self->implied_end : GF_UNKNOWN_NUMBER;
  gf_parser_emit(self, event);
  self->in_series = self->is_ending = FALSE;
  self->implied_end = self->end_due = 0;
}

void gf_parser_end_series(GfParser *self, gboolean is_implied) {
  if (!self->in_series)
    return;
  if (is_implied || !self->awaits_frames) {
    emit_ending(self, GF_EVENT_END, is_implied);
    return;
  }
  self->is_ending = TRUE;
  gf_parser_emit(self, gf_event_new(GF_EVENT_LULL));
}

void gf_parser_note_time(GfParser *self, gint64 time) {
  if (self->note_time)
    self->note_time(self, time);
  if (!self->is_ending)
    return;
  if (self->end_due == 0)
    self->end_due = time + GRACE;
  if (!self->awaits_frames || time >= self->end_due || time == GF_END_OF_TIME)
    emit_ending(self, GF_EVENT_END, FALSE);
}

void gf_parser_finish(GfParser *self) {
  gf_parser_note_time(self, GF_END_OF_TIME);
  emit_ending(self, GF_EVENT_FINISH, TRUE);
}

void gf_parser_skip(GfParser *self, const GError *error) {
  gboolean is_sound = g_error_matches(error, GF_ERROR, GF_ERROR_SETTINGS);
  gf_parser_emit(self, gf_event_new_text(is_sound ? GF_EVENT_UNUSABLE : GF_EVENT_MALFORMED, "%s",
                                         error->message));
}
