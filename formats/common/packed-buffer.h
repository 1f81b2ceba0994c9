/* Buffers that hold their frames only as chunks, until the host asks for their bytes. A GPU and a
 * recording take the chunks, so then nobody does. */
#pragma once

#include "gst/gpufft/allocator.h"

/* Walks the frame's chunk, if it has one. FALSE means only that gf_decode must be the judge. */
gboolean gf_packed_frame_walk(GfPackedFrames *packed, gsize index);
/* All of them, on every core. */
gboolean gf_packed_frames_walk(GfPackedFrames *packed);

/* Decodes those that have been walked, each to its place among the frames at `to`. */
gboolean gf_packed_frames_decode(const GfPackedFrames *packed, guint8 *to, GError **error);

/* All the frames have been walked. The rest is as for gf_allocator_new_buffer. */
GstBuffer *gf_buffer_new_packed(GfAllocator *allocator, gsize capacity, GfPackedFrames *packed);
