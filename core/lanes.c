#include "core/lanes.h"

gboolean gf_lane_open(GfLane *lane, GfDevice *device, const GfPlan *plan, GError **error) {
  lane->work = gf_block_new(device, GF_MEMORY_DEVICE, MAX(plan->work_bytes, 1), error);
  return lane->work != NULL;
}

/* Every run writes its work area, so freeing that waits for the last use of the plan. */
void gf_lane_close(GfLane *lane) {
  g_clear_pointer(&lane->work, gf_block_unref);
  g_clear_pointer(&lane->table_key, g_byte_array_unref);
}

void gf_lanes_close(GfLanes *lanes) {
  if (lanes->split)
    lanes->plan->operation->split->close(lanes->split);
  for (int i = 0; i < GF_MOST_LANES; i++) {
    gf_lane_close(&lanes->each[i]);
    g_clear_pointer(&lanes->streams[i], gf_stream_free);
  }
  g_clear_pointer(&lanes->plan, gf_plan_unref);
  *lanes = (GfLanes){0};
}

typedef struct {
  GfLanes *lanes;
  GfDevice *device;
} User;

static gboolean adopt(const GfPlan *plan, gpointer data, GError **error) {
  const User *user = data;
  if (!plan->operation->split)
    return gf_lane_open(&user->lanes->each[0], user->device, plan, error);
  user->lanes->split = plan->operation->split->open(plan, error);
  return user->lanes->split != NULL;
}

gboolean gf_lanes_open(GfLanes *lanes, GfDevice *device, const GfOperation *operation,
                       const void *spec, GfPlanOrigin *origin, GError **error) {
  GfPlan *plan =
      gf_plan_get_for(adopt, &(User){lanes, device}, device, operation, spec, origin, error);
  lanes->plan = plan;
  lanes->count = 1;
  while (plan && lanes->count < gf_wanted_lanes(plan) &&
         gf_lane_open(&lanes->each[lanes->count], device, plan, NULL))
    lanes->streams[lanes->count++] = gf_stream_new(device);
  return plan != NULL;
}

/* Stores `bytes` at `*offset` of the key, steps on, and tells whether they differ from the last. */
static gboolean update_key(GByteArray *key, guint *offset, const void *bytes, guint size) {
  gboolean differs = *offset + size > key->len || memcmp(key->data + *offset, bytes, size) != 0;
  if (differs)
    memcpy(g_byte_array_set_size(key, MAX(key->len, *offset + size))->data + *offset, bytes, size);
  *offset += size;
  return differs;
}

static gboolean note_table_key(GByteArray *key, const GfJob *job) {
  const GfOperation *operation = job->plan->operation;
  guint offset = 0;
  gboolean differs = operation->tabulated_size > 0 &&
                     update_key(key, &offset, job->parameters, operation->tabulated_size);
  for (int i = 0; i < GF_MOST_EXTRAS; i++)
    if (operation->extras[i].is_tabulated && job->extra[i].block)
      differs |= update_key(key, &offset, &job->extra[i].block->version, sizeof(guint64));
  return differs;
}

static gboolean run_job(gpointer stream, gpointer data, GError **error) {
  GfJob *job = data;
  GError *failure = NULL;
  job->stream = stream;
  job->error = &failure;
  gf_job_run(job);
  job->error = NULL;
  if (failure)
    g_propagate_error(error, failure);
  return !failure;
}

gboolean gf_lane_run(GfLane *lane, const GfPlan *plan, GfStream *stream, GfJob job,
                     GError **error) {
  job.plan = plan;
  job.work = gf_span(lane->work, 0);
  if (lane->last_plan != plan)
    g_clear_pointer(&lane->table_key, g_byte_array_unref);
  lane->last_plan = plan;
  job.tables_are_stale = !lane->table_key;
  if (!lane->table_key) {
    if (!gf_stream_clear(stream, job.work, lane->work->size, error))
      return FALSE;
    lane->table_key = g_byte_array_new();
  }
  job.tables_are_stale |= note_table_key(lane->table_key, &job);
  if (job.in.block && job.in.block->is_foreign && !gf_stream_is_foreign(stream)) {
    job.on_input_read = (void (*)(gpointer))gf_stream_mark_input_read;
    job.listener = stream;
  }

  /* Gaps are counted by atomic additions. In pinned memory those need no order, like reads. */
  gboolean counts_on_device =
      job.gap_counts.block && job.gap_counts.block->kind == GF_MEMORY_DEVICE;
  GfUse uses[5 + GF_MOST_EXTRAS] = {{job.in.block, GF_READ},
                                    {job.gap_counts.block, counts_on_device ? GF_WRITE : GF_READ},
                                    {job.flat_field.block, GF_READ},
                                    {job.out.block, GF_WRITE},
                                    {lane->work, GF_WRITE}};
  for (int i = 0; i < GF_MOST_EXTRAS; i++)
    uses[5 + i] = (GfUse){job.extra[i].block, job.plan->operation->extras[i].access};
  return gf_stream_submit(stream, uses, G_N_ELEMENTS(uses), run_job, &job, error);
}

gboolean gf_lanes_run(GfLanes *lanes, GfStream *stream, GfJob job, GError **error) {
  if (lanes->split)
    return lanes->plan->operation->split->run(lanes->split, stream, &job, error);
  return gf_lanes_run_by(lanes, lanes->plan, stream, job, error);
}

gboolean gf_lanes_run_by(GfLanes *lanes, const GfPlan *plan, GfStream *stream, GfJob job,
                         GError **error) {
  GfLane *lane = &lanes->each[lanes->turn];
  stream = lanes->turn ? lanes->streams[lanes->turn] : stream;
  lanes->turn = gf_stream_is_foreign(stream) ? 0 : (lanes->turn + 1) % lanes->count;
  return gf_lane_run(lane, plan, stream, job, error);
}

void gf_lanes_forget(GfLanes *lanes) {
  for (int i = 0; i < GF_MOST_LANES; i++) {
    if (lanes->each[i].work)
      gf_block_wait(lanes->each[i].work, GF_WRITE, NULL);
    lanes->each[i].last_plan = NULL;
  }
}

gboolean gf_lanes_finish(GfLanes *lanes, GError **error) {
  for (int i = 1; i < lanes->count; i++)
    if (!gf_stream_finish(lanes->streams[i], error))
      return FALSE;
  return TRUE;
}
