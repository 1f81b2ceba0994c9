/* What a live source tells downstream of one series: the acquisition that its start describes, and
 * its losses. */
#pragma once

#include "gst/gpufft/acquisition.h"
#include "plugins/sciio/streams/ledger.h"

/* Start it as {0}. */
typedef struct {
  GfAcquisition *acquisition; /* NULL outside a series */
  GfBeam beam;
  double first_angle, angle_step; /* in degrees; a step of 0: the sample does not turn */
} GfSeriesRecord;

/* `start` is a GF_EVENT_START. `channel` is the one that is read, or NULL for the first. */
void gf_series_record_start(GfSeriesRecord *self, const GfEvent *start, const char *channel);
/* Also describes the batch's buffer. The ledger has counted the batch. */
void gf_series_record_add_batch(GfSeriesRecord *self, GfEvent *batch, const GfLedger *ledger);
/* The ledger has given up what never came, and has yet to end the series. */
void gf_series_record_end(GfSeriesRecord *self, const GfLedger *ledger);
void gf_series_record_clear(GfSeriesRecord *self);
