#include "gst/gpufft/scaled-frames.h"

#include "core/kernels/convert.h"
#include "gst/gpufft/element-private.h"

#define TERM "frames-to-scale"

gboolean gf_element_offer_frames_to_scale(GfElement *self, int format) {
  return gf_element_propose(self, gst_structure_new(TERM, "format", G_TYPE_INT, format, NULL)) &&
         format != GF_UNSTATED;
}

gboolean gf_element_accepts_frames_to_scale(GfElement *self, const GstStructure *term) {
  int format = GF_UNSTATED;
  if (!gst_structure_has_name(term, TERM) || !gst_structure_get_int(term, "format", &format))
    return gf_element_accepts_raw_frames(self, term);
  g_atomic_int_set(&self->private->raw_format, format);
  return TRUE;
}

static GfSpan from_frame(const GfOrder *order, int first) {
  return gf_span_at(order->job.in, first * gf_shape_frame_bytes(order->spec));
}

static gboolean can_scale(GfElement *self, const GfDeferredJob *deferred, int first) {
  return deferred && deferred->order.operation == &gf_op_convert &&
         gf_stand_in_device(deferred->stand_in) == self->device &&
         gf_task_joins_flat_field(&self->task) &&
         ((const GfShape *)deferred->order.spec)->format ==
             ((const GfShape *)self->task.joined->spec)->format &&
         gf_span_is_aligned(from_frame(&deferred->order, first), GF_GPU_ALIGNMENT) &&
         !gf_stream_is_foreign(self->stream) && !self->private->common.synchronous;
}

gboolean gf_element_run_scaling(GfElement *self, GfInput *input, int first, GfJob job, float *scale,
                                GError **error) {
  g_autoptr(GfDeferred) deferred = gf_buffer_ref_deferred(input->buffer, &gf_deferred_job_kind);
  if (!can_scale(self, (GfDeferredJob *)deferred, first))
    return gf_element_run_into(self, input, first, job, error);
  const GfOrder *order = &((GfDeferredJob *)deferred)->order;
  const GfConvertParameters *parameters = order->job.parameters;
  *scale = (float)parameters->scale;
  job.in = from_frame(order, first);
  job.limit = parameters->limit;
  self->private->joined_frames += job.frames;
  return gf_task_run_joined(&self->task, self->stream, job, error);
}
