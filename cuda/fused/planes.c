/* A stack of planes by the kernels of plane-passes.cuh. */
#include "core/composites/planes.h"

#include "cuda/fused/arguments.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/relay-schedule.h"
#include "cuda/fused/schedule.h"
#include "cuda/toolkit/runtime.h"

/* A group of planes is as large as still lets runs overlap. Then reading the spectrum for it hardly
 * counts. */
#define WORK_BYTES (GF_LARGEST_OVERLAPPED_WORK - ((gsize)16 << 20))
/* Where a frame has fewer blocks of columns, they share its planes out. */
#define ENOUGH_BLOCKS 500

enum { ROWS_FORWARD, COLUMNS_FORWARD, COLUMNS_BACK, ROWS_BACK, PASSES };
enum { RELAY = COLUMNS_BACK }; /* in place of the last two */

typedef struct {
  GfStacking stacking;
  const GfPropagateSpec *spec;
  LineKernel kernels[PASSES];
  KeptSpectrum kept;
  gboolean relays;
  RelaySchedule relay;
  gsize between, spectrum, slot_counts; /* offsets into the work area */
} FusedPlanes;

static void launch(const GfJob *job, int pass, int lines, int planes, FusedArguments arguments,
                   gboolean follows_tables) {
  const FusedPlanes *fused = job->plan->state;
  arguments.between = gf_work_address(job, fused->between);
  arguments.spectrum = gf_work_address(job, fused->spectrum);
  arguments.twiddles = fused->kernels[pass].twiddles;
  (follows_tables ? line_kernel_launch : line_kernel_launch_early)(job, &fused->kernels[pass],
                                                                   lines, planes, &arguments);
}

static void keep_spectrum(const GfJob *job, GfSpan sum) {
  const FusedPlanes *fused = job->plan->state;
  FusedArguments arguments = {
      .in = gf_span_address(job->in), .sums = gf_span_address(sum), .gaps = gf_gap_watch(job)};
  launch(job, ROWS_FORWARD, fused->spec->shape.height, 1, arguments, FALSE);
  launch(job, COLUMNS_FORWARD, fused->kept.width, 1, arguments, FALSE);
}

static void make_planes_in_relay(const GfJob *job, const GfPlaneGroup *group) {
  const FusedPlanes *fused = job->plan->state;
  const LineKernel *kernel = &fused->kernels[RELAY];
  RelayShape shape = fused->relay.shape;
  int parts = group->count * shape.parts;
  RelayArguments arguments = {.spectrum = gf_work_address(job, fused->spectrum),
                              .tables = gf_span_address(group->tables),
                              .twiddles = kernel->twiddles,
                              .slots = gf_work_address(job, fused->between),
                              .counts = gf_work_address(job, fused->slot_counts),
                              .out = gf_span_address(group->out),
                              .parts = parts,
                              .lag = fused->relay.lag};
  int blocks = relay_column_blocks(*fused->spec, shape) + relay_row_blocks(*fused->spec, shape);
  (group->tables_are_new ? line_kernel_launch : line_kernel_launch_early)(
      job, kernel, parts * blocks * kernel->layout.lines, 1, &arguments);
}

static void make_planes(const GfJob *job, const GfPlaneGroup *group) {
  const FusedPlanes *fused = job->plan->state;
  const GfOptics *optics = job->parameters;
  GfRegion wanted = group->wanted;
  int top = wanted.y - wanted.y % fused->kernels[ROWS_BACK].layout.lines;
  FusedArguments arguments = {.out = gf_span_address(group->out),
                              .transfer = gf_span_address(group->tables),
                              .delta_beta = either_real(GF_SINGLE, optics->delta_beta),
                              .first_row = top,
                              .planes = group->count};
  int columns = fused->kept.width;
  int blocks = line_blocks(fused->kernels[COLUMNS_BACK].layout, columns);
  int shares = MIN(group->count, (int)gf_divide_up(ENOUGH_BLOCKS, blocks));
  launch(job, COLUMNS_BACK, columns, shares, arguments, group->tables_are_new);
  launch(job, ROWS_BACK, wanted.y + wanted.height - top, group->count, arguments, FALSE);
}

static void lay_out_work(FusedPlanes *fused, const FusedSchedule *schedule, GfPlan *plan,
                         int *group) {
  const GfPropagateSpec *spec = fused->spec;
  RelayShape relay = fused->relay.shape;
  int lines = MAX(schedule->passes[COLUMNS_FORWARD].layout.lines, fused->kept.group);
  gsize spectrum_bytes =
      sizeof(GfComplex64) * gf_round_up(fused->kept.width, lines) * spec->padded_height;
  gsize frame_bytes = sizeof(GfComplex64) *
                      between_samples(schedule->between, fused->kept.width, spec->shape.height);
  gsize table_bytes = sizeof(GfComplex64) *
                      gf_plane_table_length(spec->method, spec->padded_width, spec->padded_height);
  gsize slots_bytes =
      fused->relays ? sizeof(GfComplex64) * relay.slots * relay_slot_samples(*spec, relay) : 0;
  gsize plane_bytes = fused->relays ? 0 : frame_bytes;

  gsize room = WORK_BYTES - MIN(spectrum_bytes + slots_bytes, WORK_BYTES);
  *group = (int)CLAMP(room / (plane_bytes + table_bytes), 1, (gsize)*group);
  /* The forward passes use it too. */
  fused->between = gf_reserve_work(plan, MAX(slots_bytes + *group * plane_bytes, frame_bytes));
  fused->spectrum = gf_reserve_work(plan, spectrum_bytes);
  fused->slot_counts = gf_reserve_work(plan, relay.slots * sizeof(SlotCounts));
}

/* A plane at distance 0 is copied from the frame, and passes nothing. */
static gboolean all_have_distance(const void *parameters) {
  const GfPlanesParameters *planes = parameters;
  for (int i = 0; i < planes->count; i++)
    if (planes->distances[i] == 0)
      return FALSE;
  return TRUE;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfPlanesSpec *stack = plan->spec;
  const GfPropagateSpec *spec = &stack->wave;
  /* A block holds its columns' spectra in registers, which leaves none for doubles. */
  if (spec->shape.precision != GF_SINGLE)
    return gf_decline(error, "it has only single precision");
  int shared_bytes = line_kernel_shared_limit(), group = MIN(stack->planes, GF_MOST_PLANES_AT_ONCE);
  FusedSchedule schedule = fused_planes_schedule(stack, shared_bytes);
  if (schedule.count == 0)
    return line_kernels_decline(spec->padded_width, spec->padded_height, error);

  FusedPlanes *fused = plan->state = g_new0(FusedPlanes, 1);
  fused->spec = spec;
  fused->relays = relay_schedule(stack, group, shared_bytes, plan->cache_bytes,
                                 cuda_attribute(cudaDevAttrMultiProcessorCount), &fused->relay);
  if (fused->relays) {
    RelayShape shape = fused->relay.shape;
    schedule.kept = relay_spectrum(*spec, shape);
    schedule.count = RELAY;
    fused->kernels[RELAY] = (LineKernel){.source = relay_source(spec, shape),
                                         .layout = shape.columns,
                                         .second_layout = shape.rows,
                                         .has_half_steps = shape.parts == 2,
                                         .shared_bytes = relay_shared_bytes(shape)};
  }
  fused->kept = schedule.kept;
  /* A frame's short forward passes slip in among the blocks of the relay before, unless that needs
   * all of the cache. */
  for (int i = 0; i < schedule.count; i++)
    fused->kernels[i] = (LineKernel){.source = fused_pass_source(spec, &schedule, i),
                                     .layout = schedule.passes[i].layout,
                                     .is_urgent = fused->relays && !fused->relay.shape.spills};
  lay_out_work(fused, &schedule, plan, &group);
  fused->stacking = (GfStacking){.keep_spectrum = keep_spectrum,
                                 .make_planes = fused->relays ? make_planes_in_relay : make_planes,
                                 .group = group,
                                 .wants_tables_by_columns = TRUE};
  gf_stacking_plan(plan);
  plan->fills_gaps = fused_fills_gaps(spec) ? all_have_distance : NULL;
  plan->path = fused->relays ? "fused, planes in relay" : "fused, two passes a plane";
  return line_kernels_build(fused->kernels, schedule.count + fused->relays, plan, error);
}

static void clear(gpointer state) {
  for (int i = 0; i < PASSES; i++)
    line_kernel_clear(&((FusedPlanes *)state)->kernels[i]);
}

const GfCandidate cuda_fused_planes = {&gf_op_planes, "fused",         GF_UNSTATED,
                                       make_plan,     gf_stacking_run, clear};
