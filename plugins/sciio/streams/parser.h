/* A protocol: bytes in, events out. A parser knows no socket, thread or clock.
 *
 * It takes a message part by part, since senders group the parts in different ways. */
#pragma once

#include "plugins/sciio/streams/event.h"

/* Frame numbers and counts are under this, so that their sums cannot overflow. */
#define GF_MAX_NUMBER ((gint64)1 << 60)
#define GF_END_OF_TIME (G_MAXINT64 / 2)

typedef struct {
  GBytes *bytes;
  int port;          /* from 0 */
  gboolean has_more; /* in the same multipart message */
  gint64 time;       /* in microseconds */
} GfMessagePart;

typedef struct GfParser GfParser;
struct GfParser {
  void (*feed)(GfParser *self, const GfMessagePart *part);
  /* The rest may be NULL. */
  void (*note_disconnection)(GfParser *self, int port);
  /* Gives up what is overdue; at GF_END_OF_TIME, everything. */
  void (*note_time)(GfParser *self, gint64 time);
  /* Whether it holds so much from this port that the others must be read first. */
  gboolean (*is_ahead)(GfParser *self, int port);
  void (*clear)(GfParser *self);

  GQueue events; /* for the caller to take */
  gboolean in_series;
  gint64 implied_end; /* the number after the series' last frame, if only its frames tell; or 0 */
  gboolean awaits_frames; /* which the series' end may overtake */
  gboolean is_ending;     /* that end has come */
  gint64 end_due;         /* when to wait no longer; 0: not yet set */
};

/* `channel` NULL: the first. */
GfParser *gf_dectris_v2_parser_new(const char *channel, gboolean reads_mask);
GfParser *gf_dectris_legacy_parser_new(gboolean reads_mask);
GfParser *gf_sls_parser_new(int ports);
void gf_parser_free(GfParser *self);

/* Gives up what is overdue. Call it after each part, and now and then. */
void gf_parser_note_time(GfParser *self, gint64 time);
/* Gives up what is held, and emits GF_EVENT_FINISH. */
void gf_parser_finish(GfParser *self);

/* For the parsers. */

void gf_parser_emit(GfParser *self, GfEvent *event);
/* Ends the series before, if that is still open. Takes `metadata`. */
void gf_parser_start_series(GfParser *self, GstStructure *metadata, const GfSeries *series);
/* Does nothing outside a series. While it `awaits_frames`, the detector's own end is held back for
 * a moment. */
void gf_parser_end_series(GfParser *self, gboolean is_implied);
/* A GF_ERROR_SETTINGS is UNUSABLE, and any other error MALFORMED. */
void gf_parser_skip(GfParser *self, const GError *error);
