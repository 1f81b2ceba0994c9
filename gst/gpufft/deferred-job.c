#include "gst/gpufft/deferred-job.h"

#include "core/plan.h"
#include "gst/gpufft/allocator.h"

struct GfStandIn {
  GfDevice *device;
  int was_needed; /* atomic */

  GMutex lock;
  GfStream *stream;
  GfPool *outputs;
  gsize capacity; /* the most so far, so that short buffers resize nothing */
  GfTask task;
};

GfStandIn *gf_stand_in_new(GfDevice *device) {
  GfStandIn *self = g_atomic_rc_box_new0(GfStandIn);
  self->device = device;
  g_mutex_init(&self->lock);
  self->stream = gf_stream_new(device);
  self->outputs = gf_pool_new(device, GF_MEMORY_DEVICE);
  return self;
}

static void clear_stand_in(gpointer data) {
  GfStandIn *self = data;
  gf_task_release(&self->task);
  gf_pool_close(self->outputs);
  gf_stream_free(self->stream);
  g_mutex_clear(&self->lock);
}

void gf_stand_in_unref(GfStandIn *self) {
  g_atomic_rc_box_release_full(self, clear_stand_in);
}

GfDevice *gf_stand_in_device(const GfStandIn *self) {
  return self->device;
}

gboolean gf_stand_in_was_needed(GfStandIn *self) {
  return g_atomic_int_exchange(&self->was_needed, FALSE);
}

/* A map is the way to the cause, where there is no span. */
static gboolean locate(GstBuffer *input, GfSpan *span, GError **error) {
  GstMapInfo map;
  if (gf_buffer_get_span(input, span))
    return TRUE;
  if (!gf_buffer_map_read(input, &map, error))
    return FALSE;
  gst_buffer_unmap(input, &map);
  return gf_buffer_get_span(input, span);
}

static GfBlock *make(GfDeferred *deferred, GError **error) {
  const GfDeferredJob *self = (GfDeferredJob *)deferred;
  const GfOrder *order = &self->order;
  GfStandIn *runner = self->stand_in;
  GfJob job = order->job;
  if (!job.in.memory && !locate(self->input, &job.in, error))
    return NULL;
  g_atomic_int_set(&runner->was_needed, TRUE);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  runner->capacity = MAX(runner->capacity, order->output_bytes);
  g_autoptr(GfBlock) block = gf_pool_take(runner->outputs, runner->capacity, error);
  job.out = gf_span(block, 0);
  gboolean ok = block &&
                gf_task_prepare_filling(&runner->task, runner->device, order->to_fill,
                                        order->operation, order->spec, error) &&
                gf_task_run(&runner->task, runner->stream, job, error);
  return ok ? g_steal_pointer(&block) : NULL;
}

static void visit_blocks(const GfJob *job, GDestroyNotify visit) {
  GfBlock *blocks[2 + GF_MOST_EXTRAS] = {job->in.block, job->flat_field.block};
  for (int i = 0; i < GF_MOST_EXTRAS; i++)
    blocks[2 + i] = job->extra[i].block;
  for (gsize i = 0; i < G_N_ELEMENTS(blocks); i++)
    if (blocks[i])
      visit(blocks[i]);
}

static void hold(gpointer block) {
  gf_block_ref(block);
}

static void clear(GfDeferred *deferred) {
  GfDeferredJob *self = (GfDeferredJob *)deferred;
  visit_blocks(&self->order.job, (GDestroyNotify)gf_block_unref);
  g_free((gpointer)self->order.spec);
  g_free((gpointer)self->order.to_fill);
  g_free((gpointer)self->order.job.parameters);
  g_clear_pointer(&self->finished, gf_block_unref);
  gst_clear_buffer(&self->input);
  gf_stand_in_unref(self->stand_in);
}

const GfDeferredKind gf_deferred_job_kind = {make, clear};

GfDeferredJob *gf_deferred_job_new(GfStandIn *stand_in, const GfOrder *order, GstBuffer *input) {
  GfDevice *gpu = gf_device_is_host(stand_in->device) ? NULL : stand_in->device;
  GfDeferredJob *self = gf_deferred_new(&gf_deferred_job_kind, gpu, sizeof *self);
  self->stand_in = g_atomic_rc_box_acquire(stand_in);
  self->order = *order;
  self->order.spec = g_memdup2(order->spec, gf_spec_size(order->operation, order->spec));
  self->order.to_fill = g_memdup2(order->to_fill, sizeof *order->to_fill);
  self->order.job.parameters = g_memdup2(order->job.parameters, order->parameter_bytes);
  visit_blocks(&order->job, hold);
  self->input = input ? gst_buffer_ref(input) : NULL;
  return self;
}
