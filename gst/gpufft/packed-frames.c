#include "gst/gpufft/packed-frames.h"

#include "gst/gpufft/queries.h"
#include "gst/gpufft/unpacker.h"

GfPackedFrames *gf_packed_frames_new(gsize count, gsize frame_bytes, gsize element_size) {
  GfPackedFrames *self = g_atomic_rc_box_alloc0(sizeof *self + count * sizeof(GfPackedFrame));
  self->frame_bytes = frame_bytes;
  self->element_size = element_size;
  self->count = count;
  return self;
}

GfPackedFrames *gf_packed_frames_ref(GfPackedFrames *self) {
  return g_atomic_rc_box_acquire(self);
}

void gf_packed_frame_clear(GfPackedFrame *frame) {
  g_clear_pointer(&frame->chunk, g_bytes_unref);
  frame->block = NULL;
  g_clear_pointer(&frame->starts, g_free);
}

static void clear(gpointer data) {
  GfPackedFrames *self = data;
  for (gsize i = 0; i < self->count; i++)
    gf_packed_frame_clear(&self->frames[i]);
}

void gf_packed_frames_unref(GfPackedFrames *self) {
  g_atomic_rc_box_release_full(self, clear);
}

gboolean gf_packed_frames_have_a_chunk(const GfPackedFrames *self) {
  for (gsize i = 0; i < self->count; i++)
    if (self->frames[i].chunk)
      return TRUE;
  return FALSE;
}

gboolean gf_packed_frames_are_walked(const GfPackedFrames *self) {
  for (gsize i = 0; i < self->count; i++)
    if (!self->frames[i].starts)
      return FALSE;
  return TRUE;
}

GfChunkTakers gf_ask_for_chunk_takers(GstPad *source_pad) {
  g_autoptr(GstQuery) query =
      gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(GF_PACKED_FRAMES_QUERY));
  return (GfChunkTakers){gst_pad_peer_query(source_pad, query), gf_ask_for_gpu(source_pad)};
}

gboolean gf_chunks_are_wanted(const GfChunkTakers *takers, gsize bytes) {
  return takers->has_recording || gf_unpacking_pays(takers->gpu, bytes);
}
