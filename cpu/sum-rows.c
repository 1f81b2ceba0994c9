/* Each worker has a row of sums of its own. */
#include "core/operations/sum-rows.h"

#include "core/formulas/exact-sample.h"
#include "cpu/operations.h"

#define PIECE 512

typedef struct {
  const GfShape *shape;
  const GfJob *job;
} Work;

/* Of doubles: whole cache lines, so that workers share none. */
static gsize pitch(const GfShape *shape) {
  return gf_round_up(shape->width, 16);
}

VECTORISED static void add_row(gpointer data, int y, int worker) {
  const Work *work = data;
  int width = work->shape->width;
  gsize row = ((const GfSumRowsParameters *)work->job->parameters)->first + y;
  double *sums = (double *)work->job->work + worker * pitch(work->shape), samples[PIECE];
  for (int left = 0; left < width; left += PIECE) {
    int count = MIN(PIECE, width - left);
    gf_load_exactly(work->shape->format, work->job->in, row * width + left, count, samples);
    for (int i = 0; i < count; i++)
      sums[left + i] += samples[i];
  }
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfShape *shape = plan->spec;
  memset(job->work, 0, plan->work_bytes);
  for_each_row(shape->width, ((const GfSumRowsParameters *)job->parameters)->count, add_row,
               &(Work){shape, job});
  for (int x = 0; x < shape->width; x++) {
    double sum = 0;
    for (int worker = 0; worker < gf_parallel_workers(); worker++)
      sum += ((const double *)job->work)[worker * pitch(shape) + x];
    ((double *)job->out)[x] = sum;
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "summed rows";
  plan->work_bytes = gf_parallel_workers() * pitch(plan->spec) * sizeof(double);
  return TRUE;
}

const GfOperation cpu_sum_rows = {make_plan, run, NULL};
