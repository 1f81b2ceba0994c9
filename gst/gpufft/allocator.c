#include "gst/gpufft/allocator.h"

#include "gst/gpufft/queries.h"

/* GStreamer's count of references puts a free after every map. ThreadSanitizer cannot see that
 * where a stock element drops the last one, as behind a tee. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define NOTE_USE(memory) __tsan_release(memory)
#define FOLLOW_USES(memory) __tsan_acquire(memory)
#else
#define NOTE_USE(memory) ((void)0)
#define FOLLOW_USES(memory) ((void)0)
#endif

#define MOST_TO_PIN_SELDOM ((gsize)16 << 20)

struct _GfAllocator {
  GstAllocator parent;
  GfPool *pool;

  /* For device memory. The lock also covers the mirror fields and `packed` of every Memory. */
  GMutex lock;
  GfPool *mirrors;
  GfStream *download_stream;
  gboolean host_reads;
  guint64 downloads;
  GError *map_error;
};

/* A share of another Memory has only `parent.parent`, which holds the rest. */
typedef struct {
  GstMemory parent;
  GfBlock *block; /* NULL while there is `deferred` */
  GfDeferred *deferred;
  gsize used;
  GfBlock *mirror; /* the download of a device block */
  gboolean was_mapped, host_wrote;
  GfPackedFrames *packed;
  gboolean avoids_pinning;
  GMutex slow_work; /* for `deferred`, and a download that avoids pinning */
} Memory;

G_DEFINE_TYPE(GfAllocator, gf_allocator, GST_TYPE_ALLOCATOR)

static Memory *root_of(GstMemory *memory) {
  return (Memory *)(memory->parent ? memory->parent : memory);
}

static gboolean make_if_deferred(Memory *memory, GError **error) {
  g_autoptr(GMutexLocker) once = g_mutex_locker_new(&memory->slow_work);
  if (!memory->block)
    memory->block = memory->deferred->kind->make(memory->deferred, error);
  if (memory->block)
    g_clear_pointer(&memory->deferred, gf_deferred_unref);
  return memory->block != NULL;
}

static GfDeferred *ref_deferred(Memory *memory) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->slow_work);
  return memory->deferred ? gf_deferred_ref(memory->deferred) : NULL;
}

static gboolean queue_download(GfAllocator *self, Memory *memory, GError **error) {
  g_autoptr(GfBlock) mirror = gf_pool_take(self->mirrors, memory->block->size, NULL);
  /* A stack may be more than can be pinned, and is worth a slow download. */
  if (!mirror)
    mirror = gf_block_new(NULL, GF_MEMORY_HOST, memory->used, error);
  if (!mirror || !gf_stream_copy(self->download_stream, gf_span(mirror, 0),
                                 gf_span(memory->block, 0), memory->used, error))
    return FALSE;
  memory->mirror = g_steal_pointer(&mirror);
  self->downloads++;
  return TRUE;
}

/* The allocator stays unlocked meanwhile, so that its element goes on. */
static gboolean download_slowly(GfAllocator *self, Memory *memory, GError **error) {
  g_autoptr(GMutexLocker) one_download = g_mutex_locker_new(&memory->slow_work);
  if (memory->mirror)
    return TRUE;
  g_autoptr(GfBlock) mirror = gf_block_new(NULL, GF_MEMORY_HOST, memory->used, error);
  if (!mirror || !gf_span_read(gf_span(memory->block, 0), mirror->data, memory->used, error))
    return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  memory->mirror = g_steal_pointer(&mirror);
  self->downloads++;
  return TRUE;
}

static GfBlock *host_side(GfAllocator *self, Memory *memory, GfAccess access, GError **error) {
  if (!make_if_deferred(memory, error))
    return NULL;
  if (memory->block->kind != GF_MEMORY_DEVICE)
    return memory->block;
  if (memory->avoids_pinning && !download_slowly(self, memory, error))
    return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (!memory->mirror && !queue_download(self, memory, error))
    return NULL;
  self->host_reads = memory->was_mapped = TRUE;
  memory->host_wrote |= access == GF_WRITE;
  return memory->mirror;
}

static void set_packed(GstMemory *memory, GfPackedFrames *packed) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&GF_ALLOCATOR(memory->allocator)->lock);
  Memory *root = root_of(memory);
  g_clear_pointer(&root->packed, gf_packed_frames_unref);
  root->packed = packed ? gf_packed_frames_ref(packed) : NULL;
}

static gpointer map_memory(GstMemory *memory, gsize size, GstMapFlags flags) {
  GfAllocator *self = GF_ALLOCATOR(memory->allocator);
  GfAccess access = flags & GST_MAP_WRITE ? GF_WRITE : GF_READ;
  GError *error = NULL;
  if (access == GF_WRITE)
    set_packed(memory, NULL);
  GfBlock *block = host_side(self, root_of(memory), access, &error);
  if (block && gf_block_wait(block, access, &error))
    return block->data;

  GST_ERROR_OBJECT(self, "%s", error->message);
  g_mutex_lock(&self->lock);
  g_clear_error(&self->map_error);
  self->map_error = error;
  g_mutex_unlock(&self->lock);
  return NULL;
}

static void unmap_memory(GstMemory *memory) {
  NOTE_USE(memory);
  NOTE_USE(root_of(memory));
}

static GstMemory *share_memory(GstMemory *memory, gssize offset, gssize size) {
  Memory *share = g_new0(Memory, 1);
  gst_memory_init(&share->parent, GST_MINI_OBJECT_FLAGS(memory) | GST_MEMORY_FLAG_READONLY,
                  memory->allocator, &root_of(memory)->parent, memory->maxsize, memory->align,
                  memory->offset + offset, size < 0 ? memory->size - offset : (gsize)size);
  return &share->parent;
}

/* To ordinary memory. GStreamer's own copy takes ours, and does not expect that to fail. */
static GstMemory *copy_memory(GstMemory *memory, gssize offset, gssize size) {
  GstMapInfo from, to;
  if (!gst_memory_map(memory, &from, GST_MAP_READ))
    return NULL;
  gssize bytes = size < 0 ? MAX((gssize)from.size - offset, 0) : size;
  GstMemory *copy = gst_allocator_alloc(NULL, bytes, NULL);
  if (copy && gst_memory_map(copy, &to, GST_MAP_WRITE)) {
    memcpy(to.data, from.data + offset, bytes);
    gst_memory_unmap(copy, &to);
  } else {
    g_clear_pointer(&copy, gst_memory_unref);
  }
  gst_memory_unmap(memory, &from);
  return copy;
}

static void free_memory(GstAllocator *allocator, GstMemory *freed) {
  GfAllocator *self = GF_ALLOCATOR(allocator);
  Memory *memory = (Memory *)freed;
  FOLLOW_USES(memory);
  if (memory->mirror && !memory->was_mapped) {
    g_mutex_lock(&self->lock);
    self->host_reads = FALSE;
    g_mutex_unlock(&self->lock);
  }
  g_clear_pointer(&memory->packed, gf_packed_frames_unref);
  g_clear_pointer(&memory->mirror, gf_block_unref);
  g_clear_pointer(&memory->block, gf_block_unref);
  g_clear_pointer(&memory->deferred, gf_deferred_unref);
  g_mutex_clear(&memory->slow_work);
  g_free(memory);
}

static Memory *new_empty_memory(GfAllocator *self, gsize size) {
  Memory *memory = g_new0(Memory, 1);
  gst_memory_init(&memory->parent, 0, GST_ALLOCATOR(self), NULL, size, 0, 0, size);
  g_mutex_init(&memory->slow_work);
  memory->used = size;
  return memory;
}

static Memory *new_memory(GfAllocator *self, GfBlock *block, gsize size) {
  Memory *memory = new_empty_memory(self, size);
  memory->block = gf_block_ref(block);
  return memory;
}

/* For the buffer pools that stock sources fill. */
static GstMemory *allocate_memory(GstAllocator *allocator, gsize size,
                                  GstAllocationParams *params) {
  GfAllocator *self = GF_ALLOCATOR(allocator);
  gsize most = params->prefix + size + params->padding + params->align;
  g_autoptr(GfBlock) block = gf_allocator_take(self, MAX(most, 1), NULL);
  if (!block || block->kind == GF_MEMORY_DEVICE || !gf_block_wait(block, GF_WRITE, NULL))
    return NULL;
  gsize start = -(guintptr)block->data & params->align;
  memset(block->data + start, 0, params->prefix);
  memset(block->data + start + params->prefix + size, 0, params->padding);
  GstMemory *memory = &new_memory(self, block, most)->parent;
  gst_memory_resize(memory, (gssize)(start + params->prefix), size);
  return memory;
}

static void finalize(GObject *object) {
  GfAllocator *self = GF_ALLOCATOR(object);
  g_clear_pointer(&self->download_stream, gf_stream_free);
  g_clear_pointer(&self->mirrors, gf_pool_close);
  g_clear_pointer(&self->pool, gf_pool_close);
  g_clear_error(&self->map_error);
  g_mutex_clear(&self->lock);
  G_OBJECT_CLASS(gf_allocator_parent_class)->finalize(object);
}

static void gf_allocator_class_init(GfAllocatorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ALLOCATOR_CLASS(klass)->alloc = allocate_memory;
  GST_ALLOCATOR_CLASS(klass)->free = free_memory;
}

static void gf_allocator_init(GfAllocator *self) {
  GstAllocator *allocator = GST_ALLOCATOR(self);
  allocator->mem_type = "GpuFftMemory";
  allocator->mem_map = map_memory;
  allocator->mem_unmap = unmap_memory;
  allocator->mem_share = share_memory;
  allocator->mem_copy = copy_memory;
  g_mutex_init(&self->lock);
}

GfAllocator *gf_allocator_new(GfDevice *device, GfMemoryKind kind) {
  GfAllocator *self = gst_object_ref_sink(g_object_new(gf_allocator_get_type(), NULL));
  self->pool = gf_pool_new(device, kind);
  if (kind == GF_MEMORY_DEVICE && !gf_device_is_host(device)) {
    self->mirrors = gf_pool_new(device, GF_MEMORY_PINNED);
    self->download_stream = gf_stream_new(device);
    /* allocate_memory gives none of the device's. */
    GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  }
  return self;
}

GfAllocator *gf_allocator_new_for_source(GstPad *source_pad) {
  return gf_allocator_new(gf_ask_for_gpu(source_pad), GF_MEMORY_PINNED);
}

GfBlock *gf_allocator_take(GfAllocator *self, gsize capacity, GError **error) {
  return gf_pool_take(self->pool, capacity, error);
}

static GstBuffer *new_buffer(Memory *memory) {
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, &memory->parent);
  return buffer;
}

GstBuffer *gf_allocator_wrap(GfAllocator *self, GfBlock *block, gsize size) {
  Memory *memory = new_memory(self, block, size);
  g_mutex_lock(&self->lock);
  /* If this fails, the map tries again and reports it. */
  if (self->host_reads)
    queue_download(self, memory, NULL);
  g_mutex_unlock(&self->lock);
  return new_buffer(memory);
}

GstBuffer *gf_allocator_wrap_deferred(GfAllocator *self, GfDeferred *deferred, gsize size) {
  Memory *memory = new_empty_memory(self, size);
  memory->deferred = deferred;
  return new_buffer(memory);
}

GstBuffer *gf_allocator_wrap_seldom(GfAllocator *self, GfBlock *block, gsize size) {
  if (size <= MOST_TO_PIN_SELDOM)
    return gf_allocator_wrap(self, block, size);
  Memory *memory = new_memory(self, block, size);
  memory->avoids_pinning = TRUE;
  return new_buffer(memory);
}

/* One for each device, for good. */
static GfAllocator *allocator_of_foreign_blocks(GfDevice *device) {
  static GMutex lock;
  static GHashTable *allocators;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!allocators)
    allocators = g_hash_table_new(NULL, NULL);
  GfAllocator *allocator = g_hash_table_lookup(allocators, device);
  if (!allocator) {
    allocator = gf_allocator_new(device, GF_MEMORY_DEVICE);
    GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
    g_hash_table_insert(allocators, device, allocator);
  }
  return allocator;
}

GstBuffer *gf_buffer_new_foreign(GfBlock *block) {
  /* One that lasted would hold the application's context. */
  g_autoptr(GfAllocator) own = block->device && block->device->guest
                                   ? gf_allocator_new(block->device, GF_MEMORY_DEVICE)
                                   : NULL;
  Memory *memory =
      new_memory(own ? own : allocator_of_foreign_blocks(block->device), block, block->size);
  memory->avoids_pinning = own != NULL;
  GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
  return new_buffer(memory);
}

guint8 *gf_allocator_new_buffer(GfAllocator *self, gsize capacity, gsize size, GstBuffer **buffer,
                                GError **error) {
  g_autoptr(GfBlock) block = gf_allocator_take(self, capacity, error);
  if (!block || !gf_block_wait(block, GF_WRITE, error))
    return NULL;
  *buffer = gf_allocator_wrap(self, block, size);
  return block->data;
}

guint64 gf_allocator_downloads(GfAllocator *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  return self->downloads;
}

static GstMemory *our_only_memory(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  return memory && GF_IS_ALLOCATOR(memory->allocator) ? memory : NULL;
}

GfDeferred *gf_buffer_ref_deferred(GstBuffer *buffer, const GfDeferredKind *kind) {
  GstMemory *memory = our_only_memory(buffer);
  g_autoptr(GfDeferred) deferred =
      memory && memory->size == root_of(memory)->used ? ref_deferred(root_of(memory)) : NULL;
  return deferred && deferred->kind == kind ? g_steal_pointer(&deferred) : NULL;
}

gboolean gf_buffer_get_span(GstBuffer *buffer, GfSpan *span) {
  GstMemory *memory = our_only_memory(buffer);
  if (!memory || !make_if_deferred(root_of(memory), NULL))
    return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&GF_ALLOCATOR(memory->allocator)->lock);
  const Memory *root = root_of(memory);
  *span = gf_span(root->host_wrote ? root->mirror : root->block, memory->offset);
  return TRUE;
}

GfDevice *gf_buffer_get_gpu(GstBuffer *buffer) {
  GstMemory *memory = our_only_memory(buffer);
  g_autoptr(GfDeferred) deferred = memory ? ref_deferred(root_of(memory)) : NULL;
  if (deferred)
    return deferred->gpu;
  GfSpan span;
  return gf_buffer_get_span(buffer, &span) && span.block->kind == GF_MEMORY_DEVICE
             ? span.block->device
             : NULL;
}

gboolean gf_buffer_get_host_span(GstBuffer *buffer, GfSpan *span, GError **error) {
  GstMemory *memory = our_only_memory(buffer);
  GfBlock *block = host_side(GF_ALLOCATOR(memory->allocator), root_of(memory), GF_READ, error);
  if (!block || !gf_block_wait(block, GF_READ, error))
    return FALSE;
  *span = gf_span(block, memory->offset);
  return TRUE;
}

void gf_buffer_set_packed_frames(GstBuffer *buffer, GfPackedFrames *packed) {
  GstMemory *memory = our_only_memory(buffer);
  if (memory)
    set_packed(memory, packed);
}

GfPackedFrames *gf_buffer_ref_packed_frames(GstBuffer *buffer) {
  GstMemory *memory = our_only_memory(buffer);
  if (!memory)
    return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&GF_ALLOCATOR(memory->allocator)->lock);
  const Memory *root = root_of(memory);
  return root->packed && memory->size == root->used ? gf_packed_frames_ref(root->packed) : NULL;
}

gboolean gf_buffer_may_be_kept(GstBuffer *buffer) {
  if (buffer->pool || gst_buffer_get_parent_buffer_meta(buffer))
    return FALSE;
  /* Only our sources give chunks, and looking for the samples would have those decoded. */
  g_autoptr(GfPackedFrames) packed = gf_buffer_ref_packed_frames(buffer);
  GfSpan span;
  return packed || (gf_buffer_get_span(buffer, &span) && !span.block->is_foreign);
}

gboolean gf_buffer_download(GstBuffer *buffer, GfBlock *to, GError **error) {
  GfSpan from;
  if (!gf_buffer_get_span(buffer, &from) || from.block->kind != GF_MEMORY_DEVICE)
    return gst_buffer_extract(buffer, 0, to->data, to->size) == to->size ||
           gf_fail(error, GF_ERROR_INPUT, "The buffer's memory cannot be read from the host");
  GfAllocator *self = GF_ALLOCATOR(our_only_memory(buffer)->allocator);
  g_mutex_lock(&self->lock);
  gboolean ok = gf_stream_copy(self->download_stream, gf_span(to, 0), from, to->size, error);
  self->downloads += ok;
  g_mutex_unlock(&self->lock);
  return ok && gf_block_wait(to, GF_READ, error);
}

gboolean gf_buffer_map_read(GstBuffer *buffer, GstMapInfo *map, GError **error) {
  if (gst_buffer_map(buffer, map, GST_MAP_READ))
    return TRUE;
  GstMemory *memory = our_only_memory(buffer);
  if (memory) {
    GfAllocator *self = GF_ALLOCATOR(memory->allocator);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->map_error)
      return gf_fail(error, self->map_error->code, "The frames could not be downloaded: %s",
                     self->map_error->message);
  }
  return gf_fail(error, GF_ERROR_INPUT, "The buffer's memory cannot be read from the host");
}
