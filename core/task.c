#include "core/task.h"

void gf_task_release(GfTask *task) {
  /* Every run writes its work area, so freeing those waits for the last use of the plan. */
  for (gsize i = 0; i < G_N_ELEMENTS(task->lanes); i++)
    g_clear_pointer(&task->lanes[i].work, gf_block_unref);
  g_clear_pointer(&task->second_stream, gf_stream_free);
  g_clear_pointer(&task->plan, gf_plan_unref);
  *task = (GfTask){.hits = task->hits, .misses = task->misses, .path = task->path};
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

  gsize bytes = MAX(task->plan->body.work_bytes, 1);
  task->lanes[0].work = gf_block_new(device, GF_MEMORY_DEVICE, bytes, error);
  if (!task->lanes[0].work) {
    gf_task_release(task);
    return FALSE;
  }
  if (task->plan->body.overlaps && bytes <= GF_LARGEST_OVERLAPPED_WORK)
    task->lanes[1].work = gf_block_new(device, GF_MEMORY_DEVICE, bytes, NULL);
  if (task->lanes[1].work)
    task->second_stream = gf_stream_new(device);
  return TRUE;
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
  GfLane *lane = &task->lanes[task->turn];
  stream = task->turn ? task->second_stream : stream;
  task->turn = task->second_stream && !task->turn && !gf_stream_is_foreign(stream);

  g_assert(parameter_bytes <= sizeof lane->last_parameters);
  if (!lane->has_run && !gf_stream_clear(stream, gf_span(lane->work, 0), lane->work->size, error))
    return FALSE;
  gboolean changed = !lane->has_run;
  if (parameters && memcmp(parameters, lane->last_parameters, parameter_bytes) != 0) {
    memcpy(lane->last_parameters, parameters, parameter_bytes);
    changed = TRUE;
  }
  lane->has_run = TRUE;
  Run run = {task->plan,
             {.in = in.data,
              .out = out.data,
              .frames = frames,
              .parameters = parameters,
              .work = lane->work->data,
              .parameters_changed = changed}};
  if (in.block && in.block->is_foreign && !gf_stream_is_foreign(stream)) {
    run.job.on_input_read = (void (*)(gpointer))gf_stream_mark_input_read;
    run.job.listener = stream;
  }
  return gf_stream_submit(stream, in.block, out.block, lane->work, run_job, &run, error);
}

gboolean gf_task_finish(GfTask *task, GfStream *stream, GError **error) {
  return gf_stream_finish(stream, error) &&
         (!task->second_stream || gf_stream_finish(task->second_stream, error));
}
