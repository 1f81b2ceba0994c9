#include "cuda/time/candidates.h"

#include "core/job.h"
#include "core/kernels/fft.h"
#include "core/operations/svd.h"
#include "cuda/time/kernels.h"

static Movie movie_of(const GfJob *job, double max_valid) {
  const GfShape *shape = job->plan->spec;
  return (Movie){gf_span_address(job->in), shape->format, job->frames, gf_shape_pixels(shape),
                 gf_limit(max_valid).as_float};
}

static gboolean check_format(const GfShape *shape, GError **error) {
  return movie_takes_format(shape->format) ||
         gf_decline(error, "it takes only uint16, float32 and complex64");
}

typedef struct {
  gsize scratch, gram, vectors; /* in the work area */
} SvdState;

static gboolean plan_svd(GfPlan *plan, GError **error) {
  const GfShape *shape = plan->spec;
  if (shape->batch > SVD_SIDE)
    return gf_decline(error, "it takes at most %d frames", SVD_SIDE);
  if (!check_format(shape, error))
    return FALSE;
  SvdState *state = plan->state = g_new0(SvdState, 1);
  state->scratch = gf_reserve_work(plan, gram_scratch_bytes(gf_shape_pixels(shape)));
  state->gram = gf_reserve_work(plan, SVD_ENTRIES * sizeof(double));
  state->vectors = gf_reserve_work(plan, SVD_ENTRIES * sizeof(GfComplex128));
  /* The eigenvectors take one block and a long time, in which the next buffer has the device. */
  plan->overlaps = TRUE;
  return TRUE;
}

static void run_svd(const GfJob *job) {
  const GfSvdSpec *spec = job->plan->spec;
  const SvdState *state = job->plan->state;
  Movie movie = movie_of(job, ((const GfSvdParameters *)job->parameters)->max_valid);
  double *gram = gf_work_address(job, state->gram);
  GfComplex128 *vectors = gf_work_address(job, state->vectors);
  Projection projection = {vectors, spec->removed, spec->output == GF_SVD_COMPONENTS,
                           gf_span_address(job->out), spec->shape.precision};
  if (projection.removed > 0 || projection.gives_components) {
    launch_gram(&movie, gf_work_address(job, state->scratch), gram, job->stream);
    launch_eigenvectors(&movie, gram, vectors, job->stream);
  }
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
