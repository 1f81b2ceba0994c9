#include "gst/gpufft/joining.h"

#include "core/kernels/convert.h"
#include "core/operations/flat-field.h"
#include "gst/gpufft/deferring.h"
#include "gst/gpufft/element-private.h"

#define RAW_FRAMES_TERM "raw-frames"
#define FRAMES_TO_SCALE_TERM "frames-to-scale"
#define LAST_STEP_TERM "last-step"

static gboolean offer(GfElement *self, const char *name, int format) {
  format = gf_element_may_join(self) ? format : GF_UNSTATED;
  GstStructure *term = gst_structure_new(name, "format", G_TYPE_INT, format, NULL);
  return gf_element_propose(self, term) && format != GF_UNSTATED;
}

gboolean gf_element_offer_raw_frames(GfElement *self, int format) {
  return offer(self, RAW_FRAMES_TERM, format);
}

gboolean gf_element_offer_frames_to_scale(GfElement *self, int format) {
  return offer(self, FRAMES_TO_SCALE_TERM, format);
}

static gboolean take_offer(GfElement *self, const GstStructure *term, const char *name) {
  int format = GF_UNSTATED;
  if (!gst_structure_has_name(term, name) || !gst_structure_get_int(term, "format", &format))
    return FALSE;
  g_atomic_int_set(&self->private->raw_format, format);
  return TRUE;
}

gboolean gf_element_accepts_raw_frames(GfElement *self, const GstStructure *term) {
  return take_offer(self, term, RAW_FRAMES_TERM);
}

gboolean gf_element_accepts_frames_to_scale(GfElement *self, const GstStructure *term) {
  return take_offer(self, term, FRAMES_TO_SCALE_TERM) || take_offer(self, term, RAW_FRAMES_TERM);
}

void gf_element_plan_joined(GfElement *self, const GfOperation *operation, const void *spec) {
  gf_task_join(&self->task, g_atomic_int_get(&self->private->raw_format), operation, spec);
}

gboolean gf_element_prepare_joined(GfElement *self, const GfFrameInfo *to_fill,
                                   const GfOperation *operation, const void *spec, GError **error) {
  if (!gf_task_prepare_filling(&self->task, self->device, to_fill, operation, spec, error))
    return FALSE;
  gf_element_plan_joined(self, operation, spec);
  return TRUE;
}

GfLastStep gf_element_ask_for_last_step(GfElement *self, const GfFrameInfo *frames) {
  GfLastStep step = {0};
  GstStructure *term = gst_structure_new(LAST_STEP_TERM, "frames", G_TYPE_POINTER, frames, "answer",
                                         G_TYPE_POINTER, &step, NULL);
  return gf_element_propose(self, term) && gf_element_may_join(self) ? step : (GfLastStep){0};
}

GfLastStep *gf_term_get_last_step(const GstStructure *term, const GfFrameInfo **frames) {
  GfLastStep *answer = NULL;
  if (gst_structure_has_name(term, LAST_STEP_TERM))
    gst_structure_get(term, "frames", G_TYPE_POINTER, frames, "answer", G_TYPE_POINTER, &answer,
                      NULL);
  return answer;
}

/* Points the job at the frames that `operation` has yet to take, if they are what the joined plan
 * takes. The result keeps them. */
static GfDeferredJob *take_frames_before(const GfOperation *operation, GfElement *self,
                                         const GfInput *input, int first, GfJob *job) {
  const GfShape *planned = self->task.joined->spec;
  g_autoptr(GfDeferredJob) deferred = gf_element_ref_deferred_job(self, input->buffer);
  const GfOrder *order = deferred ? &deferred->order : NULL;
  if (!order || order->operation != operation ||
      ((const GfShape *)order->spec)->format != planned->format)
    return NULL;
  job->in = gf_span_at(order->job.in, first * gf_shape_frame_bytes(planned));
  return first == 0 || gf_span_is_aligned(job->in, GF_GPU_ALIGNMENT) ? g_steal_pointer(&deferred)
                                                                     : NULL;
}

static GfDeferredJob *take_raw_frames(GfElement *self, const GfInput *input, int first,
                                      GfJob *job) {
  GfDeferredJob *deferred = take_frames_before(&gf_op_flat_field, self, input, first, job);
  if (deferred) {
    const GfJob *correction = &deferred->order.job;
    job->flat_field = correction->flat_field;
    job->limit = gf_limit(((const GfFlatFieldParameters *)correction->parameters)->max_valid);
  }
  return deferred;
}

static gboolean run_joined(GfElement *self, GfJob job, GError **error) {
  self->private->joined_frames += job.frames;
  return gf_task_run_joined(&self->task, self->stream, job, error);
}

gboolean gf_element_run_into(GfElement *self, GfInput *input, int first, GfJob job,
                             GError **error) {
  GfTask *task = &self->task;
  gboolean can_run_joined = !task->joins_last_step && gf_task_can_run_joined(task, job.parameters);
  if ((can_run_joined || gf_task_can_fill_raw_frames(task)) && gf_element_may_join(self)) {
    GfJob joined = job;
    g_autoptr(GfDeferredJob) raw = take_raw_frames(self, input, first, &joined);
    if (raw && can_run_joined)
      return run_joined(self, joined, error);
    if (raw) {
      self->private->joined_frames += job.frames;
      return gf_task_run_filling_raw_frames(task, self->stream, joined, error);
    }
  }
  return gf_intake_fetch(self->intake, input, first, job.frames, &job.in, error) &&
         gf_task_run(task, self->stream, job, error);
}

gboolean gf_element_run_scaling(GfElement *self, GfInput *input, int first, GfJob job, float *scale,
                                GError **error) {
  GfJob joined = job;
  g_autoptr(GfDeferredJob) unscaled =
      gf_task_joins_flat_field(&self->task) && gf_element_may_join(self)
          ? take_frames_before(&gf_op_convert, self, input, first, &joined)
          : NULL;
  if (!unscaled)
    return gf_element_run_into(self, input, first, job, error);
  const GfConvertParameters *parameters = unscaled->order.job.parameters;
  *scale = (float)parameters->scale;
  joined.limit = parameters->limit;
  return run_joined(self, joined, error);
}

gboolean gf_element_run_to_last_step(GfElement *self, GfInput *input, GfOrder order,
                                     const void *parameters, GfLastStep step, gsize bytes,
                                     GstBuffer **buffer, GError **error) {
  GfTask *task = &self->task;
  /* Somebody wants the frames as they are, and each would be computed twice. */
  if (task->joins_last_step && gf_element_deferred_in_vain(self)) {
    gf_task_part(task);
    g_clear_pointer(&self->private->context->stand_in, gf_stand_in_unref);
  }
  if (!task->joins_last_step || !gf_element_may_join(self) ||
      !gf_task_can_run_joined(task, parameters))
    return TRUE;

  order.job.frames = input->packing.frames;
  GfJob job = order.job;
  job.parameters = parameters;
  g_autoptr(GfDeferredJob) raw = NULL;
  if (gf_task_joins_flat_field(task)) {
    raw = take_raw_frames(self, input, 0, &job);
    if (!raw)
      return TRUE;
  } else {
    if (!gf_intake_fetch(self->intake, input, 0, job.frames, &job.in, error))
      return FALSE;
    if (!gf_input_may_be_kept(input))
      return TRUE;
    order.job.in = job.in;
  }

  g_autoptr(GfBlock) finished = gf_element_take_output(self, bytes, error);
  job.out = gf_span(finished, 0);
  if (!finished || !run_joined(self, job, error))
    return FALSE;
  GfDeferredJob *deferred = gf_element_defer(self, &order, input);
  deferred->finished = g_steal_pointer(&finished);
  deferred->last_step = step;
  *buffer = gf_element_wrap_job(self, deferred);
  return TRUE;
}

GstBuffer *gf_element_take_finished(GfElement *self, GfInput *input, GfLastStep step, gsize bytes) {
  g_autoptr(GfDeferredJob) job = gf_element_ref_deferred_job(self, input->buffer);
  const GfLastStep *made = job && job->finished ? &job->last_step : NULL;
  if (!made || step.part == GF_PART_ALL || !gf_element_may_join(self) || made->part != step.part ||
      made->channels != step.channels || made->colormap != step.colormap || made->low != step.low ||
      made->slope != step.slope)
    return NULL;
  self->private->joined_frames += input->packing.frames;
  return gf_allocator_wrap(self->allocator, job->finished, bytes);
}
