/* The bitshuffle-LZ4 chunks that a buffer's frames came as, as HDF5's filter 32008 stores
 * them.
 *
 * They belong to the buffer's memory, and are no meta: whatever copies or writes the samples leaves
 * them behind, so they are never stale. Each has been decoded or walked without a fault, which is
 * all that a recording trusts it by. */
#pragma once

#include "core/block.h"
#include "core/device.h"

#include <gst/gst.h>

typedef struct {
  GBytes *chunk;  /* NULL for a frame that came in another way */
  GfBlock *block; /* that the chunk lies at the start of and keeps alive, or NULL */
  /* Where gf_op_unpack's pieces start in it, if it has been walked. Otherwise NULL. */
  guint32 *starts;
  gsize block_bytes;
} GfPackedFrame;

typedef struct {
  gsize frame_bytes, element_size;
  gsize count;
  GfPackedFrame frames[];
} GfPackedFrames;

GfPackedFrames *gf_packed_frames_new(gsize count, gsize frame_bytes, gsize element_size);
GfPackedFrames *gf_packed_frames_ref(GfPackedFrames *self);
void gf_packed_frames_unref(GfPackedFrames *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPackedFrames, gf_packed_frames_unref)

void gf_packed_frame_clear(GfPackedFrame *frame);
gboolean gf_packed_frames_have_a_chunk(const GfPackedFrames *self);
gboolean gf_packed_frames_are_walked(const GfPackedFrames *self);

/* Who takes chunks after a source, in any branch. Keeping them costs it memory and time. */
typedef struct {
  gboolean has_recording;
  GfDevice *gpu;
} GfChunkTakers;

GfChunkTakers gf_ask_for_chunk_takers(GstPad *source_pad);
/* For a buffer of so many bytes of frames. */
gboolean gf_chunks_are_wanted(const GfChunkTakers *takers, gsize bytes);
/* A recording answers it. */
#define GF_PACKED_FRAMES_QUERY "gpufft-packed-frames"
