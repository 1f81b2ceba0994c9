#include "core/kernels/integrate.h"

#include "core/job.h"

/* Of all the bins together, so that one huge bin among many costs little memory. */
#define MOST_FOLDS (1 << 20)

typedef struct {
  int folds_a_bin, frames_at_once;
  gsize slots, folds, means; /* in the work area */
} State;

static void sum_bins(const GfJob *job, GfIntegration k, GfFormat format) {
  k.grid = (GfGrid){k.folds_a_bin, k.spec.bins, job->frames, GF_FLOAT64};
  GF_LAUNCH_WITH(job, fold_strands, k);
  k.grid = (GfGrid){k.spec.bins, 1, job->frames, format};
  GF_LAUNCH_WITH(job, finish_bin, k);
}

static void integrate(const GfJob *job) {
  const GfIntegrateSpec *spec = job->plan->spec;
  const State *state = job->plan->state;
  GfIntegration k = {.in_span = job->in,
                     .strands_span = job->extra[GF_INTEGRATE_STRANDS],
                     .places_span = job->extra[GF_INTEGRATE_PLACES],
                     .first_slots_span = job->extra[GF_INTEGRATE_FIRST_SLOTS],
                     .weights_span = job->extra[GF_INTEGRATE_WEIGHTS],
                     .slots_span = gf_work(job, state->slots),
                     .folds_span = gf_work(job, state->folds),
                     .means_span = gf_work(job, state->means),
                     .out_span = job->out,
                     .grid = {spec->strands, 1, job->frames, spec->shape.format},
                     .spec = *spec,
                     .parameters = *(const GfIntegrateParameters *)job->parameters,
                     .folds_a_bin = state->folds_a_bin};
  GF_LAUNCH_WITH(job, sum_strand, k);
  if (k.parameters.statistic == GF_BIN_STD) {
    GfIntegration of_means = k;
    of_means.parameters.statistic = GF_BIN_MEAN;
    of_means.out_span = k.means_span;
    sum_bins(job, of_means, GF_FLOAT64);
    GF_LAUNCH_WITH(job, sum_strand_squares, k);
  }
  sum_bins(job, k, spec->output_format);
}

static void run(const GfJob *job) {
  const GfIntegrateSpec *spec = job->plan->spec;
  int at_once = ((const State *)job->plan->state)->frames_at_once;
  for (int first = 0; first < job->frames; first += at_once) {
    GfJob part = gf_job_part(job, first, at_once, gf_shape_frame_bytes(&spec->shape),
                             spec->bins * gf_format_size(spec->output_format));
    integrate(&part);
  }
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfIntegrateSpec *spec = plan->spec;
  State *state = plan->state = g_new(State, 1);
  /* The last two kernels then have loops of the same length. */
  state->folds_a_bin = MIN((int)ceil(sqrt(spec->most_strands)), MOST_FOLDS / spec->bins);
  gsize slots = spec->strands * sizeof(GfBinSums), means = spec->bins * sizeof(double);
  gsize folds = sizeof(GfBinSums) * spec->bins * state->folds_a_bin;
  int frames = gf_chunk_frames(&spec->shape, slots + folds + means, gf_chunk_bytes(plan));
  state->frames_at_once = frames;
  state->slots = gf_reserve_work(plan, frames * slots);
  state->folds = gf_reserve_work(plan, frames * folds);
  state->means = gf_reserve_work(plan, frames * means);
  plan->path = "sums by tile and bin";
  plan->overlaps = TRUE;
  return TRUE;
}

const GfOperation gf_op_integrate = {
    .name = "integrate",
    .spec_size = sizeof(GfIntegrateSpec),
    .extras = {[GF_INTEGRATE_STRANDS] = {"strands", GF_READ},
               [GF_INTEGRATE_PLACES] = {"places", GF_READ},
               [GF_INTEGRATE_FIRST_SLOTS] = {"first slots", GF_READ},
               [GF_INTEGRATE_FIRST_STRANDS] = {"first strands", GF_READ},
               [GF_INTEGRATE_WEIGHTS] = {"weights", GF_READ}},
    .is_cheap = TRUE,
    .plan = make_plan,
    .run = run};
