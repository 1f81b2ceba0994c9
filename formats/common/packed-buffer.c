#include "formats/common/packed-buffer.h"

#include "core/log.h"
#include "core/parallel.h"
#include "formats/codecs/codec.h"

#ifndef HAVE_LZ4
/* No frame has a chunk in such a build. */
#define gf_walk_blocks(encoded, bytes, block_bytes) ((void)(encoded), NULL)
#define gf_decode(encoded, to, bytes, error) ((void)(encoded), (void)(bytes))
#endif

static GfEncoded encoded_of(const GfPackedFrames *packed, gsize index) {
  GBytes *chunk = packed->frames[index].chunk;
  return (GfEncoded){GF_CODEC_BITSHUFFLE_LZ4, packed->element_size, g_bytes_get_data(chunk, NULL),
                     g_bytes_get_size(chunk)};
}

gboolean gf_packed_frame_walk(GfPackedFrames *packed, gsize index) {
  GfPackedFrame *frame = &packed->frames[index];
  if (!frame->chunk)
    return FALSE;
  GfEncoded encoded = encoded_of(packed, index);
  frame->starts = gf_walk_blocks(&encoded, packed->frame_bytes, &frame->block_bytes);
  return frame->starts != NULL;
}

static void walk_frame(gpointer packed, gsize index, int worker) {
  gf_packed_frame_walk(packed, index);
}

gboolean gf_packed_frames_walk(GfPackedFrames *packed) {
  gf_parallel_for(packed->count, walk_frame, packed);
  return gf_packed_frames_are_walked(packed);
}

typedef struct {
  const GfPackedFrames *packed;
  guint8 *to;
  GError *error; /* the first */
} Decoding;

static void decode_frame(gpointer data, gsize index, int worker) {
  Decoding *decoding = data;
  gsize bytes = decoding->packed->frame_bytes;
  if (!decoding->packed->frames[index].starts)
    return;
  GfEncoded encoded = encoded_of(decoding->packed, index);
  GError *error = NULL;
  gf_decode(&encoded, decoding->to + index * bytes, bytes, &error);
  if (error && !g_atomic_pointer_compare_and_exchange(&decoding->error, NULL, error))
    g_error_free(error);
}

gboolean gf_packed_frames_decode(const GfPackedFrames *packed, guint8 *to, GError **error) {
  Decoding decoding = {packed, to, NULL};
  gf_parallel_for(packed->count, decode_frame, &decoding);
  if (!decoding.error)
    return TRUE;
  g_propagate_error(error, decoding.error);
  return FALSE;
}

typedef struct {
  GfDeferred parent;
  GfAllocator *allocator;
  gsize capacity;
  GfPackedFrames *packed;
} Undecoded;

static GfBlock *make(GfDeferred *deferred, GError **error) {
  const Undecoded *self = (Undecoded *)deferred;
  gf_log(GF_LOG_TRANSFERS, "decoding on the host of %" G_GSIZE_FORMAT " bytes",
         self->packed->count * self->packed->frame_bytes);
  g_autoptr(GfBlock) block = gf_allocator_take(self->allocator, self->capacity, error);
  if (!block || !gf_block_wait(block, GF_WRITE, error) ||
      !gf_packed_frames_decode(self->packed, block->data, error))
    return NULL;
  return g_steal_pointer(&block);
}

static void clear(GfDeferred *deferred) {
  Undecoded *self = (Undecoded *)deferred;
  gst_object_unref(self->allocator);
  gf_packed_frames_unref(self->packed);
}

GstBuffer *gf_buffer_new_packed(GfAllocator *allocator, gsize capacity, GfPackedFrames *packed) {
  static const GfDeferredKind kind = {make, clear};
  Undecoded *self = gf_deferred_new(&kind, NULL, sizeof *self);
  self->allocator = gst_object_ref(allocator);
  self->capacity = capacity;
  self->packed = gf_packed_frames_ref(packed);
  GstBuffer *buffer =
      gf_allocator_wrap_deferred(allocator, &self->parent, packed->count * packed->frame_bytes);
  gf_buffer_set_packed_frames(buffer, packed);
  return buffer;
}
