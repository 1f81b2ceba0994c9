#include "core/foreign.h"

GfBlock *gf_block_new_foreign(GfDevice *device, GfMemoryKind kind, gpointer data, gsize size,
                              GDestroyNotify release, gpointer owner) {
  GfBlock *block = gf_block_new_at(device, kind, data, size);
  block->is_foreign = TRUE;
  block->release = release;
  block->owner = owner;
  return block;
}

GfBlock *gf_block_new_foreign_device(gpointer data, gsize size, GDestroyNotify release,
                                     gpointer owner, GError **error) {
  int count = 0;
  GfDevice *devices = gf_device_list(GF_BACKEND_CUDA, &count, error);
  GfPlace place;
  if (!devices || !devices->backend->locate(data, size, &place, error))
    return NULL;
  if (place.kind != GF_MEMORY_DEVICE) {
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                "The address %p is not in a GPU's memory. Wrap host memory as such", data);
    return NULL;
  }
  GfBlock *block =
      gf_block_new_foreign(&devices[place.device], GF_MEMORY_DEVICE, data, size, release, owner);
  block->in_other_context = place.in_other_context;
  return block;
}

GfBlock *gf_block_new_foreign_host(gpointer data, gsize size, GDestroyNotify release,
                                   gpointer owner) {
  GfDevice *device = gf_device_in_use();
  GfPlace place;
  gboolean pinned =
      device && device->backend->locate(data, size, &place, NULL) && place.kind == GF_MEMORY_PINNED;
  return gf_block_new_foreign(device, pinned ? GF_MEMORY_PINNED : GF_MEMORY_HOST, data, size,
                              release, owner);
}

static gboolean note(GfBlock *block, GfAccess access, GfFence *fence) {
  if (fence)
    gf_block_note(block, access, fence);
  gf_fence_unref(fence);
  return fence != NULL;
}

gboolean gf_block_follow(GfBlock *block, gpointer stream, GError **error) {
  GfDevice *device = block->device;
  if (gf_device_is_host(device))
    return TRUE;
  if (!gf_device_enter(device, error))
    return FALSE;
  /* Our events cannot be recorded on a stream of another context, so there the host waits. */
  gboolean ok =
      (!block->in_other_context &&
       note(block, GF_WRITE, gf_fence_record(device, stream, gf_new_stream_id(), NULL))) ||
      device->backend->finish_foreign(block->data, stream, error);
  gf_device_leave(device);
  return ok;
}

gboolean gf_block_take_back(GfBlock *block, gpointer stream, GError **error) {
  GfDevice *device = block->device;
  if (block->kind != GF_MEMORY_DEVICE)
    return TRUE;
  if (!gf_device_enter(device, error))
    return FALSE;
  /* Only the default stream is sure to exist still. As a read, the fence displaces no other. */
  gboolean ok = note(block, GF_READ,
                     stream ? gf_fence_record_all(device, error)
                            : gf_fence_record(device, NULL, gf_new_stream_id(), error));
  gf_device_leave(device);
  return ok;
}

gboolean gf_block_precede(GfBlock *block, GfAccess access, gpointer stream, GError **error) {
  if (gf_device_is_host(block->device) || block->in_other_context)
    return gf_block_wait(block, access, error);
  if (!gf_device_enter(block->device, error))
    return FALSE;
  gboolean ok = gf_block_hold(block, access, stream, gf_new_stream_id(), error);
  gf_device_leave(block->device);
  return ok;
}

/* A streaming thread that waited for each input's work would leave the device idle between two
 * buffers. So one thread waits in its stead. */
static struct {
  GMutex lock;
  GCond released;
  GThreadPool *thread;
  guint64 begun, done;
} releases;
static _Thread_local gboolean is_releasing_thread;

static void release_block(gpointer block, gpointer free_block) {
  is_releasing_thread = TRUE;
  ((GDestroyNotify)free_block)(block);
  g_mutex_lock(&releases.lock);
  releases.done++;
  g_cond_broadcast(&releases.released);
  g_mutex_unlock(&releases.lock);
}

void gf_release_when_idle(GfBlock *block, GDestroyNotify free_block) {
  if (gf_block_is_idle(block)) {
    free_block(block);
    return;
  }
  g_mutex_lock(&releases.lock);
  if (!releases.thread)
    releases.thread = g_thread_pool_new(release_block, free_block, 1, TRUE, NULL);
  releases.begun++;
  g_thread_pool_push(releases.thread, block, NULL);
  g_mutex_unlock(&releases.lock);
}

void gf_finish_releases(void) {
  g_mutex_lock(&releases.lock);
  for (guint64 begun = releases.begun; !is_releasing_thread && releases.done < begun;)
    g_cond_wait(&releases.released, &releases.lock);
  g_mutex_unlock(&releases.lock);
}
