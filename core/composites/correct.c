/* The first pass is a child, which back ends tune. Where there is a second, the frames go through
 * both in chunks that the cache holds. */
#include "core/kernels/correct.h"

#include "core/composites/tracking.h"
#include "core/operations/fit-background.h"
#include "core/plan-cache.h"

typedef struct {
  GfChild first_pass, fit;
  int chunk;
  gsize values, means, surfaces; /* in the work area */
} State;

static gsize value_bytes(const GfShape *shape) {
  return gf_shape_pixels(shape) * gf_format_size(gf_real_format(shape->precision));
}

static void correct_chunk(const GfJob *job, const GfCorrectParameters *parameters) {
  const GfCorrectSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  GfSecondPass k = {.in_span = gf_work(job, state->values),
                    .out_span = job->out,
                    .means_span = gf_work(job, state->means),
                    .surfaces_span = gf_work(job, state->surfaces),
                    .grid = gf_grid_of(&spec->shape, job->frames),
                    .spec = *spec,
                    .parameters = *parameters};
  GfJob first_pass = *job;
  first_pass.out = k.in_span;
  first_pass.parameters = parameters;
  gf_run_child(job, &state->first_pass, first_pass);
  if (gf_correct_uses_own_mean(spec))
    GF_LAUNCH_WITH(job, find_mean, k);
  if (gf_background_is_fitted(spec->background))
    GF_RUN_CHILD(job, &state->fit, .in = k.in_span, .out = k.surfaces_span);
  if (spec->masked == GF_MASKED_NEIGHBORS)
    GF_LAUNCH_WITH(job, finish_with_neighbors, k);
  else
    GF_LAUNCH_WITH(job, finish_correction, k);
}

static void run(const GfJob *job) {
  const GfCorrectSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  if (!gf_correct_takes_two_passes(spec)) {
    gf_run_child(job, &state->first_pass, *job);
    return;
  }
  GfCorrectParameters parameters = *(const GfCorrectParameters *)job->parameters;
  for (int first = 0; first < job->frames; first += state->chunk) {
    GfJob part = gf_job_part(job, first, state->chunk, gf_shape_frame_bytes(&spec->shape),
                             value_bytes(&spec->shape));
    correct_chunk(&part, &parameters);
    parameters.history_frames += part.frames;
  }
}

static gboolean plan_fit(GfPlan *plan, GError **error) {
  const GfCorrectSpec *spec = plan->spec;
  State *state = plan->state;
  GfFitBackgroundSpec fit = {
      spec->shape, spec->background == GF_BACKGROUND_PLANE ? GF_PLANE_TERMS : GF_QUADRATIC_TERMS};
  fit.shape.format = gf_real_format(spec->shape.precision);
  fit.shape.batch = state->chunk;
  return gf_plan_child(plan, &state->fit, &gf_op_fit_background, &fit, error);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfCorrectSpec *spec = plan->spec;
  State *state = plan->state = g_new0(State, 1);
  plan->path = gf_correct_takes_two_passes(spec) ? "two passes" : "one pass";
  if (gf_correct_takes_two_passes(spec)) {
    state->chunk = gf_chunk_frames(&spec->shape, value_bytes(&spec->shape), gf_chunk_bytes(plan));
    state->values = gf_reserve_work(plan, state->chunk * value_bytes(&spec->shape));
    state->means = gf_reserve_work(plan, state->chunk * sizeof(double));
    state->surfaces = gf_reserve_work(plan, state->chunk * sizeof(GfSurface));
    gf_reserve_sums(plan, gf_shape_pixels(&spec->shape), state->chunk, 2);
  }
  if (gf_background_is_fitted(spec->background) && !plan_fit(plan, error))
    return FALSE;
  return gf_plan_child(plan, &state->first_pass, &gf_op_calibrate, spec, error);
}

static void calibrate_part(const GfJob *job, GfSpan near) {
  const GfCorrectSpec *spec = job->plan->spec;
  GfFirstPass k = {.in_span = job->in,
                   .out_span = job->out,
                   .near_span = near,
                   .grid = gf_grid_of(&spec->shape, 1),
                   .spec = *spec,
                   .parameters = *(const GfCorrectParameters *)job->parameters,
                   .frames = job->frames};
  memcpy(&k.maps, job->extra, sizeof k.maps);
  GF_LAUNCH_WITH(job, calibrate_pixel, k);
}

static void calibrate(const GfJob *job) {
  gf_run_between_photons(job, calibrate_part);
}

const GfOperation gf_op_calibrate = {.name = "calibrate",
                                     .spec_size = sizeof(GfCorrectSpec),
                                     .plan = gf_plan_between_photons,
                                     .run = calibrate};

const GfOperation gf_op_correct = {.name = "correct",
                                   .spec_size = sizeof(GfCorrectSpec),
                                   .extras = GF_CORRECT_EXTRAS,
                                   .is_cheap = TRUE,
                                   .plan = make_plan,
                                   .run = run};
