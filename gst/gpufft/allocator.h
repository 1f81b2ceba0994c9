/* Our GstMemory: a recycled block of host, pinned or device memory.
 *
 * Any element can map it. The first host map of device memory downloads it, once, to pinned
 * memory. From then on the allocator queues each buffer's download as soon as the buffer is made,
 * until one of them goes unread. */
#pragma once

#include "core/stream.h"
#include "gst/gpufft/deferred.h"
#include "gst/gpufft/packed-frames.h"

#include <gst/gst.h>

G_DECLARE_FINAL_TYPE(GfAllocator, gf_allocator, GF, ALLOCATOR, GstAllocator)

/* Each element has its own, so that it can count the downloads of the buffers that it made. */
GfAllocator *gf_allocator_new(GfDevice *device, GfMemoryKind kind);
/* For a source: host memory, which is pinned if a GPU downstream will upload it. Call it on the
 * streaming thread, where the elements downstream have started. */
GfAllocator *gf_allocator_new_for_source(GstPad *source_pad);

/* Makes a buffer of `size` bytes from an allocator of host memory, and returns those bytes, ready
 * to be written. Blocks are recycled while `capacity` stays. */
guint8 *gf_allocator_new_buffer(GfAllocator *self, gsize capacity, gsize size, GstBuffer **buffer,
                                GError **error);

/* A block to fill through a stream, and then to wrap. */
GfBlock *gf_allocator_take(GfAllocator *self, gsize capacity, GError **error);
/* A buffer over the first `size` bytes of a block whose writes have all been queued. */
GstBuffer *gf_allocator_wrap(GfAllocator *self, GfBlock *block, gsize size);
/* For a result that is made now and then. A large one is downloaded only when it is mapped, and to
 * ordinary memory: pinning stops every thread's work on the GPU, for a third of a second a GB. */
GstBuffer *gf_allocator_wrap_seldom(GfAllocator *self, GfBlock *block, gsize size);

/* A buffer of `size` bytes that `deferred`, which this takes, makes when they are asked for. */
GstBuffer *gf_allocator_wrap_deferred(GfAllocator *self, GfDeferred *deferred, gsize size);
/* NULL unless the buffer is all of such memory, of that kind, and its bytes are yet to be made. */
GfDeferred *gf_buffer_ref_deferred(GstBuffer *buffer, const GfDeferredKind *kind);

/* A read-only buffer over all of a foreign block. */
GstBuffer *gf_buffer_new_foreign(GfBlock *block);

guint64 gf_allocator_downloads(GfAllocator *self);

/* Where the buffer's bytes lie, if it is one piece of our memory: on the device, unless the host
 * has written to it. The span lasts as long as the buffer. Deferred bytes are made, and where that
 * fails, a map tells why. */
gboolean gf_buffer_get_span(GstBuffer *buffer, GfSpan *span);
/* The GPU where that finds them, or NULL. This leaves deferred bytes unmade. */
GfDevice *gf_buffer_get_gpu(GstBuffer *buffer);
/* For such a buffer: where a map would find them, ready to be read. */
gboolean gf_buffer_get_host_span(GstBuffer *buffer, GfSpan *span, GError **error);

/* Says which chunks the buffer's memory stands for, until that is mapped for writing. NULL
 * forgets them, as whoever lets it be written in another way must. */
void gf_buffer_set_packed_frames(GstBuffer *buffer, GfPackedFrames *packed);
/* NULL unless the buffer is all of such memory. */
GfPackedFrames *gf_buffer_ref_packed_frames(GstBuffer *buffer);

/* Whether the buffer may be held once its push is over. Only our own memory may, since there is
 * always more of it: a camera may have few buffers, and an application may rewrite its own. */
gboolean gf_buffer_may_be_kept(GstBuffer *buffer);

/* Fills a block of host memory with the bytes of any buffer of its size, and waits for that. */
gboolean gf_buffer_download(GstBuffer *buffer, GfBlock *to, GError **error);

/* gst_buffer_map for reading, with the cause where it fails: a download can. */
gboolean gf_buffer_map_read(GstBuffer *buffer, GstMapInfo *map, GError **error);
