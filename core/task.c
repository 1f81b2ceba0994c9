#include "core/task.h"

void gf_task_release(GfTask *task) {
  /* Every run writes the work area, so freeing that waits for the last use of the plan. */
  g_clear_pointer(&task->work, gf_block_unref);
  g_clear_pointer(&task->plan, gf_plan_unref);
  task->has_run = FALSE;
}

gboolean gf_task_prepare(GfTask *task, GfDevice *device, GfOperationId id, const void *spec,
                         gsize spec_size, GError **error) {
  if (task->plan && gf_plan_matches(task->plan, id, spec, spec_size))
    return TRUE;
  gf_task_release(task);

  GfPlanOrigin origin = GF_PLAN_TRIVIAL;
  task->plan = gf_plan_get(device, id, spec, spec_size, &origin, error);
  if (!task->plan)
    return FALSE;
  task->hits += origin == GF_PLAN_HIT;
  task->misses += origin == GF_PLAN_MISS;
  task->path = task->plan->body.path;
  task->work = gf_block_new(device, GF_MEMORY_DEVICE, MAX(task->plan->body.work_bytes, 1), error);
  if (!task->work)
    gf_task_release(task);
  return task->work != NULL;
}

typedef struct {
  const GfPlan *plan;
  GfJob job;
} Run;

static gboolean run_job(gpointer stream, gpointer data, GError **error) {
  Run *run = data;
  run->job.stream = stream;
  return run->plan->operation->run(&run->plan->body, &run->job, error);
}

gboolean gf_task_run(GfTask *task, GfStream *stream, GfSpan in, GfSpan out, int frames,
                     const void *parameters, gsize parameter_bytes, GError **error) {
  g_assert(parameter_bytes <= sizeof task->last_parameters);
  if (!task->has_run && !gf_stream_clear(stream, gf_span(task->work, 0), task->work->size, error))
    return FALSE;
  gboolean changed = !task->has_run;
  if (parameters && memcmp(parameters, task->last_parameters, parameter_bytes) != 0) {
    memcpy(task->last_parameters, parameters, parameter_bytes);
    changed = TRUE;
  }
  Run run = {task->plan,
             {.in = in.data,
              .out = out.data,
              .frames = frames,
              .parameters = parameters,
              .work = task->work->data,
              .parameters_changed = changed}};
  task->has_run = TRUE;
  return gf_stream_submit(stream, in.block, out.block, task->work, run_job, &run, error);
}
