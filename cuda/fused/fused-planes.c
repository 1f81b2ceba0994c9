#include "cuda/fused/fused-planes.h"

#include "core/formulas/planes.h"
#include "core/operations/planes.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/relay-schedule.h"
#include "cuda/fused/schedule.h"
#include "cuda/runtime.h"

/* A group of planes is as large as still lets runs overlap. Then reading the spectrum for it hardly
 * counts. */
#define WORK_BYTES (GF_LARGEST_OVERLAPPED_WORK - ((gsize)16 << 20))
/* Where a frame has fewer blocks of columns, they share its planes out. */
#define ENOUGH_BLOCKS 500

enum { ROWS_FORWARD, COLUMNS_FORWARD, COLUMNS_BACK, ROWS_BACK, PASSES };
enum { RELAY = COLUMNS_BACK }; /* in place of the last two */

struct FusedPlanes {
  const GfPropagateSpec *spec;
  LineKernel kernels[PASSES];
  KeptSpectrum kept;
  gboolean relays;
  RelaySchedule relay;
  gsize between, spectrum, slot_counts; /* offsets into the work area */
};

static void *in_work(const GfJob *job, gsize offset) {
  return (char *)job->work + offset;
}

static gboolean launch(const FusedPlanes *fused, const GfJob *job, int pass, int lines, int planes,
                       FusedArguments arguments, gboolean follows_tables, GError **error) {
  arguments.between = in_work(job, fused->between);
  arguments.spectrum = in_work(job, fused->spectrum);
  arguments.twiddles = fused->kernels[pass].twiddles;
  return (follows_tables ? line_kernel_launch : line_kernel_launch_early)(
      &fused->kernels[pass], lines, planes, &arguments, job->stream, error);
}

gboolean fused_planes_forward(const FusedPlanes *fused, const GfJob *job, const void *frame,
                              const void *sum, GError **error) {
  FusedArguments arguments = {.in = frame, .sums = sum, .gaps = job->gaps};
  return launch(fused, job, ROWS_FORWARD, fused->spec->shape.height, 1, arguments, FALSE, error) &&
         launch(fused, job, COLUMNS_FORWARD, fused->kept.width, 1, arguments, FALSE, error);
}

static gboolean launch_relay(const FusedPlanes *fused, const GfJob *job, const void *tables,
                             gboolean follows_tables, int count, void *out, GError **error) {
  const LineKernel *kernel = &fused->kernels[RELAY];
  RelayShape shape = fused->relay.shape;
  int parts = count * shape.parts;
  RelayArguments arguments = {.spectrum = in_work(job, fused->spectrum),
                              .tables = tables,
                              .twiddles = kernel->twiddles,
                              .slots = in_work(job, fused->between),
                              .counts = in_work(job, fused->slot_counts),
                              .out = out,
                              .parts = parts,
                              .lag = fused->relay.lag};
  int blocks = relay_column_blocks(*fused->spec, shape) + relay_row_blocks(*fused->spec, shape);
  return (follows_tables ? line_kernel_launch : line_kernel_launch_early)(
      kernel, parts * blocks * kernel->layout.lines, 1, &arguments, job->stream, error);
}

gboolean fused_planes_back(const FusedPlanes *fused, const GfJob *job, const void *tables,
                           gboolean follows_tables, int count, GfRegion wanted, void *out,
                           GError **error) {
  if (fused->relays)
    return launch_relay(fused, job, tables, follows_tables, count, out, error);
  const GfPlanesParameters *parameters = job->parameters;
  int top = wanted.y - wanted.y % fused->kernels[ROWS_BACK].layout.lines;
  FusedArguments arguments = {.out = out,
                              .transfer = tables,
                              .delta_beta = (float)parameters->optics.delta_beta,
                              .first_row = top,
                              .planes = count};
  int columns = fused->kept.width;
  int blocks = line_blocks(fused->kernels[COLUMNS_BACK].layout, columns);
  int shares = MIN(count, (int)gf_divide_up(ENOUGH_BLOCKS, blocks));
  return launch(fused, job, COLUMNS_BACK, columns, shares, arguments, follows_tables, error) &&
         launch(fused, job, ROWS_BACK, wanted.y + wanted.height - top, count, arguments, FALSE,
                error);
}

static void lay_out_work(FusedPlanes *fused, const FusedSchedule *schedule, GfPlanBody *plan,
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

gboolean fused_planes_plan(GfPlanBody *plan, int *group, FusedPlanes **result, GError **error) {
  int shared_bytes = line_kernel_shared_limit();
  FusedSchedule schedule = fused_planes_schedule(plan->spec, shared_bytes);
  if (schedule.count == 0)
    return TRUE;

  FusedPlanes *fused = *result = g_new0(FusedPlanes, 1);
  const GfPropagateSpec *spec = fused->spec = &((const GfPlanesSpec *)plan->spec)->wave;
  fused->relays = relay_schedule(plan->spec, *group, shared_bytes,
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
  lay_out_work(fused, &schedule, plan, group);
  plan->fills_gaps = fused_fills_gaps(spec) ? all_have_distance : NULL;
  plan->path = fused->relays ? "fused, planes in relay" : "fused, two passes a plane";
  return line_kernels_build(fused->kernels, schedule.count + fused->relays, plan, error);
}

void fused_planes_free(FusedPlanes *fused) {
  for (int i = 0; fused && i < PASSES; i++)
    line_kernel_clear(&fused->kernels[i]);
  g_free(fused);
}
