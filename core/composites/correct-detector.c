/* The common mode comes between gf_op_correct's steps. So one child takes the pedestal and the gain
 * off, and another, on those values, does the rest. Frames go through all in chunks that the cache
 * holds. */
#include "core/operations/correct-detector.h"

#include "core/formulas/modules.h"
#include "core/job.h"
#include "core/kernels/spread.h"
#include "core/operations/common-mode.h"
#include "core/plan-cache.h"

typedef struct {
  GfChild calibrate, common_mode, finish;
  int chunk;
  gsize values, finished, places; /* in the work area */
} State;

static gsize value_bytes(const GfShape *shape) {
  return gf_shape_pixels(shape) * gf_format_size(gf_real_format(shape->precision));
}

static GfShape output_shape(const GfCorrectDetectorSpec *spec) {
  GfShape shape = spec->correct.shape;
  if (spec->spreads) {
    shape.width = gf_count_places(gf_modules_across(shape.width));
    shape.height = gf_count_places(gf_modules_down(shape.height));
  }
  return shape;
}

static void calibrate(const GfJob *job, GfSpan values) {
  const State *state = job->plan->state;
  GfCorrectParameters parameters = *(const GfCorrectParameters *)job->parameters;
  parameters.threshold = -INFINITY;
  GfJob calibration = *job;
  calibration.out = values;
  calibration.parameters = &parameters;
  gf_run_child(job, &state->calibrate, calibration);
}

static void finish(const GfJob *job, GfSpan values, GfSpan finished) {
  const State *state = job->plan->state;
  const GfCorrectParameters *given = job->parameters;
  GfCorrectParameters parameters = {.first_gain_max = INFINITY,
                                    .max_valid = INFINITY,
                                    .threshold = given->threshold,
                                    .history_frames = given->history_frames};
  GF_RUN_CHILD(job, &state->finish, .in = values, .out = finished, .parameters = &parameters,
               .extra = {[GF_CORRECT_HISTORY] = job->extra[GF_CORRECT_HISTORY]});
}

static void list_places(GfModuleAxis axis, GfSpreadPlace *places) {
  for (int pixel = 0; pixel < axis.pixels; pixel++) {
    int first = gf_first_place_of_pixel(axis, pixel), count = gf_places_of_pixel(axis, pixel);
    for (int i = 0; i < count; i++)
      places[first + i] = (GfSpreadPlace){pixel, 1.0F / (float)count};
  }
}

static void tabulate_places(const GfJob *job) {
  const GfShape *in = job->plan->spec;
  const State *state = job->plan->state;
  GfShape out = output_shape(job->plan->spec);
  g_autofree GfSpreadPlace *places = g_new0(GfSpreadPlace, out.width + out.height);
  list_places(gf_modules_across(in->width), places);
  list_places(gf_modules_down(in->height), places + out.width);
  gf_job_upload(job, gf_work(job, state->places), places,
                (out.width + out.height) * sizeof *places);
}

static void spread(const GfJob *job, GfSpan values) {
  const GfCorrectSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  GfShape out = output_shape(job->plan->spec);
  GF_LAUNCH(job, spread_pixels, .in_span = values, .out_span = job->out,
            .places_span = gf_work(job, state->places), .grid = gf_grid_of(&out, job->frames),
            .in_width = spec->shape.width, .in_height = spec->shape.height,
            .has_zeros_between_modules = spec->masked == GF_MASKED_ZERO);
}

static void correct_chunk(const GfJob *job) {
  const GfCorrectDetectorSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  const GfCorrectDetectorParameters *parameters = job->parameters;
  gboolean finishes = spec->correct.background != GF_BACKGROUND_NONE ||
                      spec->correct.masked != GF_MASKED_NAN ||
                      parameters->correct.threshold > -INFINITY;
  GfSpan finished = spec->spreads ? gf_work(job, state->finished) : job->out;
  GfSpan values = finishes ? gf_work(job, state->values) : finished;
  calibrate(job, values);
  if (spec->group_width > 0)
    GF_RUN_CHILD(job, &state->common_mode, .out = values,
                 .parameters = &parameters->common_mode_limit);
  if (finishes)
    finish(job, values, finished);
  if (spec->spreads)
    spread(job, finished);
}

static void run(const GfJob *job) {
  const GfCorrectDetectorSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  GfCorrectDetectorParameters parameters = *(const GfCorrectDetectorParameters *)job->parameters;
  GfShape out = output_shape(spec);
  if (spec->spreads && job->tables_are_stale)
    tabulate_places(job);
  for (int first = 0; first < job->frames; first += state->chunk) {
    GfJob part = gf_job_part(job, first, state->chunk, gf_shape_frame_bytes(&spec->correct.shape),
                             value_bytes(&out));
    part.parameters = &parameters;
    correct_chunk(&part);
    parameters.correct.history_frames += part.frames;
  }
}

static gboolean plan_children(GfPlan *plan, GError **error) {
  const GfCorrectDetectorSpec *spec = plan->spec;
  State *state = plan->state;
  GfCorrectSpec calibration = {.shape = spec->correct.shape,
                               .masked = GF_MASKED_NAN,
                               .skips_neighbors = spec->correct.skips_neighbors};
  calibration.shape.batch = state->chunk;
  GfCorrectSpec rest = spec->correct;
  rest.skips_neighbors = FALSE;
  rest.shape.batch = state->chunk;
  rest.shape.format = gf_real_format(rest.shape.precision);
  GfCommonModeSpec common_mode = {rest.shape, spec->group_width, spec->group_height};
  if (spec->group_width > 0 &&
      !gf_plan_child(plan, &state->common_mode, &gf_op_common_mode, &common_mode, error))
    return FALSE;
  return gf_plan_child(plan, &state->calibrate, &gf_op_calibrate, &calibration, error) &&
         gf_plan_child(plan, &state->finish, &gf_op_correct, &rest, error);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfCorrectDetectorSpec *spec = plan->spec;
  const GfShape *shape = &spec->correct.shape;
  State *state = plan->state = g_new0(State, 1);
  plan->path = "a pass for each step";
  state->chunk = gf_chunk_frames(shape, value_bytes(shape), gf_chunk_bytes(plan));
  state->values = gf_reserve_work(plan, state->chunk * value_bytes(shape));
  if (spec->spreads) {
    GfShape out = output_shape(spec);
    state->finished = gf_reserve_work(plan, state->chunk * value_bytes(shape));
    state->places = gf_reserve_work(plan, (out.width + out.height) * sizeof(GfSpreadPlace));
  }
  return plan_children(plan, error);
}

const GfOperation gf_op_correct_detector = {.name = "correct detector",
                                            .spec_size = sizeof(GfCorrectDetectorSpec),
                                            .extras = GF_CORRECT_EXTRAS,
                                            .is_cheap = TRUE,
                                            .plan = make_plan,
                                            .run = run};
