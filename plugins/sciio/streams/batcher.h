/* Gathers consecutive frames into buffers, and decodes them there on every core unless what follows
 * takes their chunks. Events leave in the order that they came, with a BATCH for each run of
 * FRAMEs. */
#pragma once

#include "plugins/sciio/streams/event.h"

typedef struct GfBatcher GfBatcher;

/* The buffers suit what follows `source_pad`, which must outlast the batcher. */
GfBatcher *gf_batcher_new(GstPad *source_pad, int frames_per_buffer);
/* Returns how many frames were never taken. */
guint64 gf_batcher_free(GfBatcher *self);

/* Takes the event. */
void gf_batcher_add(GfBatcher *self, GfEvent *event, gboolean keeps_incomplete);
/* Whether enough is waiting to keep every core busy. */
gboolean gf_batcher_has_enough(const GfBatcher *self);
/* Decodes all but a batch that is still filling. */
void gf_batcher_decode(GfBatcher *self);
/* The next of the decoded events, or NULL. */
GfEvent *gf_batcher_take(GfBatcher *self);
