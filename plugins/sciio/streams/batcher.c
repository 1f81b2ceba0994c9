#include "plugins/sciio/streams/batcher.h"

#include "core/parallel.h"
#include "formats/common/packed-buffer.h"

#define ENOUGH_BYTES ((gsize)32 << 20)
/* Less is done sooner than another thread wakes. */
#define LEAST_SHARED_BYTES ((gsize)256 << 10)

struct GfBatcher {
  GstPad *source_pad;
  int frames_per_buffer;
  GfAllocator *allocator;
  GfChunkTakers chunk_takers;
  GQueue filling; /* FRAMEs */
  GQueue waiting; /* each BATCH with frames to decode is followed by them */
  gsize waiting_bytes;
  GQueue decoded;
};

/* One tile to decode. */
typedef struct {
  const GfEvent *frame;
  int tile;
  guint8 *frame_start;
  GError *error;
} Job;

static GfEvent *new_batch(const GfEvent *first_frame) {
  GfEvent *batch = gf_event_new(GF_EVENT_BATCH);
  batch->info = first_frame->info;
  batch->mask = first_frame->mask ? gf_pixel_mask_ref(first_frame->mask) : NULL;
  batch->first = batch->end = first_frame->first;
  return batch;
}

static void close_batch(GfBatcher *self) {
  if (g_queue_is_empty(&self->filling))
    return;
  GfEvent *batch = new_batch(g_queue_peek_head(&self->filling));
  g_queue_push_tail(&self->waiting, batch);
  while (!g_queue_is_empty(&self->filling)) {
    GfEvent *frame = g_queue_pop_head(&self->filling);
    batch->end++;
    g_queue_push_tail(&self->waiting, frame);
    /* A bare block cannot be shared out, so it takes a frame for each core. */
    int cores = frame->tiles[0].encoded.codec == GF_CODEC_LZ4_BLOCK ? gf_parallel_workers() : 1;
    self->waiting_bytes += gf_frame_bytes(&frame->info) / cores;
  }
}

static void add_frame(GfBatcher *self, GfEvent *frame) {
  const GfEvent *last = g_queue_peek_tail(&self->filling);
  frame->info.frames_per_buffer = self->frames_per_buffer;
  if (last && (last->end != frame->first || !gf_frames_are_alike(&last->info, &frame->info)))
    close_batch(self);
  g_queue_push_tail(&self->filling, frame);
  if (self->filling.length == (guint)self->frames_per_buffer)
    close_batch(self);
}

void gf_batcher_add(GfBatcher *self, GfEvent *event, gboolean keeps_incomplete) {
  self->waiting_bytes += gf_queued_bytes(0);
  if (event->kind == GF_EVENT_FRAME && (keeps_incomplete || !event->incomplete)) {
    if (keeps_incomplete)
      gf_reserve_largest_value(&event->info);
    add_frame(self, event);
    return;
  }
  if (event->kind != GF_EVENT_MALFORMED && event->kind != GF_EVENT_NOTICE)
    close_batch(self);
  if (event->kind == GF_EVENT_FRAME) {
    GfEvent *dropped = new_batch(event);
    dropped->end++;
    dropped->incomplete = 1;
    gf_event_free(event);
    event = dropped;
  }
  g_queue_push_tail(&self->waiting, event);
}

gboolean gf_batcher_has_enough(const GfBatcher *self) {
  return self->waiting_bytes >= ENOUGH_BYTES;
}

static void decode_tile(gpointer jobs, gsize index, int worker) {
  Job *job = (Job *)jobs + index;
  const GfEvent *frame = job->frame;
  const GfTile *tile = &frame->tiles[job->tile];
  gsize stride = gf_frame_bytes(&frame->info) / frame->info.height;
  gsize row_bytes = stride / frame->columns, height = frame->info.height / frame->rows;
  guint8 *corner = job->frame_start + job->tile / frame->columns * height * stride +
                   job->tile % frame->columns * row_bytes;
  if (tile->message && frame->columns == 1 && !tile->is_upside_down) {
    gf_decode(&tile->encoded, corner, height * stride, &job->error);
    return;
  }
  for (gsize y = 0; y < height; y++) {
    gsize from = tile->is_upside_down ? height - 1 - y : y;
    if (tile->message)
      memcpy(corner + y * stride, tile->encoded.data + from * row_bytes, row_bytes);
    else
      memset(corner + y * stride, 0xff, row_bytes); /* as slsReceiver pads lost packets */
  }
}

static GBytes *ref_chunk(const GfEvent *frame) {
  const GfTile *tile = &frame->tiles[0];
  if (!tile->message || tile->encoded.codec != GF_CODEC_BITSHUFFLE_LZ4 ||
      tile->encoded.element_size != gf_format_size(frame->info.format))
    return NULL;
  return g_bytes_new_with_free_func(tile->encoded.data, tile->encoded.bytes,
                                    (GDestroyNotify)g_bytes_unref, g_bytes_ref(tile->message));
}

/* Of the batch at `link`, whose frames follow it. NULL if none has a chunk. */
static GfPackedFrames *gather_chunks(const GList *link) {
  const GfEvent *batch = link->data;
  g_autoptr(GfPackedFrames) packed = gf_packed_frames_new(
      batch->end - batch->first, gf_frame_bytes(&batch->info), gf_format_size(batch->info.format));
  for (gsize i = 0; i < packed->count; i++) {
    link = link->next;
    packed->frames[i].chunk = ref_chunk(link->data);
  }
  return gf_packed_frames_have_a_chunk(packed) ? g_steal_pointer(&packed) : NULL;
}

/* Gives the batch at `link` a buffer. Returns the memory to decode its frames into, or NULL if they
 * stay packed. They do not where one may be damaged: decoding then tells which, and why. */
static guint8 *allocate(GfBatcher *self, const GList *link, GError **error) {
  GfEvent *batch = link->data;
  if (!self->allocator) {
    self->allocator = gf_allocator_new_for_source(self->source_pad);
    self->chunk_takers = gf_ask_for_chunk_takers(self->source_pad);
  }
  gsize capacity = self->frames_per_buffer * gf_frame_bytes(&batch->info);
  gsize bytes = (batch->end - batch->first) * gf_frame_bytes(&batch->info);
  g_autoptr(GfPackedFrames) packed =
      gf_chunks_are_wanted(&self->chunk_takers, bytes) ? gather_chunks(link) : NULL;
  batch->stays_packed = packed && gf_packed_frames_walk(packed);
  if (batch->stays_packed) {
    batch->buffer = gf_buffer_new_packed(self->allocator, capacity, packed);
    return NULL;
  }
  guint8 *place = gf_allocator_new_buffer(self->allocator, capacity, bytes, &batch->buffer, error);
  /* Only copies go on of a buffer with a damaged frame, and those have no chunks. */
  if (place)
    gf_buffer_set_packed_frames(batch->buffer, packed);
  return place;
}

static gboolean leads_frames(const GList *link) {
  return ((GfEvent *)link->data)->kind == GF_EVENT_BATCH && link->next &&
         ((GfEvent *)link->next->data)->kind == GF_EVENT_FRAME;
}

/* A batch that gets no memory becomes a FAILURE, and its frames get no jobs. */
static GArray *plan_jobs(GfBatcher *self) {
  GArray *jobs = g_array_new(FALSE, FALSE, sizeof(Job));
  guint8 *place = NULL;
  for (GList *link = self->waiting.head; link; link = link->next) {
    GfEvent *event = link->data;
    if (leads_frames(link)) {
      g_autoptr(GError) error = NULL;
      place = allocate(self, link, &error);
      if (error) {
        event->kind = GF_EVENT_FAILURE;
        event->failure = error->code;
        event->text = gf_is_shortage(error)
                          ? g_strdup_printf("With frames-per-buffer=%d: %s",
                                            self->frames_per_buffer, error->message)
                          : g_strdup(error->message);
      }
    } else if (event->kind == GF_EVENT_FRAME && place) {
      for (int tile = 0; tile < event->columns * event->rows; tile++)
        g_array_append_vals(jobs, &(Job){event, tile, place, NULL}, 1);
      place += gf_frame_bytes(&event->info);
    }
  }
  return jobs;
}

/* Passes on `run`, which is all of `batch` unless a frame of that was damaged. */
static void emit_run(GfBatcher *self, const GfEvent *batch, GfEvent *run) {
  gsize frame_bytes = gf_frame_bytes(&batch->info);
  if (run->first == batch->first && run->end == batch->end)
    run->buffer = gst_buffer_ref(batch->buffer);
  else
    run->buffer = gst_buffer_copy_region(
        batch->buffer, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP,
        (run->first - batch->first) * frame_bytes, (run->end - run->first) * frame_bytes);
  if (run->incomplete)
    GST_BUFFER_FLAG_SET(run->buffer, GST_BUFFER_FLAG_CORRUPTED);
  g_queue_push_tail(&self->decoded, run);
}

/* Takes the batch's frames from `waiting`, and returns the job after theirs. */
static Job *emit_batch(GfBatcher *self, const GfEvent *batch, Job *job) {
  GfEvent *run = NULL;
  for (gint64 number = batch->first; number < batch->end; number++) {
    g_autoptr(GfEvent) frame = g_queue_pop_head(&self->waiting);
    g_autoptr(GError) error = NULL;
    if (!batch->stays_packed) {
      error = job->error; /* only a lone tile can fail */
      job += (gsize)frame->columns * frame->rows;
    }
    if (!error) {
      if (!run) {
        run = new_batch(frame);
        run->notes = g_array_new(FALSE, FALSE, sizeof(GfFrameNote));
      }
      g_array_append_vals(run->notes, &(GfFrameNote){frame->time, frame->incomplete}, 1);
      run->end++;
      run->incomplete += frame->incomplete;
    }
    if (run && (error || run->end == batch->end))
      emit_run(self, batch, g_steal_pointer(&run));
    if (error)
      g_queue_push_tail(&self->decoded,
                        gf_event_new_text(GF_EVENT_MALFORMED, "image %" G_GINT64_FORMAT ": %s",
                                          number, error->message));
  }
  return job;
}

void gf_batcher_decode(GfBatcher *self) {
  g_autoptr(GArray) jobs = plan_jobs(self);
  if (self->waiting_bytes >= LEAST_SHARED_BYTES)
    gf_parallel_for(jobs->len, decode_tile, jobs->data);
  else
    for (guint i = 0; i < jobs->len; i++)
      decode_tile(jobs->data, i, 0);

  Job *job = (Job *)jobs->data;
  while (!g_queue_is_empty(&self->waiting)) {
    g_autoptr(GfEvent) event = g_queue_pop_head(&self->waiting);
    if (event->buffer)
      job = emit_batch(self, event, job);
    else
      g_queue_push_tail(&self->decoded, g_steal_pointer(&event));
  }
  self->waiting_bytes = 0;
}

GfEvent *gf_batcher_take(GfBatcher *self) {
  return g_queue_pop_head(&self->decoded);
}

GfBatcher *gf_batcher_new(GstPad *source_pad, int frames_per_buffer) {
  GfBatcher *self = g_new0(GfBatcher, 1);
  self->source_pad = source_pad;
  self->frames_per_buffer = frames_per_buffer;
  return self;
}

guint64 gf_batcher_free(GfBatcher *self) {
  guint64 frames = gf_events_clear(&self->filling) + gf_events_clear(&self->decoded);
  gf_events_clear(&self->waiting);
  gst_clear_object(&self->allocator);
  g_free(self);
  return frames;
}
