/* What the two DECTRIS protocols share: series, and images of one tile. */
#pragma once

#include "plugins/sciio/streams/ledger.h"
#include "plugins/sciio/streams/parser.h"

typedef struct {
  GfParser parent;
  gboolean reads_mask;
  gint64 series_id;  /* of this series' images */
  gint64 announced;  /* images in this series */
  gint64 earlier_id; /* of the series before, if this one's is known to differ */
  GfLedger seen;     /* the numbers of this series' images */
  GfEvent *repeat;   /* an image 0 that came again; the next image tells what it means */

  /* Of the last start message. */
  double pixel_size_x, pixel_size_y; /* 0: unknown */
  double saturation;                 /* likewise */
  GfPixelMask *mask;                 /* NULL, or `last_mask` */

  GfPixelMask *last_mask; /* kept so that an equal one is the very same */
} GfDectrisParser;

/* What a start message says. A number of 0 or less is unknown. */
typedef struct {
  gint64 announced;
  double pixel_size_x, pixel_size_y, saturation;
} GfDectrisSeries;

typedef struct {
  gint64 series_id, number;
  GfFormat format;
  gint64 width, height;
  GfEncoded encoded;
  double time; /* as in GfFrameFacts */
} GfDectrisImage;

/* Takes `metadata`. */
void gf_dectris_start_series(GfDectrisParser *self, GstStructure *metadata,
                             const GfDectrisSeries *series);
/* Gives the series that has just started its pixel mask, or else warns that it has none. */
void gf_dectris_set_mask(GfDectrisParser *self, const GfDectrisImage *flags);
void gf_dectris_refuse_mask(GfDectrisParser *self, const char *why);
void gf_dectris_clear(GfDectrisParser *self);
/* Checks the image, whose data lies in `message`, and emits it. */
gboolean gf_dectris_emit_image(GfDectrisParser *self, const GfDectrisImage *image, GBytes *message,
                               GError **error);
