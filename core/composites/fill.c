#include "core/kernels/fill.h"

#include "core/job.h"

/* The work area starts with a GfGapCounts, and then has a GfFrameGaps for each frame. */
#define FOUND_OFFSET 256

static gboolean has_gaps(const GfJob *job, GfFill k) {
  GfGapCounts counts = {0};
  k.counts_span = job->work;
  gf_job_upload(job, job->work, &counts, sizeof counts);
  GF_LAUNCH_WITH(job, count_gaps, k);
  return gf_job_download(job, &counts, job->work, sizeof counts) && counts.gaps > 0;
}

static void run(const GfJob *job) {
  const GfShape *shape = job->plan->spec;
  GfFill k = {.in_span = job->in,
              .out_span = job->out,
              .found_span = gf_work(job, FOUND_OFFSET),
              .counts_span = job->gap_counts,
              .grid = {(int)gf_shape_pixels(shape), 1, job->frames, shape->format},
              .shape = *shape,
              .limit = job->limit};
  if (((const GfFillParameters *)job->parameters)->only_if_gaps && !has_gaps(job, k))
    return;
  GF_LAUNCH_WITH(job, fill_narrow_gaps, k);
  k.grid.width = shape->width;
  k.grid.height = (int)gf_divide_up(shape->height, GF_ROWS_TO_MEND);
  GF_LAUNCH_WITH(job, fill_wide_gaps, k);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfShape *shape = plan->spec;
  if (shape->gaps == GF_GAPS_AFTER_FLAT_FIELD)
    return gf_decline(error, "the plain kernels take no flat field");
  gf_reserve_work(plan, FOUND_OFFSET + shape->batch * sizeof(GfFrameGaps));
  gf_reserve_sums(plan, gf_shape_pixels(shape), shape->batch, GF_FILL_TERMS);
  plan->overlaps = TRUE;
  return TRUE;
}

const GfOperation gf_op_fill = {
    .name = "fill", .spec_size = sizeof(GfShape), .is_cheap = TRUE, .plan = make_plan, .run = run};
