#include "plugins/sciio/streams/ledger.h"

#include "gst/gpufft/messages.h"

void gf_ledger_start_series(GfLedger *self, const GfEvent *start) {
  self->in_series = TRUE;
  self->next = start->first;
  self->end = start->end;
  self->repeated = GF_UNKNOWN_NUMBER;
  self->gap_count = 0;
}

static void remember_gap(GfLedger *self, gint64 first, gint64 end) {
  if (first == end)
    return;
  guint slot = self->gap_count++ % GF_REMEMBERED_GAPS;
  self->gaps[slot].first = first;
  self->gaps[slot].end = end;
}

static gboolean fill_gap(GfLedger *self, gint64 number) {
  for (guint i = 0; i < MIN(self->gap_count, GF_REMEMBERED_GAPS); i++) {
    gint64 end = self->gaps[i].end;
    if (number >= self->gaps[i].first && number < end) {
      self->gaps[i].end = number;
      remember_gap(self, number + 1, end);
      self->total.missing--;
      return TRUE;
    }
  }
  return FALSE;
}

static void add_number(GfLedger *self, gint64 number) {
  gint64 repeated = self->repeated;
  self->repeated = GF_UNKNOWN_NUMBER;
  if (self->next == GF_UNKNOWN_NUMBER)
    self->next = number;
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
  }
  self->total.missing += number - self->next;
  remember_gap(self, self->next, number);
  self->next = number + 1;
}

void gf_ledger_add_batch(GfLedger *self, const GfEvent *batch) {
  for (gint64 number = batch->first; number < batch->end; number++)
    add_number(self, number);
  self->total.incomplete += batch->incomplete;
  if (batch->buffer)
    self->total.frames += batch->end - batch->first;
}

gboolean gf_ledger_has_last_frame(const GfLedger *self, gint64 end) {
  end = MAX(end, self->end);
  return end != GF_UNKNOWN_NUMBER && self->next >= end;
}

void gf_ledger_give_up_rest(GfLedger *self, gint64 end) {
  end = MAX(end, self->end);
  if (self->in_series && self->next != GF_UNKNOWN_NUMBER && end > self->next) {
    self->total.missing += end - self->next;
    self->next = end;
  }
}

GfCounts gf_ledger_end_series(GfLedger *self) {
  GfCounts now = self->total, before = self->before_series;
  self->before_series = now;
  self->in_series = FALSE;
  return (GfCounts){now.frames - before.frames, now.missing - before.missing,
                    now.incomplete - before.incomplete, now.malformed - before.malformed};
}

GstStructure *gf_counts_to_structure(const GfCounts *counts, const char *name) {
  GstStructure *fields = gst_structure_new_empty(name);
  gf_stats_add(fields, "frames", counts->frames);
  gf_stats_add(fields, "missing", counts->missing);
  gf_stats_add(fields, "incomplete", counts->incomplete);
  gf_stats_add(fields, "malformed", counts->malformed);
  return fields;
}
