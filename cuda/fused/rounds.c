/* The rounds of phase retrieval, by the kernels of round-passes.cuh. */
#include "core/composites/retrieve.h"
#include "core/lanes.h"
#include "cuda/fused/fresnel-tables.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/retrieval-source.h"
#include "cuda/fused/round-shape.h"

enum { ROWS, COLUMNS, AXES };

static const int axis_of[ROUND_KERNELS] = {[SEND_FIRST_TRIALS] = ROWS,
                                           [MAKE_WAVES] = COLUMNS,
                                           [CONSTRAIN] = ROWS,
                                           [IMPOSE_MODULI] = COLUMNS};

typedef struct {
  GfRetrieving retrieving;
  LineLayout layouts[AXES];
  LineKernel kernels[ROUND_KERNELS];
  gboolean shares_kernel;
  int multiprocessors;
  float kept_share;
  /* In the work area. */
  gsize between, moduli, transfers[AXES], trip_transfers[AXES], scratch[AXES];
} FusedRounds;

static int padded_side(const GfPropagateSpec *spec, int axis) {
  return axis == ROWS ? spec->padded_width : spec->padded_height;
}

static void tabulate(const GfJob *job, gboolean for_trips) {
  const FusedRounds *fused = job->plan->state;
  const gsize *tables = for_trips ? fused->trip_transfers : fused->transfers;
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieveGeometry *geometry = &((const GfRetrieveParameters *)job->parameters)->geometry;
  GfOptics optics = geometry->optics;
  for (int j = 0; j < spec->distances && !*job->error; j++) {
    FresnelAxis axes[AXES];
    for (int axis = 0; axis < AXES; axis++) {
      int length = line_length(fused->layouts[axis]);
      gsize offset = sizeof(GfComplex64) * j * length;
      axes[axis] =
          (FresnelAxis){.samples = padded_side(&spec->wave, axis),
                        .length = length,
                        .pixel_size = axis == ROWS ? optics.pixel_size_x : optics.pixel_size_y,
                        .format = GF_COMPLEX64,
                        .table = gf_work_address(job, tables[axis] + offset),
                        .scratch = gf_work_address(job, fused->scratch[axis]),
                        .is_paired = for_trips && fused->layouts[axis].inner % 2 == 0,
                        .goes_back = for_trips && axis == ROWS};
    }
    optics.distance = geometry->distances[j];
    tabulate_fresnel(&optics, axes, job->stream, job->error);
  }
}

static const LineKernel *kernel_of(const GfJob *job, RoundKernel pass) {
  const FusedRounds *fused = job->plan->state;
  return &fused->kernels[pass == IMPOSE_MODULI && fused->shares_kernel ? CONSTRAIN : pass];
}

static int blocks_at_once(const FusedRounds *fused, int axis) {
  return fused->multiprocessors * fused->layouts[axis].blocks;
}

/* As it starts, a block asks for the lines of one that starts a little later. With a longer lead,
 * they are gone from the cache again. */
static int blocks_ahead(const FusedRounds *fused, int axis) {
  return (int)gf_divide_up(blocks_at_once(fused, axis), 8);
}

static RoundArguments arguments_of(const GfJob *job, RoundKernel pass, const GfRound *k) {
  const FusedRounds *fused = job->plan->state;
  int axis = axis_of[pass];
  return (RoundArguments){.between = gf_work_address(job, fused->between),
                          .twiddles = kernel_of(job, pass)->twiddles,
                          .transfers = gf_work_address(job, fused->transfers[axis]),
                          .trip_transfers = gf_work_address(job, fused->trip_transfers[axis]),
                          .is_along_rows = axis == ROWS,
                          .blocks_ahead = blocks_ahead(fused, axis),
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

static void begin(const GfJob *job, const GfRound *k) {
  if (job->tables_are_stale) {
    tabulate(job, FALSE);
    tabulate(job, TRUE);
  }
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
  gboolean is_last = round + 1 == ((const GfRetrieveParameters *)job->parameters)->iterations;
  float kept_share = is_last ? 0 : ((const FusedRounds *)job->plan->state)->kept_share;
  const LineKernel *impose = kernel_of(job, IMPOSE_MODULI);
  RoundArguments arguments = arguments_of(job, IMPOSE_MODULI, k);
  arguments.kept_share = kept_share;
  if (round == 0 || improves_beams)
    arguments.new_moduli = gf_span_address(k->moduli_span);
  line_kernel_launch_early(job, impose, measured_columns(k->spec.wave, impose->layout.lines),
                           job->frames, &arguments);
  arguments = arguments_of(job, CONSTRAIN, k);
  arguments.kept_share = kept_share;
  line_kernel_launch_early(job, kernel_of(job, CONSTRAIN), k->grid.height, k->grid.frames,
                           &arguments);
}

static const GfRounds rounds = {begin, run_round, make_waves};

/* By default, CUDA lets kernels keep three sixteenths of the L2 cache, and some lines lie in it
 * twice. Keeping only a little of the frames costs more than it spares. */
static float share_to_keep(const GfPlan *plan, gsize bytes_a_lane) {
  const double share_of_cache = 0.125, least_share = 0.15;
  double share =
      share_of_cache * (double)plan->cache_bytes / (double)(bytes_a_lane * gf_wanted_lanes(plan));
  return share < least_share ? 0 : (float)MIN(share, 1);
}

static void lay_out_work(FusedRounds *fused, Between tiles, GfPlan *plan) {
  const GfRetrieveSpec *spec = plan->spec;
  const GfPropagateSpec *wave = &spec->wave;
  gsize holograms = (gsize)fused->retrieving.chunk * spec->distances;
  gsize samples = between_samples(tiles, wave->padded_width, wave->padded_height);
  LineLayout columns = fused->layouts[COLUMNS];
  gsize moduli = (gsize)measured_columns(*wave, columns.lines) *
                 moduli_of_a_column(columns, wave->padded_height);
  gsize between_bytes = holograms * samples * sizeof(GfComplex64);
  fused->kept_share = share_to_keep(plan, between_bytes);
  fused->between = gf_reserve_work(plan, between_bytes);
  fused->moduli = gf_reserve_work(plan, holograms * moduli * sizeof(float));
  for (int axis = 0; axis < AXES; axis++) {
    gsize bytes = sizeof(GfComplex64) * spec->distances * line_length(fused->layouts[axis]);
    fused->transfers[axis] = gf_reserve_work(plan, bytes);
    fused->trip_transfers[axis] = gf_reserve_work(plan, bytes);
    fused->scratch[axis] =
        gf_reserve_work(plan, 2 * sizeof(GfComplex128) * padded_side(wave, axis));
  }
}

static void describe_kernels(const GfRetrieveSpec *spec, const RoundSchedule *schedule,
                             LineKernel kernels[ROUND_KERNELS]) {
  for (RoundKernel i = 0; i < ROUND_KERNELS; i++)
    kernels[i] = (LineKernel){.source = round_pass_source(spec, schedule, i),
                              .layout = schedule->layouts[i]};
  kernels[IMPOSE_MODULI].takes_twists = TRUE;
  kernels[CONSTRAIN].takes_twists = spec->distances == 1;
  if (schedule->stages_drafts)
    kernels[CONSTRAIN].shared_bytes = staged_shared_bytes(schedule->layouts[CONSTRAIN]);
}

/* Whether one pass has too few blocks to fill the GPU. */
static gboolean leaves_room(const FusedRounds *fused, const GfRetrieveSpec *spec) {
  int blocks =
      fused->retrieving.chunk * line_blocks(fused->layouts[ROWS], spec->wave.padded_height);
  return 8 * blocks <= 7 * blocks_at_once(fused, ROWS);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  RoundSchedule schedule;
  if (spec->method != GF_RETRIEVAL_ITERATIVE || spec->wave.method != GF_METHOD_FRESNEL)
    return gf_decline(error, "its two passes are for rounds with propagator=fresnel");
  if (!round_schedule(spec, line_kernel_shared_limit(), &schedule))
    return line_kernels_decline(spec->wave.padded_width, spec->wave.padded_height, error);

  FusedRounds *fused = plan->state = g_new(FusedRounds, 1);
  *fused = (FusedRounds){.retrieving = {.rounds = &rounds, .pairs_drafts = schedule.stages_drafts},
                         .layouts = {schedule.layouts[CONSTRAIN], schedule.layouts[IMPOSE_MODULI]},
                         .shares_kernel = schedule.shares_kernel,
                         .multiprocessors = cuda_attribute(cudaDevAttrMultiProcessorCount)};
  describe_kernels(spec, &schedule, fused->kernels);
  if (!gf_retrieving_plan(plan, error))
    return FALSE;
  plan->path = "fused, two passes a round";
  plan->overlaps = !spec->starts_warm;
  plan->gains_from_third_lane = leaves_room(fused, spec);
  lay_out_work(fused, schedule.tiles, plan);
  return line_kernels_build(fused->kernels, schedule.shares_kernel ? IMPOSE_MODULI : ROUND_KERNELS,
                            plan, error);
}

static void clear(gpointer state) {
  for (int i = 0; i < ROUND_KERNELS; i++)
    line_kernel_clear(&((FusedRounds *)state)->kernels[i]);
}

const GfCandidate cuda_fused_rounds = {&gf_op_retrieve, "fused",           GF_SINGLE,
                                       make_plan,       gf_retrieving_run, clear};
