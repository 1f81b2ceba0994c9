#include "gst/gpufft/time-joining.h"

#include "core/operations/fft.h"
#include "core/operations/svd.h"
#include "core/plan-cache.h"
#include "core/plan.h"
#include "gst/gpufft/deferring.h"
#include "gst/gpufft/element-private.h"

#define DOPPLER_TERM "doppler"
/* An order holds its extras. This one, which none of the operations has, is where the element
 * counts the gaps that it fills. */
#define GAP_COUNTS (GF_MOST_EXTRAS - 1)

gboolean gf_element_propose_doppler(GfElement *self, GfDopplerSpec so_far) {
  return gf_doppler_takes(&so_far) &&
         gf_element_propose(self,
                            gst_structure_new(DOPPLER_TERM, "spec", G_TYPE_POINTER, &so_far, NULL));
}

/* A plain plan may be one that the user has forced. */
gboolean gf_element_offer_to_band(GfElement *self, GfDopplerSpec start) {
  const GfPlan *plan = self->task.lanes.plan;
  if (!gf_device_has_operation(self->device, &gf_op_doppler) ||
      plan->chosen.run == plan->operation->run || !gf_element_propose_doppler(self, start))
    return FALSE;
  /* The band plans at its first buffer, and then finds the propagation compiled. */
  if (start.steps & GF_DOPPLER_FOCUSES) {
    GfPlanOrigin origin = GF_PLAN_TRIVIAL;
    GfPlan *early = gf_plan_get(self->device, &gf_op_doppler, &start, &origin, NULL);
    g_clear_pointer(&early, gf_plan_unref);
  }
  return TRUE;
}

gboolean gf_term_get_doppler(const GstStructure *term, int precision, GfDopplerSpec *so_far) {
  const GfDopplerSpec *spec = NULL;
  if (precision == GF_DOUBLE || !gst_structure_has_name(term, DOPPLER_TERM) ||
      !gst_structure_get(term, "spec", G_TYPE_POINTER, &spec, NULL))
    return FALSE;
  *so_far = *spec;
  return TRUE;
}

static GfDeferredJob *ref_job(const GfElement *self, GstBuffer *buffer) {
  g_autoptr(GfDeferredJob) job = gf_element_ref_deferred_job(self, buffer);
  return job && !job->finished ? g_steal_pointer(&job) : NULL;
}

gboolean gf_element_leave_to_band(GfElement *self, GfInput *input, GfOrder order,
                                  GstBuffer **buffer, GError **error) {
  order.job.frames = input->packing.frames;
  if (order.job.frames < self->in.frame.frames_per_buffer || !gf_element_should_defer(self))
    return TRUE;
  g_autoptr(GfDeferredJob) before = ref_job(self, input->buffer);
  if (!before && !gf_intake_fetch(self->intake, input, 0, order.job.frames, &order.job.in, error))
    return FALSE;
  if (!before && !gf_input_may_be_kept(input))
    return TRUE;

  order.job.extra[GAP_COUNTS] = gf_span(self->task.filling.counts, 0);
  *buffer = gf_element_wrap_job(self, gf_element_defer(self, &order, input));
  return TRUE;
}

/* Steps back to the job that makes `buffer`, if that is such an operation. */
static const GfOrder *step_back(const GfElement *self, GfLeftWork *work, GstBuffer *buffer,
                                const GfOperation *operation) {
  g_autoptr(GfDeferredJob) step = buffer ? ref_job(self, buffer) : NULL;
  const GfDeferredJob *job = step;
  if (!job || job->order.operation != operation)
    return NULL;
  work->steps = g_slist_prepend(work->steps, g_steal_pointer(&step));
  work->spec.shape = *(const GfShape *)job->order.spec;
  work->job.in = job->order.job.in;
  work->input = work->job.in.memory ? NULL : job->input;
  return &job->order;
}

static void take_over_filling(GfLeftWork *work, const GfOrder *order) {
  work->job.gap_counts = order->job.extra[GAP_COUNTS];
  work->parameters.max_valid = work->job.gap_counts.block ? order->to_fill->max_valid : INFINITY;
}

gboolean gf_element_take_left_work(GfElement *self, GfInput *input, gboolean band_is_symmetric,
                                   GfLeftWork *work) {
  const GfOrder *order =
      gf_element_may_join(self) ? step_back(self, work, input->buffer, &gf_op_time_fft) : NULL;
  if (!order)
    return FALSE;
  GfDopplerSpec *spec = &work->spec;
  spec->window = ((const GfFftSpec *)order->spec)->window;
  spec->norm = ((const GfFftSpec *)order->spec)->norm;
  take_over_filling(work, order);

  order = step_back(self, work, work->input, &gf_op_svd);
  if (order) {
    spec->steps |= GF_DOPPLER_FILTERS;
    spec->removed = ((const GfSvdSpec *)order->spec)->removed;
    work->parameters.max_valid = ((const GfSvdParameters *)order->job.parameters)->max_valid;
  }
  order = band_is_symmetric ? step_back(self, work, work->input, &gf_op_propagate) : NULL;
  if (order) {
    spec->steps |= GF_DOPPLER_FOCUSES;
    work->parameters.optics = *(const GfOptics *)order->job.parameters;
    take_over_filling(work, order);
  }
  spec->steps |= work->job.gap_counts.block ? GF_DOPPLER_FILLS : 0;

  /* Any step before those is made now. */
  if (work->input && !gf_buffer_get_span(work->input, &work->job.in))
    return FALSE;
  self->private->joined_frames += input->packing.frames;
  return TRUE;
}

void gf_left_work_clear(GfLeftWork *work) {
  g_clear_slist(&work->steps, (GDestroyNotify)gf_deferred_job_unref);
}
