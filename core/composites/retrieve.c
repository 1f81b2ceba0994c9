/* Propagations of whole padded frames, each in its back end's best way, between plain passes.
 * Every frame takes the same steps, so the host waits for nothing. */
#include "core/composites/retrieve.h"

#include "core/operations/fft.h"

enum { FIRST_BEAM_STEPS = 6, ROUNDS_TO_A_BEAM_STEP = 5 };

/* Complex padded frames, of which only the plain rounds have the last two. The contrast transfer
 * function has the first three before the rounds do. Rounds write the two of drafts in turn. */
enum { WAVES, OTHER_DRAFTS, DRAFTS, TRIALS, FURTHER_RETURNS };
enum { CONTRASTS = WAVES, SPECTRA = OTHER_DRAFTS, SUMS_OF_SPECTRA = DRAFTS, PHASES = CONTRASTS };

typedef struct {
  GfRetrieving retrieving;
  GfChild propagations[GF_MOST_DISTANCES];
} Plain;

static GfSpan field(const GfJob *job, int which) {
  return gf_work(job, ((const GfRetrieving *)job->plan->state)->fields[which]);
}

static int results_of(const GfJob *job) {
  return job->frames / ((const GfRetrieveSpec *)job->plan->spec)->distances;
}

GfGrid gf_beam_grid(const GfShape *shape, int frames) {
  return (GfGrid){MIN(shape->width, GF_MOST_BEAM_POINTS), MIN(shape->height, GF_MOST_BEAM_POINTS),
                  frames, 0};
}

GfGrid gf_ctf_filter_grid(const GfPropagateSpec *wave) {
  return (GfGrid){gf_folded_length(wave->padded_width), gf_folded_length(wave->padded_height), 1,
                  0};
}

/* For all of the job's frames. */
static GfHolograms holograms_of(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieveParameters *parameters = job->parameters;
  const GfRetrieving *state = job->plan->state;
  return (GfHolograms){.in_span = job->in,
                       .intensities_span = gf_work(job, state->intensities),
                       .moduli_span = gf_work(job, state->moduli),
                       .holograms_span = gf_work(job, state->holograms),
                       .report_span = job->extra[GF_RETRIEVE_REPORT],
                       .grid = gf_grid_of(&spec->wave.shape, job->frames),
                       .spec = *spec,
                       .limit = parameters->limit,
                       .normalize = parameters->normalize,
                       .step = 1};
}

/* For those at one distance, with the waves that have reached it. */
static GfHolograms holograms_at(const GfJob *job, int distance) {
  GfHolograms k = holograms_of(job);
  k.waves_span = field(job, WAVES);
  k.grid.frames = results_of(job);
  k.first = distance;
  k.step = k.spec.distances;
  return k;
}

static void improve_beams(const GfJob *job, GfHolograms k) {
  k.grid = gf_beam_grid(&k.spec.wave.shape, k.grid.frames);
  GF_LAUNCH_WITH(job, fit_beam, k);
}

static void take_moduli(const GfJob *job, GfHolograms k) {
  k.grid = gf_padded_grid(&k.spec.wave, k.grid.frames);
  GF_LAUNCH_WITH(job, take_moduli, k);
}

void gf_improve_beam(const GfJob *job, int distance) {
  improve_beams(job, holograms_at(job, distance));
  take_moduli(job, holograms_at(job, distance));
}

int gf_first_beam_steps(GfNormalize normalize) {
  return normalize == GF_NORMALIZE_NONE || normalize == GF_NORMALIZE_LEVEL ? 0 : FIRST_BEAM_STEPS;
}

static void survey_holograms(const GfJob *job) {
  GfHolograms k = holograms_of(job);
  GF_LAUNCH_WITH(job, survey_hologram, k);
  for (int step = 0; step < gf_first_beam_steps(k.normalize); step++)
    improve_beams(job, k);
}

static GfCtf ctf_with_its_tables(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieving *state = job->plan->state;
  GfCtf k = {.holograms_span = gf_work(job, state->holograms),
             .filters_span = gf_work(job, state->filters),
             .spec = *spec};
  if (job->tables_are_stale)
    GF_LAUNCH(job, tabulate_ctf, .filters_span = k.filters_span,
              .grid = gf_ctf_filter_grid(&spec->wave), .spec = *spec,
              .geometry = ((const GfRetrieveParameters *)job->parameters)->geometry);
  return k;
}

/* Leaves them in PHASES. */
static void invert_contrast_transfer(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieving *state = job->plan->state;
  int results = results_of(job);
  GfCtf k = ctf_with_its_tables(job);
  k.intensities_span = gf_work(job, state->intensities);
  k.contrasts_span = field(job, CONTRASTS);
  k.spectra_span = field(job, SPECTRA);
  k.sums_span = field(job, SUMS_OF_SPECTRA);
  for (; k.distance < spec->distances; k.distance++) {
    k.grid = gf_padded_grid(&spec->wave, results);
    GF_LAUNCH_WITH(job, pad_contrast, k);
    GF_RUN_CHILD(job, &state->forward, .in = k.contrasts_span, .out = k.spectra_span,
                 .frames = results);
    k.grid.width = gf_folded_length(k.grid.width);
    GF_LAUNCH_WITH(job, filter_contrast, k);
  }
  GF_RUN_CHILD(job, &state->inverse, .in = k.sums_span, .out = field(job, PHASES),
               .frames = results);
}

/* One material needs none, and would be drawn towards the empty beam where it fills the view. */
static double prior_of(GfObject object, double regularization) {
  return object == GF_OBJECT_ONE_MATERIAL ? 0 : sqrt(10 * regularization);
}

static GfRound round_of(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieveGeometry *geometry = &((const GfRetrieveParameters *)job->parameters)->geometry;
  const GfRetrieving *state = job->plan->state;
  return (GfRound){.moduli_span = gf_work(job, state->moduli),
                   .holograms_span = gf_work(job, state->holograms),
                   .support_span = job->extra[GF_RETRIEVE_SUPPORT],
                   .phases_span =
                       gf_object_is_a_phase(spec->object) ? field(job, PHASES) : (GfSpan){0},
                   .drafts_span = field(job, DRAFTS),
                   .waves_span = field(job, WAVES),
                   .out_span = job->out,
                   .grid = gf_padded_grid(&spec->wave, results_of(job)),
                   .spec = *spec,
                   .drafts_are_paired = state->pairs_drafts,
                   .absorption = gf_absorption_of(&geometry->optics),
                   .prior = prior_of(spec->object, geometry->regularization)};
}

static void report_misfit(const GfJob *job) {
  const GfRetrieving *state = job->plan->state;
  for (GfRound round = round_of(job); round.distance < round.spec.distances; round.distance++) {
    state->rounds->make_waves(job, &round);
    GfHolograms k = holograms_at(job, round.distance);
    k.first += job->frames - round.spec.distances;
    k.grid.frames = 1;
    GF_LAUNCH_WITH(job, measure_misfit, k);
  }
}

/* So that the last round leaves them in DRAFTS. */
static GfSpan drafts_before(const GfJob *job, int rounds_left) {
  return field(job, rounds_left % 2 == 0 ? DRAFTS : OTHER_DRAFTS);
}

static void iterate(GfJob *job, gboolean is_warm) {
  const GfRetrieveParameters *parameters = job->parameters;
  const GfRounds *rounds = ((const GfRetrieving *)job->plan->state)->rounds;
  GfRound k = round_of(job);
  take_moduli(job, holograms_of(job));
  if (is_warm)
    k.last_drafts_span = k.drafts_span;
  else if (gf_object_is_a_phase(k.spec.object))
    invert_contrast_transfer(job);
  k.drafts_span = drafts_before(job, parameters->iterations);
  GF_LAUNCH_WITH(job, start_retrieval, k);
  rounds->begin(job, &k);
  for (int round = 0; round < parameters->iterations && !*job->error; round++) {
    k.last_drafts_span = k.drafts_span;
    k.drafts_span = drafts_before(job, parameters->iterations - round - 1);
    /* Nesterov's momentum. */
    k.momentum = round + 1 < parameters->iterations ? round / (round + 3.0) : 0;
    gboolean knows_more = round % ROUNDS_TO_A_BEAM_STEP == 0 && (round > 0 || is_warm);
    rounds->run_round(job, &k, round, knows_more && parameters->normalize != GF_NORMALIZE_NONE);
    job->tables_are_stale = FALSE;
  }
}

static void output_objects(const GfJob *job) {
  GfRound k = round_of(job);
  k.grid = gf_grid_of(&k.spec.wave.shape, results_of(job));
  GF_LAUNCH_WITH(job, output_object, k);
}

GfJob gf_retrieving_part(const GfJob *job, int first, int most) {
  const GfRetrieveSpec *spec = job->plan->spec;
  GfJob part = gf_job_part(job, first * spec->distances, most * spec->distances,
                           gf_shape_frame_bytes(&spec->wave.shape), 0);
  part.out = gf_span_at(job->out, first * gf_propagate_output_bytes(&spec->wave));
  part.tables_are_stale &= first == 0;
  return part;
}

void gf_retrieving_run(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  int most = ((const GfRetrieving *)job->plan->state)->chunk;
  gboolean has_last = ((const GfRetrieveParameters *)job->parameters)->follows_last;
  for (int first = 0; first < results_of(job); first += most) {
    GfJob part = gf_retrieving_part(job, first, most);
    survey_holograms(&part);
    if (spec->method == GF_RETRIEVAL_CTF) {
      invert_contrast_transfer(&part);
      output_objects(&part);
      continue;
    }
    iterate(&part, spec->starts_warm && (has_last || first > 0) && !part.tables_are_stale);
    output_objects(&part);
    if (first + most >= results_of(job))
      report_misfit(&part);
  }
}

static void propagate(const GfJob *job, int distance, GfSpan from, GfSpan to) {
  const GfRetrieveGeometry *geometry = &((const GfRetrieveParameters *)job->parameters)->geometry;
  GfOptics optics = geometry->optics;
  optics.distance = geometry->distances[distance];
  GF_RUN_CHILD(job, &((const Plain *)job->plan->state)->propagations[distance], .in = from,
               .out = to, .frames = results_of(job), .parameters = &optics);
}

static void make_first_trials(const GfJob *job, const GfRound *given) {
  GfRound k = *given;
  k.trials_span = field(job, TRIALS);
  GF_LAUNCH_WITH(job, make_first_trials, k);
}

static void make_waves(const GfJob *job, const GfRound *k) {
  propagate(job, k->distance, field(job, TRIALS), k->waves_span);
}

static void run_round(const GfJob *job, const GfRound *given, int round, gboolean improves_beams) {
  GfRound k = *given;
  k.trials_span = field(job, TRIALS);
  k.further_returns_span = field(job, FURTHER_RETURNS);
  for (; k.distance < k.spec.distances; k.distance++) {
    make_waves(job, &k);
    if (improves_beams)
      gf_improve_beam(job, k.distance);
    GF_LAUNCH_WITH(job, impose_moduli, k);
    propagate(job, k.distance, k.waves_span,
              k.distance == 0 ? k.drafts_span : k.further_returns_span);
    if (k.distance > 0)
      GF_LAUNCH_WITH(job, add_returns, k);
  }
  if (gf_object_is_a_phase(k.spec.object))
    GF_LAUNCH_WITH(job, constrain_phase, k);
  else
    GF_LAUNCH_WITH(job, constrain_field, k);
  if (k.support_span.block)
    GF_LAUNCH_WITH(job, impose_support, k);
}

static const GfRounds plain_rounds = {make_first_trials, run_round, make_waves};

static GfShape padded_shape(const GfRetrieveSpec *spec, int batch) {
  GfPrecision precision = spec->wave.shape.precision;
  return (GfShape){gf_complex_format(precision),
                   spec->wave.padded_width,
                   spec->wave.padded_height,
                   batch,
                   precision,
                   GF_GAPS_NONE};
}

static gboolean plan_contrast_transfer(GfPlan *plan, GfRetrieving *state, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  GfGrid table = gf_ctf_filter_grid(&spec->wave);
  GfShape padded = padded_shape(spec, state->chunk);
  padded.format = gf_real_format(padded.precision);
  state->filters = gf_reserve_work(plan, gf_format_size(padded.format) * table.width *
                                             table.height * spec->distances);
  GfFftSpec forward = gf_fft_spec(&padded, GF_LAYOUT_HALF), inverse = gf_fft_inverse_of(&forward);
  if (!gf_plan_child(plan, &state->forward, &gf_op_fft, &forward, error) ||
      !gf_plan_child(plan, &state->inverse, &gf_op_fft, &inverse, error))
    return FALSE;
  plan->path = state->inverse.plan->path;
  return TRUE;
}

static int count_fields(const GfRetrieveSpec *spec, const GfRetrieving *state) {
  if (state->rounds == &plain_rounds)
    return (spec->distances > 1 ? FURTHER_RETURNS : TRIALS) + 1;
  return DRAFTS + 1;
}

static void lay_out_work(GfPlan *plan, GfRetrieving *state) {
  const GfRetrieveSpec *spec = plan->spec;
  const GfShape *shape = &spec->wave.shape, padded = padded_shape(spec, state->chunk);
  gboolean iterates = spec->method == GF_RETRIEVAL_ITERATIVE;
  int holograms = state->chunk * spec->distances;
  gsize real_bytes = gf_format_size(gf_real_format(shape->precision));
  GfGrid points = gf_beam_grid(shape, holograms);
  gf_reserve_sums(plan, gf_shape_pixels(&padded), holograms, GF_SURVEY_TERMS);
  gf_reserve_sums(plan, (gsize)points.width * points.height, holograms, GF_SURFACE_SUMS);
  state->holograms = gf_reserve_work(plan, holograms * sizeof(GfHologram));
  state->intensities = gf_reserve_work(plan, holograms * gf_shape_pixels(shape) * real_bytes);
  if (iterates)
    state->moduli = gf_reserve_work(plan, holograms * gf_shape_pixels(&padded) * real_bytes);
  gsize samples =
      iterates ? gf_shape_pixels(&padded) : (gsize)gf_folded_length(padded.width) * padded.height;
  /* Each has a sample to spare after it, and so the drafts have one on either side. */
  for (int i = 0; i < count_fields(spec, state); i++)
    state->fields[i] = gf_reserve_work(plan, (state->chunk * samples + 2) * 2 * real_bytes);
}

gboolean gf_retrieving_plan(GfPlan *plan, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  GfRetrieving *state = plan->state;
  GfShape padded =
      padded_shape(spec, spec->starts_warm ? 1 : spec->wave.shape.batch / spec->distances);
  state->chunk = gf_chunk_frames(&padded, GF_MOST_RETRIEVAL_FIELDS * gf_shape_frame_bytes(&padded),
                                 gf_chunk_bytes(plan));
  lay_out_work(plan, state);
  return !gf_object_is_a_phase(spec->object) || plan_contrast_transfer(plan, state, error);
}

static gboolean plan_propagations(GfPlan *plan, Plain *plain, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  GfShape padded = padded_shape(spec, plain->retrieving.chunk);
  GfPropagateSpec periodic = {padded,          padded.width,      padded.height,
                              GF_PADDING_NONE, spec->wave.method, GF_INPUT_FIELD,
                              GF_PART_ALL};
  for (int i = 0; i < spec->distances; i++) {
    if (!gf_plan_child(plan, &plain->propagations[i], &gf_op_propagate, &periodic, error))
      return FALSE;
    plan->path = plain->propagations[i].plan->path;
  }
  return TRUE;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  if (((const GfShape *)plan->spec)->gaps == GF_GAPS_AFTER_FLAT_FIELD)
    return gf_decline(error, "its loads take no flat field");
  gboolean iterates = ((const GfRetrieveSpec *)plan->spec)->method == GF_RETRIEVAL_ITERATIVE;
  Plain *plain = plan->state = g_new0(Plain, 1);
  plain->retrieving.rounds = iterates ? &plain_rounds : NULL;
  return gf_retrieving_plan(plan, error) && (!iterates || plan_propagations(plan, plain, error));
}

const GfOperation gf_op_retrieve = {.name = "retrieve",
                                    .spec_size = sizeof(GfRetrieveSpec),
                                    .tabulated_size = sizeof(GfRetrieveGeometry),
                                    .extras = {[GF_RETRIEVE_REPORT] = {"report", GF_WRITE, FALSE},
                                               [GF_RETRIEVE_SUPPORT] = {"support", GF_READ, FALSE}},
                                    .plan = make_plan,
                                    .run = gf_retrieving_run};
