#include "plugins/gpufft/time-axis.h"

#include "gst/gpufft/time-joining.h"
#include "plugins/gpufft/gap-filling.h"

gboolean time_axis_prepare(TimeAxis *axis, GfElement *element, const GfFftSpec *spec,
                           const GfFrameInfo *to_fill, GError **error) {
  const char *axes = gf_axes_names[spec->axes];
  if (spec->shape.batch > GF_MAX_SIDE)
    return gf_fail(error, GF_ERROR_INPUT,
                   "axes=%s transforms at most %d frames, but the caps state frames-per-buffer=%d. "
                   "Regroup them with framebatch",
                   axes, GF_MAX_SIDE, spec->shape.batch);
  if (spec->shape.batch == 1 && !axis->warned_of_single_frames) {
    axis->warned_of_single_frames = TRUE;
    gf_post_warning(element,
                    "axes=%s runs over the frames of a buffer, and each has only one. Gather them "
                    "first, as in framebatch frames=64",
                    axes);
  }
  if (!gf_task_prepare_filling(&element->task, element->device, to_fill, &gf_op_time_fft, spec,
                               error))
    return FALSE;
  axis->spec = *spec;
  axis->fills = to_fill != NULL;
  axis->is_before_band = spec->axes == GF_AXES_TIME && !spec->inverse &&
                         gf_element_offer_to_band(element, (GfDopplerSpec){.shape = spec->shape});
  return TRUE;
}

static gboolean is_along_time(const GfElement *element) {
  return element->task.lanes.plan->operation == &gf_op_time_fft;
}

gboolean time_axis_leave_to_band(const TimeAxis *axis, GfElement *element, GfInput *input,
                                 gsize output_bytes, GstBuffer **buffer, GError **error) {
  GfOrder order = {.operation = &gf_op_time_fft,
                   .spec = &axis->spec,
                   .to_fill = frames_to_fill(element, axis->fills),
                   .output_bytes = output_bytes};
  return !is_along_time(element) || !axis->is_before_band ||
         gf_element_leave_to_band(element, input, order, buffer, error);
}

gboolean time_axis_drops(TimeAxis *axis, GfElement *element, GfInput *input) {
  return gf_drop_if_short(&axis->buffers, element, input,
                          is_along_time(element) ? element->in.frame.frames_per_buffer : 0,
                          "the transform along time");
}
