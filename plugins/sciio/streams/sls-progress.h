/* Where an slsDetector acquisition should end, so that frames lost at its end are counted. No
 * header says, but each has `progress`: 100 (frameIndex + 1) / frames, to six digits. */
#pragma once

#include "plugins/sciio/streams/sls-header.h"

/* Start it as {0}. */
typedef struct {
  guint64 headers;
  double fewest, most; /* frames */
  gint64 first_number;
  gboolean is_done;
} GfSlsProgress;

static inline void gf_sls_progress_add(GfSlsProgress *self, const GfSlsHeader *header) {
  double progress = header->progress, hundredfold = 100 * (double)(header->index + 1);
  /* A little over half a unit of the sixth digit. */
  double rounding = progress > 0 ? 0.501 * pow(10, floor(log10(progress)) - 5) : 0;
  double fewest = progress > 0 ? hundredfold / (progress + rounding) : 0;
  double most = progress > 0 ? hundredfold / (progress - rounding) : 0;
  self->fewest = fmax(self->fewest, fewest);
  self->most = fmin(self->headers++ ? self->most : INFINITY, most);
  self->is_done = progress == 100;
  self->first_number = header->number - header->index;
}

/* The least number after the last frame that fits every header, or GF_UNKNOWN_NUMBER. */
static inline gint64 gf_sls_progress_end(const GfSlsProgress *self) {
  double frames = ceil(self->fewest);
  /* One header alone cannot show that `progress` means what we take it to, unless it says 100. */
  gboolean is_known = (self->headers > 1 || self->is_done) && self->first_number >= 0 &&
                      frames > 0 && frames <= self->most && frames < (double)GF_MAX_NUMBER;
  return is_known ? self->first_number + (gint64)frames : GF_UNKNOWN_NUMBER;
}
