/* The acquisitions that go into one file or one sum, taken as one. */
#pragma once

#include "gst/gpufft/acquisition.h"

/* Start it as {0}. */
typedef struct {
  GfAcquisition *last;   /* whose losses may still grow */
  GfAcquisition *common; /* NULL until there have been two */
  GfLosses earlier;      /* of those before the last */
} GfSummary;

/* For each buffer. It ignores NULL, and is quick where the acquisition is the last one again. */
void gf_summary_add(GfSummary *self, GfAcquisition *acquisition);
/* What they have in common, and all their losses; NULL if there was none. It lasts until the next
 * call. */
GfAcquisition *gf_summary_acquisition(GfSummary *self);
void gf_summary_clear(GfSummary *self);
