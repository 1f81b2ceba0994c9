#include "cuda/time/candidates.h"

#include "core/job.h"
#include "core/kernels/fft.h"
#include "core/operations/svd.h"
#include "cuda/time/kernels.h"

/* Beyond so many eigenvectors, it is quicker to find them all. */
#define MOST_TO_FIND_ONE_BY_ONE 16

static gboolean check_format(const GfShape *shape, GError **error) {
  return movie_takes_format(shape->format) ||
         gf_decline(error, "it takes only uint16, float32 and complex64");
}

static gboolean plan_svd(GfPlan *plan, GError **error) {
  const GfShape *shape = plan->spec;
  if (shape->batch > SVD_SIDE)
    return gf_decline(error, "it takes at most %d frames", SVD_SIDE);
  if (!check_format(shape, error))
    return FALSE;
  gf_reserve_work(plan, svd_work_bytes(gf_shape_pixels(shape)));
  /* The eigenvectors take one block, and meanwhile the next buffer has the device. */
  plan->overlaps = TRUE;
  return TRUE;
}

static void run_svd(const GfJob *job) {
  const GfSvdSpec *spec = job->plan->spec;
  Movie movie = movie_of(job, ((const GfSvdParameters *)job->parameters)->max_valid);
  SvdWork *work = gf_span_address(job->work);
  Projection projection = {work->vectors, spec->removed, spec->output == GF_SVD_COMPONENTS,
                           gf_span_address(job->out), spec->shape.precision};
  if (projection.removed > 0 || projection.gives_components)
    launch_gram(&movie, work, job->stream);
  if (projection.gives_components || projection.removed > MOST_TO_FIND_ONE_BY_ONE)
    launch_eigenvectors(&movie, work, job->stream);
  else if (projection.removed > 0)
    launch_strongest_vectors(&movie, projection.removed, work, job->stream);
  launch_projection(&movie, &projection, job->stream);
  cuda_check_launch("the kernels of the SVD", job->error);
}

const GfCandidate cuda_short_svd = {&gf_op_svd, "short", GF_UNSTATED, plan_svd, run_svd, NULL};

/* Its work area is the table of weights. */
static gboolean plan_fft(GfPlan *plan, GError **error) {
  const GfFftSpec *spec = plan->spec;
  if (spec->axes != GF_AXES_TIME || spec->inverse || !spectra_take_length(spec->shape.batch))
    return gf_decline(error, "it goes only forward, along time alone, over 16, 32 or 64 frames");
  if (!check_format(&spec->shape, error))
    return FALSE;
  gf_reserve_work(plan, spec->shape.batch * sizeof(GfComplex64));
  plan->overlaps = TRUE;
  return TRUE;
}

static void run_fft(const GfJob *job) {
  const GfFftSpec *spec = job->plan->spec;
  if (job->tables_are_stale)
    GF_LAUNCH(job, tabulate_time_weights, .table_span = job->work,
              .grid = {spec->shape.batch, 1, 1, 0}, .spec = *spec);
  if (*job->error)
    return;
  Movie movie = movie_of(job, INFINITY);
  launch_spectra(&movie, gf_span_address(job->work), gf_span_address(job->out), job->stream);
  cuda_check_launch("the transform along time", job->error);
}

const GfCandidate cuda_short_fft = {&gf_op_time_fft, "short", GF_SINGLE, plan_fft, run_fft, NULL};
