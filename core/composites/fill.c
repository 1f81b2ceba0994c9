#include "core/composites/fill.h"

/* The work area starts with a GfGapCounts, and then has a GfFrameGaps for each frame. */
#define FOUND_OFFSET 256

static gboolean has_gaps(const GfJob *job, GfFill k) {
  GfGapCounts counts = {0};
  k.counts_span = job->work;
  gf_job_upload(job, job->work, &counts, sizeof counts);
  GF_LAUNCH_WITH(job, count_gaps, k);
  return gf_job_download(job, &counts, job->work, sizeof counts) && counts.gaps > 0;
}

GfFill gf_fill_arguments(const GfJob *job) {
  const GfShape *shape = job->plan->spec;
  return (GfFill){.in_span = job->in,
                  .out_span = job->out,
                  .found_span = gf_work(job, FOUND_OFFSET),
                  .counts_span = job->gap_counts,
                  .grid = {(int)gf_shape_pixels(shape), 1, job->frames, shape->format},
                  .shape = *shape,
                  .limit = job->limit};
}

void gf_fill_wide_gaps(const GfJob *job) {
  GfFill k = gf_fill_arguments(job);
  k.grid.width = k.shape.width;
  k.grid.height = (int)gf_divide_up(k.shape.height, GF_ROWS_TO_MEND);
  GF_LAUNCH_WITH(job, fill_wide_gaps, k);
}

static void run(const GfJob *job) {
  GfFill k = gf_fill_arguments(job);
  if (((const GfFillParameters *)job->parameters)->only_if_gaps && !has_gaps(job, k))
    return;
  GF_LAUNCH_WITH(job, fill_narrow_gaps, k);
  gf_fill_wide_gaps(job);
}

void gf_fill_plan(GfPlan *plan) {
  const GfShape *shape = plan->spec;
  gf_reserve_work(plan, FOUND_OFFSET + shape->batch * sizeof(GfFrameGaps));
  gf_reserve_sums(plan, gf_shape_pixels(shape), shape->batch, GF_FILL_TERMS);
  plan->overlaps = TRUE;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  if (((const GfShape *)plan->spec)->gaps == GF_GAPS_AFTER_FLAT_FIELD)
    return gf_decline(error, "the plain kernels take no flat field");
  gf_fill_plan(plan);
  return TRUE;
}

const GfOperation gf_op_fill = {
    .name = "fill", .spec_size = sizeof(GfShape), .is_cheap = TRUE, .plan = make_plan, .run = run};
