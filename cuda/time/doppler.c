/* gf_op_doppler. Propagation is linear, so it can wait until the band has been cut out; and it is
 * unitary here, so the camera's own frames have the Gram matrix of their fields.
 *
 * For real frames, the bins f and −f hold a + ib and a − ib. Once propagated, their power adds up
 * to that of the two real frames a + b and a − b, which are what is propagated. */
#include "core/operations/fill.h"
#include "core/plan-cache.h"
#include "cuda/time/candidates.h"
#include "cuda/time/kernels.h"

typedef struct {
  float weights[GF_MOST_DOPPLER_FRAMES];
  GfChild fill, propagation;
  gsize svd, notes, filled, matrix, bins; /* in the work area */
} State;

static gboolean is_focused(const GfDopplerSpec *spec) {
  return spec->steps & GF_DOPPLER_FOCUSES;
}

static Band find_clutter(const GfJob *job, const Movie *movie) {
  const GfDopplerSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  SvdWork *work = gf_work_address(job, state->svd);
  Band band = {.vectors = work->vectors,
               .removed = spec->removed,
               .bins = ((const GfDopplerParameters *)job->parameters)->band};
  memcpy(band.weights, state->weights, sizeof band.weights);
  if (spec->removed > 0) {
    launch_gram(movie, work, job->stream);
    launch_strongest_vectors(movie, spec->removed, work, job->stream);
  }
  return band;
}

static void map_frames(const GfJob *job) {
  const GfDopplerSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  Movie movie = movie_of(job, ((const GfDopplerParameters *)job->parameters)->max_valid);
  Band band = find_clutter(job, &movie);
  Mending mending = {spec->steps & GF_DOPPLER_FILLS ? gf_span_address(job->gap_counts) : NULL,
                     gf_work_address(job, state->notes), spec->shape.width,
                     (spec->steps & GF_DOPPLER_FILTERS) != 0};
  launch_band(&movie, &band, &mending, gf_span_address(job->out), job->stream);
}

static void map_fields(const GfJob *job) {
  const GfDopplerParameters *parameters = job->parameters;
  const State *state = job->plan->state;
  Movie movie = movie_of(job, INFINITY);
  if (state->fill.plan) {
    GF_RUN_CHILD(job, &state->fill, .in = job->in, .out = gf_work(job, state->filled),
                 .parameters = &(GfFillParameters){0}, .limit = gf_limit(parameters->max_valid),
                 .gap_counts = job->gap_counts);
    movie.samples = gf_work_address(job, state->filled);
    movie.format = GF_FLOAT32;
  }
  Band band = find_clutter(job, &movie);
  launch_hartley_frames(&movie, &band, gf_work_address(job, state->matrix),
                        gf_work_address(job, state->bins), job->stream);

  /* Each frame's power takes its place: a propagation reads all of a frame before it writes. */
  int count = count_all_bins(&band.bins),
      most = ((const GfShape *)state->propagation.plan->spec)->batch;
  int at_once = (int)gf_divide_up(count, gf_divide_up(count, most));
  for (int first = 0; first < count; first += at_once) {
    GfSpan frames = gf_work(job, state->bins + first * movie.pixels * sizeof(float));
    GF_RUN_CHILD(job, &state->propagation, .in = frames, .out = frames,
                 .frames = MIN(at_once, count - first), .parameters = &parameters->optics);
  }
  launch_sum_of_bins(gf_work_address(job, state->bins), movie.pixels, &band.bins,
                     gf_span_address(job->out), job->stream);
}

static void run(const GfJob *job) {
  (is_focused(job->plan->spec) ? map_fields : map_frames)(job);
  if (!*job->error)
    cuda_check_launch("the kernels of the band", job->error);
}

static gboolean plan_focus(GfPlan *plan, State *state, GError **error) {
  const GfDopplerSpec *spec = plan->spec;
  const GfShape *shape = &spec->shape;
  gsize bytes = shape->batch * gf_shape_pixels(shape) * sizeof(float);
  /* The propagation is planned for what the cache holds, since the band may change at any time. */
  gsize cached = gf_chunk_bytes(plan) / (gf_shape_pixels(shape) * sizeof(GfComplex64));
  int at_once = (int)CLAMP(cached, 1, (gsize)shape->batch);
  GfPropagateSpec wave = {.shape = {GF_FLOAT32, shape->width, shape->height, at_once, GF_SINGLE},
                          .padded_width = shape->width,
                          .padded_height = shape->height,
                          .method = GF_METHOD_FRESNEL,
                          .output = GF_PART_INTENSITY};
  /* Of small frames, the one block that finds the vectors takes a third of the time. */
  plan->gains_from_third_lane = spec->removed > 0 && bytes <= plan->cache_bytes;
  state->matrix = gf_reserve_work(plan, sizeof(float) * shape->batch * shape->batch);
  state->bins = gf_reserve_work(plan, bytes);
  if (!gf_plan_child(plan, &state->propagation, &gf_op_propagate, &wave, error))
    return FALSE;
  if (!(spec->steps & GF_DOPPLER_FILLS))
    return TRUE;
  state->filled = gf_reserve_work(plan, bytes);
  return gf_plan_child(plan, &state->fill, &gf_op_fill, shape, error);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfDopplerSpec *spec = plan->spec;
  State *state = plan->state = g_new0(State, 1);
  int n = spec->shape.batch;
  gsize pixels = gf_shape_pixels(&spec->shape);
  for (int t = 0; t < n; t++)
    state->weights[t] =
        (float)(gf_window_weight(spec->window, t, n) * gf_norm_scale(spec->norm, FALSE, n));
  state->svd = gf_reserve_work(plan, svd_work_bytes(pixels));
  plan->overlaps = TRUE;
  plan->path = is_focused(spec) ? "short, focused last" : "short, one pass";
  if (is_focused(spec))
    return plan_focus(plan, state, error);
  state->notes = gf_reserve_work(plan, mending_scratch_bytes(pixels));
  return TRUE;
}

const GfCandidate cuda_short_doppler = {&gf_op_doppler, "short", GF_SINGLE, make_plan, run, NULL};
