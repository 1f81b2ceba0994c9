/* Lets a reader's user have the chunks of the frames that it reads: see packed-frames.h. A frame is
 * known by its address, so the layers between the two need not follow its number.
 *
 * A frame whose chunk has been walked is not decoded, which is left to the user. */
#pragma once

#include "gst/gpufft/packed-frames.h"

/* The user sets both round a read. {0} keeps nothing. */
typedef struct {
  const guint8 *frames;
  GfPackedFrames *packed;
} GfChunkKeeper;

/* The index for the chunk that gives just the `bytes` at `frame`, or -1 if it is not wanted. */
static inline gssize gf_chunk_keeper_find(const GfChunkKeeper *self, const guint8 *frame,
                                          gsize bytes, gsize element_size) {
  const GfPackedFrames *packed = self ? self->packed : NULL;
  if (!packed || bytes != packed->frame_bytes || element_size != packed->element_size)
    return -1;
  guintptr offset = (guintptr)frame - (guintptr)self->frames;
  return offset % bytes == 0 && offset / bytes < packed->count ? (gssize)(offset / bytes) : -1;
}
