/* Accounts for every frame number of a series. */
#pragma once

#include "plugins/sciio/streams/event.h"

typedef struct {
  guint64 frames;     /* sent downstream */
  guint64 missing;    /* numbers of which nothing usable came */
  guint64 incomplete; /* frames of which only part came, dropped or kept */
  guint64 malformed;  /* messages */
} GfCounts;

#define GF_REMEMBERED_GAPS 64

/* Start it as {0}. */
typedef struct {
  GfCounts total;
  GfCounts before_series; /* as of the last end */
  gboolean in_series;
  gint64 next, end; /* frame numbers, or GF_UNKNOWN_NUMBER */
  gint64 repeated;  /* the last number, if it had been seen before */
  struct {
    gint64 first, end;
  } gaps[GF_REMEMBERED_GAPS]; /* the latest, which a late frame may yet fill */
  guint gap_count;
} GfLedger;

void gf_ledger_start_series(GfLedger *self, const GfEvent *start);
void gf_ledger_add_batch(GfLedger *self, const GfEvent *batch);
/* Whether the series' last frame has come. `end` is as below. */
gboolean gf_ledger_has_last_frame(const GfLedger *self, gint64 end);
/* Counts as missing the frames that were announced and have not come. `end` may say where they
 * end, if the start did not. */
void gf_ledger_give_up_rest(GfLedger *self, gint64 end);
/* Returns the counts since the last end. */
GfCounts gf_ledger_end_series(GfLedger *self);

GstStructure *gf_counts_to_structure(const GfCounts *counts, const char *name);
