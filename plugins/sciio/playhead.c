#include "plugins/sciio/playhead.h"

gboolean gf_playhead_has_numbers(const GfPlayhead *playhead) {
  return playhead->reader->has_numbers && playhead->step == 1 && !playhead->loops;
}

/* A loop starts again after its last frame, and after a count that was lowered under the cursor. */
static guint64 cursor_ahead(const GfPlayhead *playhead, guint64 frames) {
  guint64 cursor = playhead->cursor < playhead->selected ? playhead->cursor : 0;
  return (cursor + frames) % playhead->selected;
}

static guint64 index_ahead(const GfPlayhead *playhead, guint64 frames) {
  return playhead->reader->request.first + cursor_ahead(playhead, frames) * playhead->step;
}

gboolean gf_playhead_plan(const GfPlayhead *playhead, guint64 *frames, GfRecordLabel *label,
                          GError **error) {
  GfReader *reader = playhead->reader;
  if (!gf_reader_label(reader, index_ahead(playhead, 0), label, error))
    return FALSE;
  for (guint64 i = 1; reader->has_numbers && i < *frames; i++) {
    GfRecordLabel next;
    /* An error comes when its frame is the first, after those before it have gone out. */
    if (gf_reader_label(reader, index_ahead(playhead, i), &next, NULL) &&
        next.is_incomplete == label->is_incomplete &&
        (next.number == label->end || !gf_playhead_has_numbers(playhead)))
      label->end = next.end;
    else
      *frames = i;
  }
  return TRUE;
}

gboolean gf_playhead_read(const GfPlayhead *playhead, guint64 frames, guint8 *to, GError **error) {
  for (guint64 done = 0, run; done < frames; done += run) {
    guint64 left_in_pass = playhead->selected - cursor_ahead(playhead, done);
    run = playhead->step == 1 ? MIN(frames - done, left_in_pass) : 1;
    if (!gf_reader_read(playhead->reader, index_ahead(playhead, done), run,
                        to + done * gf_reader_record_bytes(playhead->reader), error))
      return FALSE;
  }
  return TRUE;
}

void gf_playhead_advance(GfPlayhead *playhead, guint64 frames) {
  playhead->cursor = cursor_ahead(playhead, frames - 1) + 1;
}
