#include "gst/gpufft/joining.h"

#include "core/operations/flat-field.h"
#include "gst/gpufft/element-private.h"

#define RAW_FRAMES_TERM "raw-frames"
#define LAST_STEP_TERM "last-step"
/* Where deferred frames had to be made after all, so many buffers are made at once. */
#define BUFFERS_BEFORE_A_NEW_TRY 64

static GfStandIn *stand_in_of(GfElement *self) {
  GfDeviceContext *context = self->private->context;
  if (!context->stand_in)
    context->stand_in = gf_stand_in_new(self->device);
  return context->stand_in;
}

static gboolean stand_in_was_needed(const GfElement *self) {
  GfStandIn *stand_in = self->private->context->stand_in;
  return stand_in && gf_stand_in_was_needed(stand_in);
}

/* An application that lends a stream, or asks for waits, counts on the element's own kernels. */
static gboolean may_join(const GfElement *self) {
  return !gf_stream_is_foreign(self->stream) && !self->private->common.synchronous;
}

/* A copy that the element has fetched is its own. */
static gboolean can_be_kept(const GfInput *input) {
  return input->fetched || gf_buffer_may_be_kept(input->buffer);
}

/* NULL unless the input is a job that has been deferred on the element's device. */
static GfDeferredJob *ref_deferred_job(const GfElement *self, const GfInput *input) {
  g_autoptr(GfDeferred) deferred = gf_buffer_ref_deferred(input->buffer, &gf_deferred_job_kind);
  gboolean is_here =
      deferred && gf_stand_in_device(((GfDeferredJob *)deferred)->stand_in) == self->device;
  return is_here ? (GfDeferredJob *)g_steal_pointer(&deferred) : NULL;
}

static GstBuffer *wrap(GfElement *self, GfDeferredJob *job) {
  return gf_allocator_wrap_deferred(self->allocator, &job->parent, job->order.output_bytes);
}

gboolean gf_element_offer_raw_frames(GfElement *self, int format) {
  format = may_join(self) ? format : GF_UNSTATED;
  GstStructure *term = gst_structure_new(RAW_FRAMES_TERM, "format", G_TYPE_INT, format, NULL);
  return gf_element_propose(self, term) && format != GF_UNSTATED;
}

/* Counts a buffer. */
static gboolean is_worth_deferring(GfElement *self) {
  int *left = &self->private->context->buffers_not_to_defer;
  *left = stand_in_was_needed(self) ? BUFFERS_BEFORE_A_NEW_TRY : MAX(*left - 1, 0);
  return *left == 0;
}

gboolean gf_element_transform_later(GfElement *self, GfInput *input, gsize output_frame_bytes,
                                    GfOrder order, GError **error) {
  int frames = order.job.frames = input->packing.frames;
  order.output_bytes = frames * output_frame_bytes;
  gboolean defers = may_join(self) && is_worth_deferring(self);
  if (defers && !gf_intake_fetch(self->intake, input, 0, frames, &order.job.in, error))
    return FALSE;
  if (!defers || !can_be_kept(input))
    return gf_element_transform(self, input, 0, frames, output_frame_bytes, order.job, error);
  GstBuffer *buffer = wrap(
      self, gf_deferred_job_new(stand_in_of(self), &order, input->fetched ? NULL : input->buffer));
  gf_stamp(buffer, input, &self->in.frame, 0, frames);
  return gf_element_push(self, buffer);
}

gboolean gf_element_accepts_raw_frames(GfElement *self, const GstStructure *term) {
  int format = GF_UNSTATED;
  if (!gst_structure_has_name(term, RAW_FRAMES_TERM) ||
      !gst_structure_get_int(term, "format", &format))
    return FALSE;
  g_atomic_int_set(&self->private->raw_format, format);
  return TRUE;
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
  return gf_element_propose(self, term) && may_join(self) ? step : (GfLastStep){0};
}

GfLastStep *gf_term_get_last_step(const GstStructure *term, const GfFrameInfo **frames) {
  GfLastStep *answer = NULL;
  if (gst_structure_has_name(term, LAST_STEP_TERM))
    gst_structure_get(term, "frames", G_TYPE_POINTER, frames, "answer", G_TYPE_POINTER, &answer,
                      NULL);
  return answer;
}

/* Points the job at the raw frames, if they are what the joined plan takes. The result keeps them.
 */
static GfDeferred *take_raw_frames(GfElement *self, const GfInput *input, int first, GfJob *job) {
  const GfShape *planned = self->task.joined->spec;
  g_autoptr(GfDeferred) deferred = (GfDeferred *)ref_deferred_job(self, input);
  const GfOrder *order = deferred ? &((GfDeferredJob *)deferred)->order : NULL;
  if (!order || order->operation != &gf_op_flat_field ||
      ((const GfShape *)order->spec)->format != planned->format)
    return NULL;
  job->in = gf_span_at(order->job.in, first * gf_shape_frame_bytes(planned));
  job->flat_field = order->job.flat_field;
  job->limit = gf_limit(((const GfFlatFieldParameters *)order->job.parameters)->max_valid);
  return first == 0 || gf_span_is_aligned(job->in, GF_GPU_ALIGNMENT) ? g_steal_pointer(&deferred)
                                                                     : NULL;
}

static gboolean run_joined(GfElement *self, GfJob job, GError **error) {
  self->private->joined_frames += job.frames;
  return gf_task_run_joined(&self->task, self->stream, job, error);
}

gboolean gf_element_run_into(GfElement *self, GfInput *input, int first, GfJob job,
                             GError **error) {
  GfTask *task = &self->task;
  gboolean can_run_joined = !task->joins_last_step && gf_task_can_run_joined(task, job.parameters);
  if ((can_run_joined || gf_task_can_fill_raw_frames(task)) && may_join(self)) {
    GfJob joined = job;
    g_autoptr(GfDeferred) raw = take_raw_frames(self, input, first, &joined);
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

gboolean gf_element_run_to_last_step(GfElement *self, GfInput *input, GfOrder order,
                                     const void *parameters, GfLastStep step, gsize bytes,
                                     GstBuffer **buffer, GError **error) {
  GfTask *task = &self->task;
  /* Somebody wants the frames as they are, and each would be computed twice. */
  if (task->joins_last_step && stand_in_was_needed(self)) {
    gf_task_part(task);
    g_clear_pointer(&self->private->context->stand_in, gf_stand_in_unref);
  }
  if (!task->joins_last_step || !may_join(self) || !gf_task_can_run_joined(task, parameters))
    return TRUE;

  order.job.frames = input->packing.frames;
  GfJob job = order.job;
  job.parameters = parameters;
  g_autoptr(GfDeferred) raw = NULL;
  if (gf_task_joins_flat_field(task)) {
    raw = take_raw_frames(self, input, 0, &job);
    if (!raw)
      return TRUE;
  } else {
    if (!gf_intake_fetch(self->intake, input, 0, job.frames, &job.in, error))
      return FALSE;
    if (!can_be_kept(input))
      return TRUE;
    order.job.in = job.in;
  }

  g_autoptr(GfBlock) finished = gf_element_take_output(self, bytes, error);
  job.out = gf_span(finished, 0);
  if (!finished || !run_joined(self, job, error))
    return FALSE;
  GfDeferredJob *deferred =
      gf_deferred_job_new(stand_in_of(self), &order, input->fetched ? NULL : input->buffer);
  deferred->finished = g_steal_pointer(&finished);
  deferred->last_step = step;
  *buffer = wrap(self, deferred);
  return TRUE;
}

GstBuffer *gf_element_take_finished(GfElement *self, GfInput *input, GfLastStep step, gsize bytes) {
  g_autoptr(GfDeferred) deferred = (GfDeferred *)ref_deferred_job(self, input);
  const GfDeferredJob *job = (GfDeferredJob *)deferred;
  const GfLastStep *made = job && job->finished ? &job->last_step : NULL;
  if (!made || step.part == GF_PART_ALL || !may_join(self) || made->part != step.part ||
      made->channels != step.channels || made->colormap != step.colormap || made->low != step.low ||
      made->slope != step.slope)
    return NULL;
  self->private->joined_frames += input->packing.frames;
  return gf_allocator_wrap(self->allocator, job->finished, bytes);
}
