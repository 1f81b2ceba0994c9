/* Running a subclass's task into a new buffer, now or later. */
#include "gst/gpufft/deferring.h"
#include "gst/gpufft/element-private.h"
#include "gst/gpufft/joining.h"

GstBuffer *gf_element_run(GfElement *self, GfInput *input, int first, int count,
                          gsize output_frame_bytes, GfJob job, GError **error) {
  gsize size = count * output_frame_bytes;
  g_autoptr(GfBlock) block = gf_element_take_output(self, size, error);
  job.out = gf_span(block, 0);
  job.frames = count;
  if (!block || !gf_element_run_into(self, input, first, job, error))
    return NULL;
  return gf_element_wrap_output(self, g_steal_pointer(&block), size, error);
}

gboolean gf_element_transform(GfElement *self, GfInput *input, int first, int count,
                              gsize output_frame_bytes, GfJob job, GError **error) {
  GstBuffer *buffer = gf_element_run(self, input, first, count, output_frame_bytes, job, error);
  if (!buffer)
    return FALSE;
  gf_stamp(buffer, input, &self->in.frame, first, count);
  return gf_element_push(self, buffer);
}

gboolean gf_element_transform_later(GfElement *self, GfInput *input, gsize output_frame_bytes,
                                    GfOrder order, GError **error) {
  int frames = order.job.frames = input->packing.frames;
  order.output_bytes = frames * output_frame_bytes;
  gboolean defers = gf_element_should_defer(self);
  if (defers && !gf_intake_fetch(self->intake, input, 0, frames, &order.job.in, error))
    return FALSE;
  if (!defers || !gf_input_may_be_kept(input))
    return gf_element_transform(self, input, 0, frames, output_frame_bytes, order.job, error);
  GstBuffer *buffer = gf_element_wrap_job(self, gf_element_defer(self, &order, input));
  gf_stamp(buffer, input, &self->in.frame, 0, frames);
  return gf_element_push(self, buffer);
}
