/* Where an slsDetector acquisition should end, so that frames lost at its end are counted. No
 * header says, but each has `progress`: 100 (frameIndex + 1) / frames, to six digits. */
#pragma once

#include "plugins/sciio/streams/sls-header.h"

/* Start it as {0}. */
typedef struct {
  guint64 headers;
  double fewest, most; /* frames */
  gint64 first_number;
} GfSlsProgress;

static inline void gf_sls_progress_add(GfSlsProgress *self, const GfSlsHeader *header) {
  const double rounding = 5.1e-6;
  double frames = header->progress > 0 ? 100 * (double)(header->index + 1) / header->progress : 0;
  self->fewest = fmax(self->fewest, frames * (1 - rounding));
  self->most = fmin(self->headers++ ? self->most : INFINITY, frames * (1 + rounding));
  self->first_number = header->number - header->index;
}

/* The least number after the last frame that fits every header, or GF_UNKNOWN_NUMBER. */
static inline gint64 gf_sls_progress_end(const GfSlsProgress *self) {
  double frames = ceil(self->fewest);
  gboolean is_known = self->headers > 1 && self->first_number >= 0 && frames > 0 &&
                      frames <= self->most && frames < (double)GF_MAX_NUMBER;
  return is_known ? self->first_number + (gint64)frames : GF_UNKNOWN_NUMBER;
}
