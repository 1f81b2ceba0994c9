#include "core/formulas/moments.h"
#include "cpu/pixel-runs.h"

typedef struct {
  const GfShape *shape;
  const GfJob *job;
} Work;

VECTORISED static void add_run(gpointer data, gsize index, int worker) {
  const Work *work = data;
  PixelRun run = pixel_run(work->shape, index);
  gsize pixels = gf_shape_pixels(work->shape);
  double max_valid = ((const GfMomentsParameters *)work->job->parameters)->max_valid;
  /* A copy, since planes a power of two apart would compete for the same sets of the cache. */
  double *planes = (double *)work->job->out + run.first, near[GF_MOMENT_PLANES * RUN_PIXELS];
  for (gsize plane = 0; plane < GF_MOMENT_PLANES; plane++)
    memcpy(near + plane * RUN_PIXELS, planes + plane * pixels, run.count * sizeof *near);
  for (int frame = 0; frame < work->job->frames; frame++) {
    double samples[RUN_PIXELS];
    load_run(work->shape, work->job, frame, run, samples);
    INDEPENDENT
    for (int i = 0; i < run.count; i++)
      gf_moments_store(near, RUN_PIXELS, i,
                       gf_moments_add(gf_moments_load(near, RUN_PIXELS, i), samples[i], max_valid));
  }
  for (gsize plane = 0; plane < GF_MOMENT_PLANES; plane++)
    memcpy(planes + plane * pixels, near + plane * RUN_PIXELS, run.count * sizeof *near);
}

static void evaluate_run(gpointer data, gsize index, int worker) {
  const Work *work = data;
  PixelRun run = pixel_run(work->shape, index);
  GfStatistic statistic = ((const GfStatisticParameters *)work->job->parameters)->statistic;
  for (gsize pixel = run.first; pixel < run.first + run.count; pixel++)
    ((double *)work->job->out)[pixel] = gf_statistic(
        statistic, gf_moments_load(work->job->in, gf_shape_pixels(work->shape), pixel));
}

static gboolean add(const GfPlanBody *plan, const GfJob *job, GError **error) {
  gf_parallel_for(count_runs(plan->spec), add_run, &(Work){plan->spec, job});
  return TRUE;
}

static gboolean evaluate(const GfPlanBody *plan, const GfJob *job, GError **error) {
  gf_parallel_for(count_runs(plan->spec), evaluate_run, &(Work){plan->spec, job});
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "one pass";
  return TRUE;
}

const GfOperation cpu_moments = {make_plan, add, NULL};
const GfOperation cpu_statistic = {make_plan, evaluate, NULL};
