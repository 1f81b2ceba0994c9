/* The base class at work for a subclass: memory for its results, and pushing them. */
#include "gst/gpufft/element-private.h"

gboolean gf_element_push(GfElement *self, GstBuffer *buffer) {
  GfElementPrivate *private = self->private;
  gf_element_unlock(self);
  GstFlowReturn flow = gst_pad_push(private->source_pad, buffer);
  gf_element_lock_for_streaming(self);
  private->pushed = TRUE;
  private->flow = flow;
  return flow == GST_FLOW_OK;
}

void gf_element_push_event(GfElement *self, GstEvent *event) {
  gf_element_unlock(self);
  gst_pad_push_event(self->private->source_pad, event);
  gf_element_lock_for_streaming(self);
}

gboolean gf_element_ask_downstream(GfElement *self, GstQuery *query) {
  gf_element_unlock(self);
  gboolean answered = gst_pad_peer_query(self->private->source_pad, query);
  gf_element_lock_for_streaming(self);
  return answered;
}

gboolean gf_element_wait_if_synchronous(GfElement *self, GError **error) {
  return !self->private->common.synchronous || gf_task_finish(&self->task, self->stream, error);
}

GfBlock *gf_element_take_output(GfElement *self, gsize size, GError **error) {
  gsize *capacity = &self->private->output_capacity;
  *capacity = MAX(*capacity, size);
  return gf_allocator_take(self->allocator, *capacity, error);
}

GstBuffer *gf_element_wrap_output(GfElement *self, GfBlock *block, gsize size, GError **error) {
  GstBuffer *buffer = gf_element_wait_if_synchronous(self, error)
                          ? gf_allocator_wrap(self->allocator, block, size)
                          : NULL;
  gf_block_unref(block);
  return buffer;
}

GfBlock *gf_element_upload_table(GfElement *self, const void *data, gsize bytes, GError **error) {
  g_autoptr(GfBlock) table = gf_block_new(self->device, GF_MEMORY_DEVICE, MAX(bytes, 1), error);
  gboolean ok = table &&
                gf_stream_copy(self->stream, gf_span(table, 0), gf_host_span(data), bytes, error) &&
                gf_stream_finish(self->stream, error);
  return ok ? g_steal_pointer(&table) : NULL;
}
