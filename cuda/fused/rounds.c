/* The rounds of phase retrieval, by the kernels of round-passes.cuh. */
#include "core/composites/retrieve.h"
#include "cuda/fused/fresnel-tables.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/round-schedule.h"
#include "cuda/fused/round-shape.h"

enum { SEND_FIRST_TRIALS, CONSTRAIN, IMPOSE_MODULI, MAKE_WAVES, PASSES };
enum { ROWS, COLUMNS, AXES };

static const int axis_of[PASSES] = {ROWS, ROWS, COLUMNS, COLUMNS};

typedef struct {
  GfRetrieving retrieving;
  LineLayout layouts[AXES];
  LineKernel kernels[PASSES];
  int multiprocessors;
  gsize between, moduli, transfers[AXES], scratch[AXES]; /* in the work area */
} FusedRounds;

static int padded_side(const GfPropagateSpec *spec, int axis) {
  return axis == ROWS ? spec->padded_width : spec->padded_height;
}

static void tabulate(const GfJob *job) {
  const FusedRounds *fused = job->plan->state;
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieveGeometry *geometry = &((const GfRetrieveParameters *)job->parameters)->geometry;
  GfOptics optics = geometry->optics;
  for (int j = 0; j < spec->distances && !*job->error; j++) {
    FresnelAxis axes[AXES];
    for (int axis = 0; axis < AXES; axis++) {
      int length = line_length(fused->layouts[axis]);
      axes[axis] = (FresnelAxis){
          .samples = padded_side(&spec->wave, axis),
          .length = length,
          .pixel_size = axis == ROWS ? optics.pixel_size_x : optics.pixel_size_y,
          .format = GF_COMPLEX64,
          .table = (GfComplex64 *)gf_work_address(job, fused->transfers[axis]) + (gsize)j * length,
          .scratch = gf_work_address(job, fused->scratch[axis])};
    }
    optics.distance = geometry->distances[j];
    tabulate_fresnel(&optics, axes, job->stream, job->error);
  }
}

/* Halfway through its work, a block asks for the lines of one that is yet to start. Rows come in
 * one piece, and need less of a lead. */
static int blocks_ahead(const FusedRounds *fused, int pass) {
  int at_once = fused->multiprocessors * fused->kernels[pass].layout.blocks;
  return axis_of[pass] == ROWS ? at_once / 2 : at_once;
}

static RoundArguments arguments_of(const GfJob *job, int pass, const GfRound *k) {
  const FusedRounds *fused = job->plan->state;
  return (RoundArguments){.between = gf_work_address(job, fused->between),
                          .twiddles = fused->kernels[pass].twiddles,
                          .transfers = gf_work_address(job, fused->transfers[axis_of[pass]]),
                          .blocks_ahead = blocks_ahead(fused, pass),
                          .moduli = gf_work_address(job, fused->moduli),
                          .waves = gf_span_address(k->waves_span),
                          .distance = k->distance,
                          .holograms = gf_span_address(k->holograms_span),
                          .support = gf_span_address(k->support_span),
                          .last_drafts = gf_span_address(k->last_drafts_span),
                          .drafts = gf_span_address(k->drafts_span),
                          .absorption = (float)k->absorption,
                          .momentum = (float)k->momentum,
                          .prior = (float)k->prior};
}

static const LineKernel *kernel_of(const GfJob *job, int pass) {
  return &((const FusedRounds *)job->plan->state)->kernels[pass];
}

static void begin(const GfJob *job, const GfRound *k) {
  if (job->tables_are_stale)
    tabulate(job);
  RoundArguments arguments = arguments_of(job, SEND_FIRST_TRIALS, k);
  line_kernel_launch(job, kernel_of(job, SEND_FIRST_TRIALS), k->grid.height, k->grid.frames,
                     &arguments);
}

static void make_waves_at(const GfJob *job, const GfRound *k, GfGrid points) {
  RoundArguments arguments = arguments_of(job, MAKE_WAVES, k);
  arguments.points_across = points.width;
  arguments.points_down = points.height;
  line_kernel_launch_early(job, kernel_of(job, MAKE_WAVES), points.width, points.frames,
                           &arguments);
}

static void make_waves(const GfJob *job, const GfRound *k) {
  make_waves_at(job, k, gf_grid_of(&k->spec.wave.shape, k->grid.frames));
}

static void improve_beams(const GfJob *job, GfRound k) {
  for (; k.distance < k.spec.distances; k.distance++) {
    make_waves_at(job, &k, gf_beam_grid(&k.spec.wave.shape, k.grid.frames));
    gf_improve_beam(job, k.distance);
  }
}

static void run_round(const GfJob *job, const GfRound *k, int round, gboolean improves_beams) {
  if (improves_beams)
    improve_beams(job, *k);
  const LineKernel *impose = kernel_of(job, IMPOSE_MODULI);
  RoundArguments arguments = arguments_of(job, IMPOSE_MODULI, k);
  if (round == 0 || improves_beams)
    arguments.new_moduli = gf_span_address(k->moduli_span);
  line_kernel_launch_early(job, impose, measured_columns(k->spec.wave, impose->layout.lines),
                           job->frames, &arguments);
  arguments = arguments_of(job, CONSTRAIN, k);
  line_kernel_launch_early(job, kernel_of(job, CONSTRAIN), k->grid.height, k->grid.frames,
                           &arguments);
}

static const GfRounds rounds = {begin, run_round, make_waves};

static void lay_out_work(FusedRounds *fused, Between tiles, GfPlan *plan) {
  const GfRetrieveSpec *spec = plan->spec;
  const GfPropagateSpec *wave = &spec->wave;
  gsize holograms = (gsize)fused->retrieving.chunk * spec->distances;
  gsize samples = between_samples(tiles, wave->padded_width, wave->padded_height);
  LineLayout columns = fused->layouts[COLUMNS];
  gsize moduli = (gsize)measured_columns(*wave, columns.lines) *
                 moduli_of_a_column(columns, wave->padded_height);
  fused->between = gf_reserve_work(plan, holograms * samples * sizeof(GfComplex64));
  fused->moduli = gf_reserve_work(plan, holograms * moduli * sizeof(float));
  for (int axis = 0; axis < AXES; axis++) {
    fused->transfers[axis] = gf_reserve_work(plan, sizeof(GfComplex64) * spec->distances *
                                                       line_length(fused->layouts[axis]));
    fused->scratch[axis] =
        gf_reserve_work(plan, 2 * sizeof(GfComplex128) * padded_side(wave, axis));
  }
}

static void describe_kernels(const GfRetrieveSpec *spec, const RoundSchedule *schedule,
                             LineKernel kernels[PASSES]) {
  const char *steps[PASSES] = {"send_first_trials",
                               schedule->stages_drafts ? "constrain_staged" : "constrain",
                               "impose_moduli", "make_waves"};
  kernels[SEND_FIRST_TRIALS].layout = schedule->seldom_rows;
  kernels[CONSTRAIN] = (LineKernel){.layout = schedule->rows,
                                    .takes_twists = spec->distances == 1,
                                    .shared_bytes = schedule->row_shared_bytes};
  kernels[IMPOSE_MODULI] = (LineKernel){.layout = schedule->columns, .takes_twists = TRUE};
  kernels[MAKE_WAVES].layout = schedule->seldom_columns;
  for (int i = 0; i < PASSES; i++)
    kernels[i].source = round_pass_source(spec, schedule->tiles, axis_of[i] == COLUMNS, steps[i]);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  RoundSchedule schedule;
  if (spec->method != GF_RETRIEVAL_ITERATIVE || spec->wave.method != GF_METHOD_FRESNEL)
    return gf_decline(error, "its two passes are for rounds with propagator=fresnel");
  if (!round_schedule(spec, line_kernel_shared_limit(), &schedule))
    return line_kernels_decline(spec->wave.padded_width, spec->wave.padded_height, error);

  FusedRounds *fused = plan->state = g_new(FusedRounds, 1);
  *fused = (FusedRounds){.retrieving.rounds = &rounds,
                         .layouts = {schedule.rows, schedule.columns},
                         .multiprocessors = cuda_attribute(cudaDevAttrMultiProcessorCount)};
  describe_kernels(spec, &schedule, fused->kernels);
  if (!gf_retrieving_plan(plan, error))
    return FALSE;
  lay_out_work(fused, schedule.tiles, plan);
  plan->path = "fused, two passes a round";
  plan->overlaps = !spec->starts_warm;
  return line_kernels_build(fused->kernels, PASSES, plan, error);
}

static void clear(gpointer state) {
  for (int i = 0; i < PASSES; i++)
    line_kernel_clear(&((FusedRounds *)state)->kernels[i]);
}

const GfCandidate cuda_fused_rounds = {&gf_op_retrieve, "fused",           GF_SINGLE,
                                       make_plan,       gf_retrieving_run, clear};
