#include "cuda/fused/fused-planes.h"

#include "core/formulas/planes.h"
#include "core/operations/planes.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/schedule.h"

/* A group of planes either stays in the L2 cache between its passes, or is so large that reading
 * the spectrum for it hardly counts: as large as still lets runs overlap. */
#define CACHED_GROUP_BYTES ((gsize)16 << 20)
#define WORK_BYTES (GF_LARGEST_OVERLAPPED_WORK - ((gsize)16 << 20))
/* Where a frame has fewer blocks of columns, they share its planes out. */
#define ENOUGH_BLOCKS 500
#define ENOUGH_BLOCKS_CACHED 120

enum { ROWS_FORWARD, COLUMNS_FORWARD, COLUMNS_BACK, ROWS_BACK, PASSES };

struct FusedPlanes {
  const GfPropagateSpec *spec;
  LineKernel kernels[PASSES];
  int enough_blocks;
  gsize between, spectrum; /* offsets into the work area */
};

static gboolean launch(const FusedPlanes *fused, const GfJob *job, int pass, int lines, int planes,
                       FusedArguments arguments, gboolean follows_tables, GError **error) {
  arguments.between = (GfComplex64 *)((char *)job->work + fused->between);
  arguments.spectrum = (GfComplex64 *)((char *)job->work + fused->spectrum);
  arguments.twiddles = fused->kernels[pass].twiddles;
  return (follows_tables ? line_kernel_launch : line_kernel_launch_early)(
      &fused->kernels[pass], lines, planes, &arguments, job->stream, error);
}

gboolean fused_planes_forward(const FusedPlanes *fused, const GfJob *job, const void *frame,
                              const void *sum, GError **error) {
  FusedArguments arguments = {.in = frame, .sums = sum};
  return launch(fused, job, ROWS_FORWARD, fused->spec->shape.height, 1, arguments, FALSE, error) &&
         launch(fused, job, COLUMNS_FORWARD, spectrum_width(*fused->spec), 1, arguments, FALSE,
                error);
}

gboolean fused_planes_back(const FusedPlanes *fused, const GfJob *job, const void *tables,
                           gboolean follows_tables, int count, GfRegion wanted, void *out,
                           GError **error) {
  const GfPlanesParameters *parameters = job->parameters;
  int top = wanted.y - wanted.y % fused->kernels[ROWS_BACK].layout.lines;
  FusedArguments arguments = {.out = out,
                              .transfer = tables,
                              .delta_beta = (float)parameters->optics.delta_beta,
                              .first_row = top,
                              .planes = count};
  int columns = spectrum_width(*fused->spec);
  gsize blocks = gf_divide_up(columns, fused->kernels[COLUMNS_BACK].layout.lines);
  int shares = MIN(count, (int)gf_divide_up(fused->enough_blocks, blocks));
  return launch(fused, job, COLUMNS_BACK, columns, shares, arguments, follows_tables, error) &&
         launch(fused, job, ROWS_BACK, wanted.y + wanted.height - top, count, arguments, FALSE,
                error);
}

gboolean fused_planes_plan(GfPlanBody *plan, int *group, FusedPlanes **result, GError **error) {
  const GfPropagateSpec *spec = &((const GfPlanesSpec *)plan->spec)->wave;
  FusedSchedule schedule = fused_planes_schedule(plan->spec, line_kernel_shared_limit());
  if (schedule.count == 0)
    return TRUE;

  FusedPlanes *fused = *result = g_new0(FusedPlanes, 1);
  fused->spec = spec;
  fused->enough_blocks = schedule.between.is_cached ? ENOUGH_BLOCKS_CACHED : ENOUGH_BLOCKS;
  for (int i = 0; i < PASSES; i++)
    fused->kernels[i] = (LineKernel){.source = fused_pass_source(spec, &schedule, i),
                                     .layout = schedule.passes[i].layout};
  gsize plane_bytes = sizeof(GfComplex64) *
                      between_samples(schedule.between, spectrum_width(*spec), spec->shape.height);
  gsize columns = gf_round_up(spectrum_width(*spec), schedule.passes[COLUMNS_BACK].layout.lines);
  gsize spectrum_bytes = sizeof(GfComplex64) * columns * spec->padded_height;
  gsize table_bytes = sizeof(GfComplex64) *
                      gf_plane_table_length(spec->method, spec->padded_width, spec->padded_height);
  gsize fitting = schedule.between.is_cached ? CACHED_GROUP_BYTES / plane_bytes
                                             : (WORK_BYTES - MIN(spectrum_bytes, WORK_BYTES)) /
                                                   (plane_bytes + table_bytes);
  *group = (int)CLAMP(fitting, 1, (gsize)*group);
  fused->between = gf_reserve_work(plan, *group * plane_bytes);
  fused->spectrum = gf_reserve_work(plan, spectrum_bytes);
  plan->path = "fused, two passes a plane";
  return line_kernels_build(fused->kernels, PASSES, plan, error);
}

void fused_planes_free(FusedPlanes *fused) {
  for (int i = 0; fused && i < PASSES; i++)
    line_kernel_clear(&fused->kernels[i]);
  g_free(fused);
}
