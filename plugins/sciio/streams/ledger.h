/* Accounts for every frame number of a series. */
#pragma once

#include "plugins/sciio/streams/event.h"
#include "plugins/sciio/streams/pace.h"

typedef struct {
  guint64 frames;     /* sent downstream */
  guint64 missing;    /* numbers of which nothing usable came */
  guint64 incomplete; /* frames of which only part came, dropped or kept */
  guint64 malformed;  /* messages */
  guint64 before;     /* frames that were sent before we joined their series */
  guint64 skipped;    /* frames that a preview leaves out */
} GfCounts;

#define GF_REMEMBERED_GAPS 64

/* Start it as {0}. */
typedef struct {
  GfCounts total;
  GfCounts before_series; /* as of the last end */
  gboolean in_series;
  GfSeries series;
  gint64 next; /* a frame number, or GF_UNKNOWN_NUMBER */
  gboolean has_frames;
  gint64 lead;      /* numbers that were absent ahead of the first frame */
  gint64 joined_at; /* numbers under it count as `before` */
  GfPace pace;
  gint64 skipped;  /* in this series, as far as its pace shows */
  gint64 repeated; /* the last number, if it had been seen before */
  struct {
    gint64 first, end;
  } gaps[GF_REMEMBERED_GAPS]; /* the latest, which a late frame may yet fill */
  guint gap_count;
} GfLedger;

void gf_ledger_start_series(GfLedger *self, const GfSeries *series);
void gf_ledger_add_number(GfLedger *self, gint64 number);
/* Whether the number is neither still to come nor in a gap. */
gboolean gf_ledger_has_number(const GfLedger *self, gint64 number);
void gf_ledger_add_batch(GfLedger *self, const GfEvent *batch);
/* Whether the series' last frame has come. `end` is as below. */
gboolean gf_ledger_has_last_frame(const GfLedger *self, gint64 end);
/* Counts as missing the frames that were announced and have not come. `end` may say where they
 * end, if the start did not. */
void gf_ledger_give_up_rest(GfLedger *self, gint64 end);
/* Returns the counts since the last end. */
GfCounts gf_ledger_end_series(GfLedger *self);

GstStructure *gf_counts_to_structure(const GfCounts *counts, const char *name);
