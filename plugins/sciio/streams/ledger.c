#include "plugins/sciio/streams/ledger.h"

#include "gst/gpufft/messages.h"

void gf_ledger_start_series(GfLedger *self, const GfSeries *series) {
  *self = (GfLedger){.total = self->total,
                     .before_series = self->before_series,
                     .in_series = TRUE,
                     .series = *series,
                     .next = series->first,
                     .repeated = GF_UNKNOWN_NUMBER};
}

static void remember_gap(GfLedger *self, gint64 first, gint64 end) {
  if (first == end)
    return;
  guint slot = self->gap_count++ % GF_REMEMBERED_GAPS;
  self->gaps[slot].first = first;
  self->gaps[slot].end = end;
}

/* -1: none. */
static int find_gap(const GfLedger *self, gint64 number) {
  for (int i = 0; i < (int)MIN(self->gap_count, GF_REMEMBERED_GAPS); i++)
    if (number >= self->gaps[i].first && number < self->gaps[i].end)
      return i;
  return -1;
}

static gboolean fill_gap(GfLedger *self, gint64 number) {
  int gap = find_gap(self, number);
  if (gap < 0)
    return FALSE;
  gint64 end = self->gaps[gap].end;
  self->gaps[gap].end = number;
  remember_gap(self, number + 1, end);
  if (number < self->joined_at)
    self->total.before--;
  else
    self->total.missing--;
  return TRUE;
}

gboolean gf_ledger_has_number(const GfLedger *self, gint64 number) {
  return self->has_frames && number < self->next && find_gap(self, number) < 0;
}

/* Moves numbers between `missing` and `skipped`, since each frame can change the verdict. */
static void judge_pace(GfLedger *self, gint64 absent_at_end) {
  if (!self->series.may_be_preview)
    return;
  gint64 change = gf_pace_skipped(&self->pace, self->lead, absent_at_end) - self->skipped;
  self->skipped += change;
  self->total.skipped += change;
  self->total.missing -= change;
}

static void add_first_number(GfLedger *self, gint64 number) {
  gint64 first = self->next == GF_UNKNOWN_NUMBER ? number : MIN(self->next, number);
  if (self->series.was_joined) {
    self->total.before += number - first;
    self->joined_at = number;
  } else {
    self->lead = number - first;
    self->total.missing += self->lead;
  }
  remember_gap(self, first, number);
  self->next = number + 1;
  self->has_frames = TRUE;
}

void gf_ledger_add_number(GfLedger *self, gint64 number) {
  gint64 repeated = self->repeated;
  self->repeated = GF_UNKNOWN_NUMBER;
  if (!self->has_frames) {
    add_first_number(self, number);
    return;
  }
  if (number < self->next) {
    if (fill_gap(self, number))
      return;
    if (repeated == GF_UNKNOWN_NUMBER || number <= repeated) {
      self->repeated = number;
      return;
    }
    /* Two in a row: the sender counts afresh. */
    self->next = repeated + 1;
    self->gap_count = 0;
    self->joined_at = 0;
  }
  self->total.missing += number - self->next;
  remember_gap(self, self->next, number);
  if (self->series.may_be_preview)
    gf_pace_add(&self->pace, number + 1 - self->next);
  self->next = number + 1;
  judge_pace(self, 0);
}

void gf_ledger_add_batch(GfLedger *self, const GfEvent *batch) {
  for (gint64 number = batch->first; number < batch->end; number++)
    gf_ledger_add_number(self, number);
  self->total.incomplete += batch->incomplete;
  if (batch->buffer)
    self->total.frames += batch->end - batch->first;
}

gboolean gf_ledger_has_last_frame(const GfLedger *self, gint64 end) {
  end = MAX(end, self->series.end);
  return end != GF_UNKNOWN_NUMBER && self->next >= end;
}

void gf_ledger_give_up_rest(GfLedger *self, gint64 end) {
  end = MAX(end, self->series.end);
  if (self->in_series && self->next != GF_UNKNOWN_NUMBER && end > self->next) {
    self->total.missing += end - self->next;
    judge_pace(self, end - self->next);
    self->next = end;
  }
}

GfCounts gf_ledger_end_series(GfLedger *self) {
  GfCounts now = self->total, before = self->before_series;
  self->before_series = now;
  self->in_series = FALSE;
  return (GfCounts){now.frames - before.frames,         now.missing - before.missing,
                    now.incomplete - before.incomplete, now.malformed - before.malformed,
                    now.before - before.before,         now.skipped - before.skipped};
}

GstStructure *gf_counts_to_structure(const GfCounts *counts, const char *name) {
  GstStructure *fields = gst_structure_new_empty(name);
  gf_stats_add(fields, "frames", counts->frames);
  gf_stats_add(fields, "missing", counts->missing);
  gf_stats_add(fields, "incomplete", counts->incomplete);
  gf_stats_add(fields, "malformed", counts->malformed);
  gf_stats_add(fields, "before", counts->before);
  gf_stats_add(fields, "skipped", counts->skipped);
  return fields;
}
