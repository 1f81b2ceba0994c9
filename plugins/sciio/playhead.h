/* stacksrc's file, its place among the frames that it has picked from it, and the next buffer:
 * frames that are all whole or all incomplete, with one mask and no break in their numbers. */
#pragma once

#include "formats/common/reader.h"
#include "gst/gpufft/allocator.h"
#include "plugins/sciio/read-ahead.h"
#include "plugins/sciio/timeline.h"

/* Start it as {0}. */
typedef struct {
  GfReader *reader;
  char *location, *channel;   /* as they were asked for */
  GfAllocator *allocator;     /* which stacksrc gives it before the first frame */
  GfChunkTakers chunk_takers; /* likewise */
  GfChunkStore chunk_store;   /* likewise its allocator */
  GfChunkKeeper keeper;
  int step, frames_per_buffer;
  gboolean loops;
  guint64 selected;    /* frames in one pass */
  guint64 cursor;      /* the next of those */
  guint64 next_number; /* GST_BUFFER_OFFSET_NONE after a break */
  guint64 dropped_in_a_row;
  guint64 unwritten, incomplete; /* frames of this reader so far */
  /* The last mask that a reader gave, and the first that was equal to it. Elements tell masks apart
   * by their address, and each file of a glob has its own. */
  GfPixelMask *read_mask, *mask;
  GfReadAhead ahead;
  gboolean spans_many_files; /* a buffer does, so none is read ahead */
} GfPlayhead;

typedef struct {
  guint64 frames;
  GfRecordLabel label;
  GstBuffer *buffer; /* NULL: they were dropped */
} GfTakenFrames;

gboolean gf_playhead_has_open(const GfPlayhead *self, const char *location,
                              const GfReadRequest *request);
/* Keeps its place unless the location or the first frame is new. A failure changes nothing. */
gboolean gf_playhead_open(GfPlayhead *self, const char *location, const GfReadRequest *request,
                          GError **error);
/* As the properties of the same names say. */
gboolean gf_playhead_select(GfPlayhead *self, int count, int step, gboolean loop,
                            int frames_per_buffer, GError **error);
void gf_playhead_clear(GfPlayhead *self);

/* Returns the frame that it has reached. */
guint64 gf_playhead_seek(GfPlayhead *self, guint64 frame);
/* Moves over one buffer of up to `most` frames, and stamps it for the timeline's position. */
gboolean gf_playhead_take(GfPlayhead *self, const GfTimeline *timeline, guint64 most,
                          GfTakenFrames *taken, GError **error);
