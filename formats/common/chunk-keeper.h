/* Lets a reader's user have the chunks of the frames that it reads: see packed-frames.h. A frame is
 * known by its address, so the layers between the two need not follow its number.
 *
 * A frame whose chunk has been walked is not decoded, which is left to the user. */
#pragma once

#include "gst/gpufft/allocator.h"

/* Recycled memory that large chunks are read into, and that a GPU uploads them from. */
typedef struct {
  GfAllocator *allocator;
  gsize room; /* of its blocks. Chunks differ in size, and pinning is slow, so it only grows */
} GfChunkStore;

/* Smaller chunks are copied in less time than an upload of their own takes. */
#define GF_LEAST_STORED_CHUNK ((gsize)256 << 10)

/* A block that is ready to be written. For one thread at a time. */
static inline GfBlock *gf_chunk_store_take(GfChunkStore *self, gsize bytes, GError **error) {
  if (bytes > self->room)
    self->room = bytes + bytes / 4;
  g_autoptr(GfBlock) block = gf_allocator_take(self->allocator, self->room, error);
  return block && gf_block_wait(block, GF_WRITE, error) ? g_steal_pointer(&block) : NULL;
}

/* The user sets it round a read. {0} keeps nothing. */
typedef struct {
  const guint8 *frames;
  GfPackedFrames *packed;
  GfChunkStore *store;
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
