#include "core/composites/task.h"

#include "core/operations/fill.h"

/* Once gaps have been reported, so many runs must go by with none before the copy is spared again.
 * That is more than are in flight: a GPU's counts lag, and the host never waits for them. */
#define FEWEST_WARY_RUNS 64
#define MOST_WARY_RUNS (1 << 20)
#define NO_LIMIT ((GfLimit){INFINITY, G_MAXINT64, INFINITY, 0})

/* Those on a device are waited for, so no run asks for them. */
static GfGapCounts counts_of(const GfFilling *filling) {
  GfGapCounts counts = {0};
  if (filling->counts && filling->counts->kind == GF_MEMORY_DEVICE)
    gf_span_read(gf_span(filling->counts, 0), &counts, sizeof counts, NULL);
  else if (filling->counts)
    counts = *(const volatile GfGapCounts *)filling->counts->data;
  return counts;
}

static gboolean open_counts(GfFilling *filling, GfDevice *device, GError **error) {
  gboolean on_device = device->backend->has_handles;
  filling->counts = gf_block_new(device, on_device ? GF_MEMORY_DEVICE : GF_MEMORY_PINNED,
                                 sizeof(GfGapCounts), error);
  if (!filling->counts)
    return FALSE;
  GfStream *stream = gf_stream_new(on_device ? device : NULL);
  gboolean ok = gf_stream_clear(stream, gf_span(filling->counts, 0), sizeof(GfGapCounts), error);
  gf_stream_free(stream);
  return ok;
}

guint64 gf_task_filled(const GfTask *task) {
  return task->filled_before + counts_of(&task->filling).filled;
}

void gf_task_release(GfTask *task) {
  GfFilling *filling = &task->filling;
  gf_task_part(task);
  task->has_run = FALSE;
  gf_lanes_close(&task->lanes);
  gf_lanes_close(&filling->direct);
  gf_lanes_close(&filling->fill);
  task->filled_before = gf_task_filled(task);
  g_clear_pointer(&filling->copies, gf_pool_close);
  g_clear_pointer(&filling->counts, gf_block_unref);
  *filling = (GfFilling){0};
}

static void count_plan(GfTask *task, GfPlanOrigin origin) {
  task->hits += origin == GF_PLAN_HIT;
  task->misses += origin == GF_PLAN_MISS;
}

/* A failure releases the whole task. */
static gboolean open_lanes(GfTask *task, GfLanes *lanes, GfDevice *device,
                           const GfOperation *operation, const void *spec, GError **error) {
  GfPlanOrigin origin = GF_PLAN_TRIVIAL;
  if (!gf_lanes_open(lanes, device, operation, spec, &origin, error)) {
    gf_task_release(task);
    return FALSE;
  }
  count_plan(task, origin);
  if (lanes == &task->lanes)
    task->path = lanes->plan->path;
  return TRUE;
}

gboolean gf_task_prepare(GfTask *task, GfDevice *device, const GfOperation *operation,
                         const void *spec, GError **error) {
  if (gf_plan_matches(task->lanes.plan, operation, spec) && !task->filling.fill.plan)
    return TRUE;
  gf_task_release(task);
  return open_lanes(task, &task->lanes, device, operation, spec, error);
}

static gboolean open_filling(GfTask *task, GfDevice *device, const GfShape *frames,
                             GError **error) {
  GfFilling *filling = &task->filling;
  if (!open_counts(filling, device, error))
    return FALSE;
  filling->copies = gf_pool_new(device, GF_MEMORY_DEVICE);
  return open_lanes(task, &filling->fill, device, &gf_op_fill, frames, error);
}

static gboolean open_direct(GfTask *task, GfDevice *device, const GfOperation *operation,
                            const void *spec, GError **error) {
  GfLanes *direct = &task->filling.direct;
  if (!open_lanes(task, direct, device, operation, spec, error))
    return FALSE;
  if (!gf_device_is_host(device) && !direct->plan->fills_gaps)
    gf_lanes_close(direct);
  return TRUE;
}

gboolean gf_task_prepare_filling(GfTask *task, GfDevice *device, const GfFrameInfo *in,
                                 const GfOperation *operation, const void *spec, GError **error) {
  if (!in || !gf_may_lack_data(in->format, in->max_valid))
    return gf_task_prepare(task, device, operation, spec, error);

  g_autofree GfShape *as_they_come = g_memdup2(spec, gf_spec_size(operation, spec));
  as_they_come->gaps =
      gf_can_exceed(in->format, in->max_valid) ? GF_GAPS_OVER_LIMIT_TOO : GF_GAPS_NOT_FINITE;
  GfShape frames = *as_they_come;
  frames.width = in->width; /* which for a half spectrum is not the spec's */

  g_autofree GfShape *once_filled = g_memdup2(as_they_come, gf_spec_size(operation, spec));
  gboolean converts = gf_filled_format(&frames) != frames.format;
  if (converts) {
    once_filled->format = gf_filled_format(&frames);
    once_filled->gaps = GF_GAPS_NONE;
  }

  if (!gf_plan_matches(task->lanes.plan, operation, once_filled) ||
      !gf_plan_matches(task->filling.fill.plan, &gf_op_fill, &frames)) {
    gf_task_release(task);
    if (!open_filling(task, device, &frames, error) ||
        (converts && !open_direct(task, device, operation, as_they_come, error)) ||
        !open_lanes(task, &task->lanes, device, operation, once_filled, error))
      return FALSE;
  }
  task->filling.limit = gf_limit(in->max_valid);
  return TRUE;
}

/* NULL if there is no plan for the frames as they come. */
static GfLanes *direct_lanes(GfTask *task) {
  if (!task->filling.fill.plan)
    return &task->lanes;
  const GfShape *frames = task->filling.fill.plan->spec;
  GfLanes *lanes =
      gf_filled_format(frames) == frames->format ? &task->lanes : &task->filling.direct;
  return lanes->plan ? lanes : NULL;
}

/* Each time that gaps come unexpected, the wariness lasts longer. */
static gboolean is_likely_clean(GfFilling *filling) {
  if (filling->counts->kind == GF_MEMORY_DEVICE)
    return FALSE;
  guint64 gaps = counts_of(filling).gaps;
  if (gaps != filling->known_gaps) {
    if (filling->wary_runs_left == 0)
      filling->wary_runs = CLAMP(4 * filling->wary_runs, FEWEST_WARY_RUNS, MOST_WARY_RUNS);
    filling->wary_runs_left = filling->wary_runs;
    filling->known_gaps = gaps;
  }
  return filling->wary_runs_left == 0;
}

static gboolean fills_gaps(const GfPlan *plan, const void *parameters) {
  return plan->fills_gaps && plan->fills_gaps(parameters);
}

/* `job` has what marks a gap, and where to count them. */
static gboolean run_on_copy(GfTask *task, GfLanes *filler, GfStream *stream, GfJob job,
                            GError **error) {
  GfFilling *filling = &task->filling;
  filling->wary_runs_left -= filling->wary_runs_left > 0;
  gsize bytes = job.frames * gf_filled_frame_bytes(filler->plan->spec);
  filling->copy_bytes = MAX(filling->copy_bytes, bytes);
  g_autoptr(GfBlock) copy = gf_pool_take(filling->copies, filling->copy_bytes, error);
  if (!copy)
    return FALSE;
  /* On the host, the counts are known at once. */
  GfFillParameters parameters = {gf_device_is_host(gf_stream_device(stream))};
  GfJob fill = {.in = job.in,
                .out = gf_span(copy, 0),
                .frames = job.frames,
                .parameters = &parameters,
                .limit = job.limit,
                .gap_counts = job.gap_counts,
                .flat_field = job.flat_field};
  if (!gf_lanes_run(filler, stream, fill, error))
    return FALSE;
  job.limit = NO_LIMIT;
  job.gap_counts = job.flat_field = (GfSpan){0};
  if (parameters.only_if_gaps && counts_of(filling).gaps == filling->known_gaps)
    return gf_lanes_run(direct_lanes(task), stream, job, error);
  job.in = fill.out;
  return gf_lanes_run(&task->lanes, stream, job, error);
}

static gboolean run_filling(GfTask *task, GfStream *stream, GfJob job, GError **error) {
  GfFilling *filling = &task->filling;
  job.limit = filling->limit;
  job.gap_counts = gf_span(filling->counts, 0);
  GfLanes *direct = direct_lanes(task);
  return is_likely_clean(filling) && direct && fills_gaps(direct->plan, job.parameters)
             ? gf_lanes_run(direct, stream, job, error)
             : run_on_copy(task, &filling->fill, stream, job, error);
}

gboolean gf_task_run(GfTask *task, GfStream *stream, GfJob job, GError **error) {
  task->has_run = TRUE;
  job.limit = NO_LIMIT;
  return task->filling.fill.plan ? run_filling(task, stream, job, error)
                                 : gf_lanes_run(&task->lanes, stream, job, error);
}

void gf_task_part(GfTask *task) {
  if (task->joined)
    gf_lanes_forget(&task->lanes);
  g_clear_pointer(&task->joined, gf_plan_unref);
  gf_lanes_close(&task->filling.raw_fill);
  task->joins_last_step = FALSE;
}

/* `unjoined` is the task's plan for the frames as they come. */
static gboolean suits_task(const GfTask *task, const GfPlan *joined, const GfPlan *unjoined) {
  return joined->work_bytes <= task->lanes.plan->work_bytes &&
         !joined->fills_gaps == !unjoined->fills_gaps;
}

void gf_task_join(GfTask *task, int raw_format, const GfOperation *operation, const void *spec) {
  const GfLanes *direct = direct_lanes(task);
  const GfPlan *unjoined = direct ? direct->plan : NULL;
  gboolean fills = task->filling.fill.plan != NULL;
  if (!unjoined || (fills && !unjoined->fills_gaps)) {
    gf_task_part(task);
    return;
  }
  g_autofree GfShape *wanted = g_memdup2(spec, gf_spec_size(operation, spec));
  wanted->gaps = ((const GfShape *)unjoined->spec)->gaps;
  gboolean ends_otherwise = !gf_plan_matches(unjoined, operation, wanted);
  gboolean takes_raw = raw_format != GF_UNSTATED && unjoined->fills_gaps &&
                       wanted->gaps != GF_GAPS_NONE && wanted->format == GF_FLOAT32 &&
                       wanted->precision == GF_SINGLE;
  if (takes_raw) {
    wanted->format = raw_format;
    wanted->gaps = GF_GAPS_AFTER_FLAT_FIELD;
  }
  if (gf_plan_matches(task->joined, operation, wanted))
    return;
  gf_task_part(task);
  if (task->has_run || !(takes_raw || ends_otherwise))
    return;
  GfPlanOrigin origin = GF_PLAN_TRIVIAL;
  task->joined = gf_plan_get(unjoined->device, operation, wanted, &origin, NULL);
  count_plan(task, origin);
  if (task->joined && !suits_task(task, task->joined, unjoined))
    gf_task_part(task);
  task->joins_last_step = task->joined && ends_otherwise;
  if (fills && gf_task_joins_flat_field(task))
    gf_lanes_open(&task->filling.raw_fill, unjoined->device, &gf_op_fill, wanted, &origin, NULL);
}

gboolean gf_task_joins_flat_field(const GfTask *task) {
  return task->joined && ((const GfShape *)task->joined->spec)->gaps == GF_GAPS_AFTER_FLAT_FIELD;
}

gboolean gf_task_can_run_joined(GfTask *task, const void *parameters) {
  return task->joined && (!task->filling.fill.plan || (is_likely_clean(&task->filling) &&
                                                       fills_gaps(task->joined, parameters)));
}

gboolean gf_task_run_joined(GfTask *task, GfStream *stream, GfJob job, GError **error) {
  task->has_run = TRUE;
  if (!gf_task_joins_flat_field(task))
    job.limit = task->filling.limit;
  job.gap_counts = gf_span(task->filling.counts, 0);
  return gf_lanes_run_by(&task->lanes, task->joined, stream, job, error);
}

gboolean gf_task_can_fill_raw_frames(GfTask *task) {
  return task->filling.raw_fill.plan && !is_likely_clean(&task->filling);
}

gboolean gf_task_run_filling_raw_frames(GfTask *task, GfStream *stream, GfJob job, GError **error) {
  task->has_run = TRUE;
  job.gap_counts = gf_span(task->filling.counts, 0);
  return run_on_copy(task, &task->filling.raw_fill, stream, job, error);
}

gboolean gf_task_finish(GfTask *task, GfStream *stream, GError **error) {
  return gf_stream_finish(stream, error) && gf_lanes_finish(&task->lanes, error) &&
         gf_lanes_finish(&task->filling.direct, error);
}
