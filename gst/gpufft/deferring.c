#include "gst/gpufft/deferring.h"

#include "gst/gpufft/element-private.h"

#define BUFFERS_BEFORE_A_NEW_TRY 64

gboolean gf_element_may_join(const GfElement *self) {
  return !gf_stream_is_foreign(self->stream) && !self->private->common.synchronous;
}

gboolean gf_element_deferred_in_vain(const GfElement *self) {
  GfStandIn *stand_in = self->private->context->stand_in;
  return stand_in && gf_stand_in_was_needed(stand_in);
}

gboolean gf_element_should_defer(GfElement *self) {
  if (!gf_element_may_join(self))
    return FALSE;
  int *left = &self->private->context->buffers_not_to_defer;
  *left = gf_element_deferred_in_vain(self) ? BUFFERS_BEFORE_A_NEW_TRY : MAX(*left - 1, 0);
  return *left == 0;
}

/* A copy that the element has fetched is its own. */
gboolean gf_input_may_be_kept(const GfInput *input) {
  return input->fetched || gf_buffer_may_be_kept(input->buffer);
}

GfDeferredJob *gf_element_defer(GfElement *self, const GfOrder *order, const GfInput *input) {
  GfDeviceContext *context = self->private->context;
  if (!context->stand_in)
    context->stand_in = gf_stand_in_new(self->device);
  return gf_deferred_job_new(context->stand_in, order, input->fetched ? NULL : input->buffer);
}

GstBuffer *gf_element_wrap_job(GfElement *self, GfDeferredJob *job) {
  return gf_allocator_wrap_deferred(self->allocator, &job->parent, job->order.output_bytes);
}

GfDeferredJob *gf_element_ref_deferred_job(const GfElement *self, GstBuffer *buffer) {
  g_autoptr(GfDeferredJob) job =
      (GfDeferredJob *)gf_buffer_ref_deferred(buffer, &gf_deferred_job_kind);
  return job && gf_stand_in_device(job->stand_in) == self->device ? g_steal_pointer(&job) : NULL;
}
