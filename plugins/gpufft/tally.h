/* The counts of a running pixelhist. Frames are gathered on the device and counted a batch at a
 * time, since a fill costs a pass over the counters however few frames it has. */
#pragma once

#include "core/operations/histogram.h"
#include "gst/gpufft/element.h"

typedef struct {
  GfElement *element; /* lends its task, stream, intake and allocator */
  GfHistogramSpec spec;
  int batch;

  GfBlock *counts;          /* NULL while they are all zero */
  guint64 frames_in_counts; /* including the gathered ones */
  GfPool *gather_pool;
  GfBlock *gathered;
  int gathered_frames;

  guint64 samples;
  GfHistogramTotals totals; /* as last read from the device */
  gboolean totals_are_stale;
} GfTally;

/* Plans for `spec`, with counts of zero. `samples` and `totals` run on. */
gboolean gf_tally_open(GfTally *tally, const GfHistogramSpec *spec, GError **error);
gboolean gf_tally_is_open(const GfTally *tally);
/* Frees the device's memory; what is gathered still goes into the totals. */
void gf_tally_close(GfTally *tally);

/* 0 chooses. */
gboolean gf_tally_set_batch(GfTally *tally, int batch, GError **error);
gboolean gf_tally_add(GfTally *tally, GfInput *input, int first, int count, GError **error);

/* The counts of all frames added so far. Whoever keeps a reference keeps these values: the tally
 * then goes on in a copy. */
GfBlock *gf_tally_counts(GfTally *tally, GError **error);
/* Brings `totals` up to all frames added so far. */
gboolean gf_tally_update_totals(GfTally *tally, GError **error);
gboolean gf_tally_zero_counts(GfTally *tally, GError **error);
