/* What a detector's stream says, whatever its protocol. */
#pragma once

#include "formats/codecs/codec.h"
#include "formats/common/detectors.h"

#include <gst/gst.h>

#define GF_UNKNOWN_NUMBER (-1)

typedef enum {
  GF_EVENT_START, /* of a series; frames come only between a start and its end */
  GF_EVENT_FRAME,
  GF_EVENT_END,
  GF_EVENT_MALFORMED,
  GF_EVENT_UNUSABLE, /* a sound message that the settings, or this program, do not suit */
  GF_EVENT_NOTICE,   /* something to warn of */
  GF_EVENT_GONE,     /* a notice that the sender has left, and has not come back */
  GF_EVENT_FAILURE,  /* of ours */
  GF_EVENT_LULL,     /* no frame will follow soon */
  GF_EVENT_FINISH,   /* the last event */
  GF_EVENT_BATCH     /* decoded frames */
} GfEventKind;

/* What is known of a series at its start. */
typedef struct {
  gint64 first, end;       /* its first frame's number and the one after its last, or unknown */
  gboolean was_joined;     /* it may have begun before we listened */
  gboolean may_be_preview; /* the sender may leave frames out on purpose */
} GfSeries;

/* One port's share of a frame, as it came. */
typedef struct {
  GBytes *message; /* holds `encoded`; NULL if the tile never came */
  GfEncoded encoded;
  gboolean is_upside_down;
} GfTile;

/* What a batch keeps of each of its frames. */
typedef struct {
  double time;
  gboolean is_incomplete;
} GfFrameNote;

typedef struct {
  GfEventKind kind;
  char *text; /* MALFORMED, UNUSABLE, NOTICE, GONE, FAILURE */
  GfError failure;

  /* FRAME, BATCH: the number of the first frame, and the one after the last. END, FINISH: the
   * latter of the series, if only then known. */
  gint64 first, end;
  GfSeries series;        /* START */
  GstStructure *metadata; /* START */
  gboolean is_implied;    /* END, FINISH: the detector sent no end */

  GfFrameInfo info;      /* FRAME, BATCH */
  int incomplete;        /* FRAME, BATCH: how many of the frames are */
  GfPixelMask *mask;     /* FRAME, BATCH; may be NULL */
  GstBuffer *buffer;     /* BATCH; NULL if its frames were dropped */
  gboolean stays_packed; /* BATCH: the buffer has only their chunks so far */
  GArray *notes;         /* BATCH with a buffer: of GfFrameNote */
  double time;           /* FRAME: as in GfFrameFacts */

  int columns, rows; /* FRAME. Only a frame of one tile may be compressed. */
  GfTile tiles[];    /* row after row */
} GfEvent;

GfEvent *gf_event_new(GfEventKind kind);
GfEvent *gf_event_new_text(GfEventKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
GfEvent *gf_event_new_frame(const GfFrameInfo *info, gint64 number, int columns, int rows);
void gf_event_free(GfEvent *event);
/* Returns how many frames they held. */
guint64 gf_events_clear(GQueue *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfEvent, gf_event_free)

/* What holding a message of that size counts for in a queue. The floor covers the bookkeeping, and
 * keeps a queue of tiny frames short. */
static inline gsize gf_queued_bytes(gsize message_bytes) {
  return MAX(message_bytes, (gsize)32 << 10);
}

gsize gf_event_queued_bytes(const GfEvent *event);

/* In all that a detector's frames can differ in. */
gboolean gf_frames_are_alike(const GfFrameInfo *a, const GfFrameInfo *b);
