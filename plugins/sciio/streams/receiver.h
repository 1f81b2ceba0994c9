/* A thread that reads a detector's ports through a parser, into a queue that is bounded in bytes.
 * While the queue is full nothing is read, and the sender holds its frames back or drops them. */
#pragma once

#include "plugins/sciio/streams/links.h"

/* Whoever waits looks up this often, to see whether to stop. */
#define GF_LOOK_UP_TIME (50 * G_TIME_SPAN_MILLISECOND)

typedef struct GfReceiver GfReceiver;

/* Takes `parser`, even on failure. */
GfReceiver *gf_receiver_new(const GfAddress *address, GfParser *parser, gsize queue_bytes,
                            GError **error);
/* Returns how many frames were never taken. */
guint64 gf_receiver_free(GfReceiver *self);

/* NULL if nothing comes in that time. */
GfEvent *gf_receiver_take(GfReceiver *self, gint64 microseconds);
/* Disconnects. What has been read is still queued, and then GF_EVENT_FINISH. */
void gf_receiver_finish(GfReceiver *self);

/* Seconds spent listening since the last message, or since the start. */
double gf_receiver_silence(GfReceiver *self);
