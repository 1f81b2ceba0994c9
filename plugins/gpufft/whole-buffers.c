#include "plugins/gpufft/whole-buffers.h"

#include "gst/gpufft/acquisition-meta.h"

gboolean gf_drop_if_short(GfWholeBuffers *buffers, GfElement *element, GfInput *input, int least,
                          const char *what) {
  int frames = input->packing.frames;
  input->discont |= buffers->dropped_last;
  buffers->dropped_last = frames < least;
  if (!buffers->dropped_last)
    return FALSE;
  if (element->frames_left_out == 0)
    gf_post_warning(element,
                    "Dropped a buffer of %d frames, from frame %" G_GUINT64_FORMAT " on: %s needs "
                    "%d. Further ones are only counted, in stats",
                    frames, input->first_frame, what, least);
  element->frames_left_out += frames;
  return TRUE;
}

/* Each buffer of a sliding window is a break in the frames' numbers, but their results follow each
 * other for as long as the hop stays the same. */
static gboolean keeps_the_hop(GfWholeBuffers *buffers, const GfInput *input) {
  gboolean goes_on = buffers->has_reduced && input->first_frame > buffers->last_first_frame;
  guint64 hop = goes_on ? input->first_frame - buffers->last_first_frame : 0;
  gboolean keeps = goes_on && (buffers->least_hop == 0 || hop <= buffers->least_hop);
  if (keeps || !goes_on)
    buffers->least_hop = hop;
  buffers->has_reduced = TRUE;
  buffers->last_first_frame = input->first_frame;
  return keeps;
}

static void stamp(GfWholeBuffers *buffers, GstBuffer *buffer, const GfInput *input,
                  const GfFrameInfo *in, const GfFrameInfo *out, int count) {
  gf_stamp(buffer, input, in, 0, input->packing.frames);
  gf_buffer_forget_facts(buffer);
  if (keeps_the_hop(buffers, input))
    GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
  /* Windows may overlap, and pictures must not. */
  if (out->rate_numerator > 0 && GST_BUFFER_DURATION_IS_VALID(buffer))
    GST_BUFFER_DURATION(buffer) =
        gst_util_uint64_scale_int(count * GST_SECOND, out->rate_denominator, out->rate_numerator);
}

gboolean gf_reduce_buffer(GfWholeBuffers *buffers, GfElement *element, GfInput *input,
                          const GfFrameInfo *out, int count, GfJob job, GError **error) {
  gsize size = count * gf_frame_bytes(out);
  job.frames = input->packing.frames;
  if (!job.in.memory && !gf_intake_fetch(element->intake, input, 0, job.frames, &job.in, error))
    return FALSE;
  g_autoptr(GfBlock) block = gf_element_take_output(element, size, error);
  job.out = gf_span(block, 0);
  if (!block || !gf_task_run(&element->task, element->stream, job, error))
    return FALSE;
  GstBuffer *buffer = gf_element_wrap_output(element, g_steal_pointer(&block), size, error);
  if (!buffer)
    return FALSE;
  stamp(buffers, buffer, input, &element->in.frame, out, count);
  return gf_element_push(element, buffer);
}
