#include "gst/gpufft/unpacker.h"

#include "core/composites/task.h"
#include "core/operations/unpack.h"
#include "core/parallel.h"
#include "core/tuning.h"

/* So many bytes of frames go at a time, or else one frame. */
#define RUN_BYTES ((gsize)64 << 20)
/* A plain kernel's thread takes as long for its one block as the host does for so many bytes. */
#define LEAST_FOR_PLAIN_KERNELS ((gsize)4 << 20)
#define LEAST_ROOM ((gsize)64 << 10)

struct GfUnpacker {
  GfStream *upload_stream, *stream;
  GfPool *staging, *uploaded;
  gsize room; /* of their blocks. Chunks differ in size, and pinning is slow, so it only doubles */
  int batch;  /* the most so far */
  GfTask task;
};

gboolean gf_unpacking_pays(const GfDevice *device, gsize bytes) {
  if (!device || gf_device_is_host(device))
    return FALSE;
  gsize least = gf_tuning()->values[GF_TUNE_UNPACK_LEAST_BYTES];
  if (least > 0)
    return bytes >= least;
  /* A driver for CPUs has no link to spare, and the host's own decoder is far faster. */
  return gf_device_has_candidate(device, &gf_op_unpack) ||
         (device->name.is_gpu && bytes >= LEAST_FOR_PLAIN_KERNELS);
}

GfUnpacker *gf_unpacker_new(GfStream *upload_stream, GfStream *stream) {
  GfDevice *device = gf_stream_device(stream);
  GfUnpacker *self = g_new(GfUnpacker, 1);
  *self = (GfUnpacker){.upload_stream = upload_stream,
                       .stream = stream,
                       .staging = gf_pool_new(device, GF_MEMORY_PINNED),
                       .uploaded = gf_pool_new(device, GF_MEMORY_DEVICE),
                       .room = LEAST_ROOM};
  return self;
}

void gf_unpacker_free(GfUnpacker *self) {
  gf_task_release(&self->task);
  gf_pool_close(self->staging);
  gf_pool_close(self->uploaded);
  g_free(self);
}

/* Without any padding after the last piece. */
static gsize chunk_bytes(const GfUnpackSpec *spec, const GfPackedFrame *frame) {
  return frame->starts[gf_unpack_blocks(spec)] + spec->shape.width - gf_unpack_shuffled_bytes(spec);
}

static gsize table_bytes(const GfUnpackSpec *spec, int count) {
  return sizeof(guint32) * count * gf_unpack_pieces(spec);
}

static gboolean is_pinned(const GfPackedFrame *frame) {
  return frame->block && frame->block->kind == GF_MEMORY_PINNED;
}

/* Lays out gf_op_unpack's input, but for the chunks that are pinned where they are. */
static void stage(const GfUnpackSpec *spec, const GfPackedFrame *frames, int count, guint8 *to) {
  guint32 *table = (guint32 *)to;
  gsize at = table_bytes(spec, count), pieces = gf_unpack_pieces(spec);
  for (const GfPackedFrame *frame = frames; frame < frames + count; frame++) {
    for (gsize i = 0; i < pieces; i++)
      *table++ = at + frame->starts[i];
    if (!is_pinned(frame))
      gf_parallel_copy(to + at, g_bytes_get_data(frame->chunk, NULL), chunk_bytes(spec, frame));
    at += chunk_bytes(spec, frame);
  }
}

static gboolean upload(GfUnpacker *self, const GfUnpackSpec *spec, const GfPackedFrame *frames,
                       int count, GfBlock *staged, GfBlock *to, GError **error) {
  GfStream *stream = self->upload_stream;
  gsize sent = 0, at = table_bytes(spec, count);
  for (int i = 0; i <= count; i++) {
    gboolean goes_alone = i < count && is_pinned(&frames[i]);
    if ((goes_alone || i == count) && at > sent &&
        !gf_stream_copy(stream, gf_span(to, sent), gf_span(staged, sent), at - sent, error))
      return FALSE;
    gsize bytes = i < count ? chunk_bytes(spec, &frames[i]) : 0;
    if (goes_alone &&
        !gf_stream_copy(stream, gf_span(to, at), gf_span(frames[i].block, 0), bytes, error))
      return FALSE;
    at += bytes;
    sent = goes_alone ? at : sent;
  }
  return TRUE;
}

static gboolean run(GfUnpacker *self, const GfUnpackSpec *spec, const GfPackedFrame *frames,
                    int count, GfSpan to, GError **error) {
  gsize bytes = table_bytes(spec, count);
  for (int i = 0; i < count; i++)
    bytes += chunk_bytes(spec, &frames[i]);
  while (self->room < bytes)
    self->room *= 2;
  g_autoptr(GfBlock) staged = gf_pool_take(self->staging, self->room, error);
  g_autoptr(GfBlock) uploaded = staged ? gf_pool_take(self->uploaded, self->room, error) : NULL;
  if (!uploaded || !gf_block_wait(staged, GF_WRITE, error))
    return FALSE;
  stage(spec, frames, count, staged->data);
  GfUnpackParameters parameters = {bytes};
  GfJob job = {.in = gf_span(uploaded, 0), .out = to, .frames = count, .parameters = &parameters};
  return upload(self, spec, frames, count, staged, uploaded, error) &&
         gf_task_prepare(&self->task, gf_stream_device(self->stream), &gf_op_unpack, spec, error) &&
         gf_task_run(&self->task, self->stream, job, error);
}

gboolean gf_unpacker_run(GfUnpacker *self, const GfPackedFrames *packed, int first, int count,
                         GfSpan to, GError **error) {
  int most = (int)CLAMP(RUN_BYTES / packed->frame_bytes, 1, GF_UNPACK_LARGEST_BATCH);
  self->batch = MIN(MAX(self->batch, count), most);
  for (int done = 0, alike; done < count; done += alike) {
    const GfPackedFrame *frames = &packed->frames[first + done];
    alike = 1;
    while (alike < MIN(count - done, most) && frames[alike].block_bytes == frames->block_bytes)
      alike++;
    GfUnpackSpec spec = {
        {GF_UINT8, (int)packed->frame_bytes, 1, self->batch, GF_SINGLE, GF_GAPS_NONE},
        packed->element_size,
        frames->block_bytes};
    if (!run(self, &spec, frames, alike, gf_span_at(to, done * packed->frame_bytes), error))
      return FALSE;
  }
  return TRUE;
}
