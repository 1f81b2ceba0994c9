#include "plugins/gpufft/fresnel/tasks.h"

#include "gst/gpufft/time-joining.h"

typedef struct {
  GfDevice *device;
  GfTask tasks[MOST_PADDED_SIZES]; /* {0} in place of the one in use */
  int in_use;
  GfLastStep last_step; /* of the next element, which the joined plans end in */
  gboolean is_before_band;
} Reserve;

static Reserve *reserve_here(FresnelTasks *self, const GfElement *element) {
  return gf_per_device(&self->reserves, element->device, sizeof(Reserve));
}

static void use_task(Reserve *reserve, GfElement *element, int index) {
  reserve->tasks[reserve->in_use] = element->task;
  element->task = reserve->tasks[index];
  reserve->tasks[index] = (GfTask){0};
  reserve->in_use = index;
}

const void *fresnel_parameters(const GfPlanesParameters *planes) {
  return planes->count > 1 ? (const void *)planes : &planes->optics;
}

/* A driver may compile or load a kernel only when it is first launched. */
static gboolean run_on_a_blank_frame(GfElement *element, const GfPropagateSpec *spec,
                                     const GfOptics *camera, GError **error) {
  GfPlanesParameters planes = {.optics = *camera,
                               .count = ((const FresnelSettings *)element->settings)->planes};
  planes.optics.distance = camera->pixel_size_x; /* any but 0, which runs no transform */
  g_autofree double *distances = g_new(double, planes.count);
  for (int i = 0; i < planes.count; i++)
    distances[i] = planes.optics.distance;
  planes.distances = distances;

  gsize bytes = gf_shape_frame_bytes(&spec->shape);
  g_autoptr(GfBlock) in = gf_block_new(element->device, GF_MEMORY_DEVICE, bytes, error);
  if (!in || !gf_stream_clear(element->stream, gf_span(in, 0), bytes, error))
    return FALSE;
  g_autoptr(GfBlock) out = gf_block_new(element->device, GF_MEMORY_DEVICE,
                                        planes.count * gf_propagate_output_bytes(spec), error);
  GfJob job = {.in = gf_span(in, 0),
               .out = gf_span(out, 0),
               .frames = 1,
               .parameters = fresnel_parameters(&planes)};
  return out && gf_task_run(&element->task, element->stream, job, error) &&
         gf_task_finish(&element->task, element->stream, error);
}

/* Of a complex field, that is the step's own part. */
static GfPropagateSpec ending_in(GfLastStep step, GfPropagateSpec spec) {
  spec.output = spec.output == GF_PART_ALL ? step.part : spec.output;
  return spec;
}

static gboolean prepare_task(GfElement *element, const GfPropagateSpec *spec, GfLastStep step,
                             GError **error) {
  const FresnelSettings *settings = element->settings;
  const GfFrameInfo *to_fill = frames_to_fill(element, settings->fill);
  GfPlanesSpec stack = {*spec, settings->planes, FALSE};
  if (stack.planes > 1)
    return gf_element_prepare_joined(element, to_fill, &gf_op_planes, &stack, error);
  GfTask *task = &element->task;
  if (!gf_task_prepare_filling(task, element->device, to_fill, &gf_op_propagate, spec, error))
    return FALSE;
  GfDrawingSpec joined = {ending_in(step, *spec), step.channels};
  if (step.channels == 0)
    gf_element_plan_joined(element, &gf_op_propagate, &joined.wave);
  else if (task->lanes.plan->drawing)
    gf_element_plan_joined(element, task->lanes.plan->drawing, &joined);
  else
    gf_element_plan_joined(element, &gf_op_propagate, spec);
  return TRUE;
}

/* A stack, and a search that may give a buffer's frames different distances, end as they are. */
static GfLastStep ask_for_last_step(GfElement *element, const GfFrameInfo *out) {
  const FresnelSettings *settings = element->settings;
  return settings->planes == 1 && settings->autofocus == GF_FOCUS_OFF
             ? gf_element_ask_for_last_step(element, out)
             : (GfLastStep){0};
}

/* Only a unitary propagation can follow a band, and a gap that is not filled would not spread. */
static gboolean offer_to_band(GfElement *element, const GfPropagateSpec *spec) {
  const FresnelSettings *settings = element->settings;
  return settings->planes == 1 && settings->autofocus == GF_FOCUS_OFF &&
         spec->method == GF_METHOD_FRESNEL && spec->padding == GF_PADDING_NONE &&
         spec->input == GF_INPUT_FIELD && spec->output == GF_PART_ALL &&
         (settings->fill || gf_format_is_integer(spec->shape.format)) &&
         gf_element_offer_to_band(
             element, (GfDopplerSpec){.shape = spec->shape, .steps = GF_DOPPLER_FOCUSES});
}

gboolean fresnel_tasks_prepare(FresnelTasks *self, GfElement *element, const PaddedSizes *sizes,
                               const GfOptics *camera, const GfFrameInfo *out, GError **error) {
  Reserve *reserve = reserve_here(self, element);
  reserve->last_step = ask_for_last_step(element, out);
  gboolean warms_up = sizes->count > 1 && !gf_device_is_host(element->device);
  for (int i = MOST_PADDED_SIZES - 1; i >= 0; i--) {
    use_task(reserve, element, i);
    if (i >= sizes->count) {
      gf_task_release(&element->task);
      continue;
    }
    guint64 plans_before = element->task.hits + element->task.misses;
    if (!prepare_task(element, &sizes->specs[i], reserve->last_step, error))
      return FALSE;
    gboolean is_new = element->task.hits + element->task.misses > plans_before;
    if (warms_up && is_new && !run_on_a_blank_frame(element, &sizes->specs[i], camera, error))
      return FALSE;
  }
  reserve->is_before_band = offer_to_band(element, &sizes->specs[0]);
  return TRUE;
}

const GfPropagateSpec *fresnel_tasks_choose(FresnelTasks *self, GfElement *element,
                                            const PaddedSizes *sizes,
                                            const GfPlanesParameters *planes) {
  GfOptics farthest = planes->optics;
  farthest.distance = fmax(fabs(farthest.distance), fabs(planes->distances[planes->count - 1]));
  int index = padded_sizes_choose(sizes, &farthest);
  use_task(reserve_here(self, element), element, index);
  self->padded_width = sizes->specs[index].padded_width;
  self->padded_height = sizes->specs[index].padded_height;
  return &sizes->specs[index];
}

gboolean fresnel_tasks_run_joined(FresnelTasks *self, GfElement *element,
                                  const GfPropagateSpec *spec, GfInput *input, GfJob job,
                                  GstBuffer **buffer, GError **error) {
  const Reserve *reserve = reserve_here(self, element);
  gsize frames = input->packing.frames;
  GfOrder order = {&gf_op_propagate,
                   spec,
                   frames_to_fill(element, ((const FresnelSettings *)element->settings)->fill),
                   job,
                   sizeof(GfOptics),
                   frames * gf_propagate_output_bytes(spec)};
  if (reserve->is_before_band)
    return gf_element_leave_to_band(element, input, order, buffer, error);
  if (!element->task.joins_last_step)
    return TRUE;
  GfDrawingParameters joined = {*(const GfOptics *)job.parameters, reserve->last_step};
  if (gf_transfer_is_one(spec->method, joined.optics.distance))
    return TRUE;
  gsize pixel_bytes = joined.step.channels > 0
                          ? (gsize)joined.step.channels
                          : gf_format_size(gf_real_format(spec->shape.precision));
  return gf_element_run_to_last_step(element, input, order, &joined, joined.step,
                                     frames * gf_shape_pixels(&spec->shape) * pixel_bytes, buffer,
                                     error);
}

GfTaskCounts fresnel_tasks_counts(const FresnelTasks *self) {
  GfTaskCounts counts = self->past_counts;
  for (const GList *link = self->reserves; link; link = link->next) {
    const Reserve *reserve = link->data;
    for (int i = 0; i < MOST_PADDED_SIZES; i++) {
      counts.hits += reserve->tasks[i].hits;
      counts.misses += reserve->tasks[i].misses;
      counts.filled += gf_task_filled(&reserve->tasks[i]);
    }
  }
  return counts;
}

void fresnel_tasks_release(FresnelTasks *self) {
  for (const GList *link = self->reserves; link; link = link->next)
    for (int i = 0; i < MOST_PADDED_SIZES; i++)
      gf_task_release(&((Reserve *)link->data)->tasks[i]);
  self->past_counts = fresnel_tasks_counts(self);
  g_clear_list(&self->reserves, g_free);
}
