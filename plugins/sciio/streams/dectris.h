/* What the two DECTRIS protocols share: series, and images of one tile. */
#pragma once

#include "plugins/sciio/streams/parser.h"

typedef struct {
  GfParser parent;
  double pixel_size_x, pixel_size_y; /* of the last start message; 0: unknown */
  gint64 series_id;                  /* of this series' images */
  gint64 announced;                  /* images in this series */
} GfDectrisParser;

typedef struct {
  gint64 series_id, number;
  GfFormat format;
  gint64 width, height;
  GfEncoded encoded;
} GfDectrisImage;

/* Takes `metadata`. */
void gf_dectris_start_series(GfDectrisParser *self, GstStructure *metadata, gint64 announced,
                             double pixel_size_x, double pixel_size_y);
/* Checks the image, whose data lies in `message`, and emits it. */
gboolean gf_dectris_emit_image(GfDectrisParser *self, const GfDectrisImage *image, GBytes *message,
                               GError **error);
