#include "cuda/fused/fused.h"

#include "cuda/fused/arguments.h"
#include "cuda/fused/fresnel-tables.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/schedule.h"
#include "cuda/optics.h"

/* Small frames go so many bytes at a time: enough to fill the GPU, and within its L2 cache. */
#define CHUNK_BYTES ((gsize)16 << 20)

struct Fused {
  const GfPropagateSpec *spec;
  FusedSchedule schedule;
  LineKernel kernels[FUSED_MOST_PASSES];
  int chunk;
  /* Offsets into the work area. Fresnel has a table for each pass, and other methods one. */
  gsize between, sums, transfer[FUSED_MOST_PASSES], scratch[FUSED_MOST_PASSES];
};

static gboolean is_separable(const Fused *fused) {
  return fused->spec->method == GF_METHOD_FRESNEL;
}

static int padded_side(const Fused *fused, const FusedPass *pass) {
  return pass->columns ? fused->spec->padded_height : fused->spec->padded_width;
}

static gboolean tabulate(const Fused *fused, const GfJob *job, GError **error) {
  const GfOptics *optics = job->parameters;
  char *work = job->work;
  if (!is_separable(fused))
    return tabulate_transfer(fused->spec, optics, TRUE, (GfComplex *)(work + fused->transfer[1]),
                             job->stream, error);
  FresnelAxis axes[2];
  for (int i = 0; i < 2; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    axes[i] = (FresnelAxis){padded_side(fused, pass), line_length(pass->layout),
                            pass->columns ? optics->pixel_size_y : optics->pixel_size_x,
                            (GfComplex64 *)(work + fused->transfer[i]),
                            (GfComplex128 *)(work + fused->scratch[i])};
  }
  return tabulate_fresnel(optics, axes, job->stream, error);
}

static gboolean run_chunk(const Fused *fused, const GfJob *job, int first, int frames,
                          GError **error) {
  const GfPropagateSpec *spec = fused->spec;
  char *work = job->work;
  GfComplex128 *sums = (GfComplex128 *)(work + fused->sums);
  FusedArguments arguments = {.in = (const char *)job->in +
                                    first * gf_shape_frame_bytes(&spec->shape),
                              .between = (GfComplex64 *)(work + fused->between),
                              .out = (char *)job->out + first * gf_propagate_output_bytes(spec),
                              .sums = sums,
                              .delta_beta = (float)((const GfOptics *)job->parameters)->delta_beta,
                              .gaps = job->gaps};
  if (spec->padding == GF_PADDING_MEAN &&
      !sum_fields(spec, arguments.in, frames, sums, job->stream, error))
    return FALSE;
  for (int i = 0; i < fused->schedule.count; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    arguments.twiddles = fused->kernels[i].twiddles;
    arguments.transfer = (const GfComplex64 *)(work + fused->transfer[i]);
    int lines = pass->columns ? between_width(*spec) : spec->shape.height;
    gboolean follows_tables = job->parameters_changed && first == 0 && i == 0;
    if (!(follows_tables ? line_kernel_launch : line_kernel_launch_early)(
            &fused->kernels[i], lines, frames, &arguments, job->stream, error))
      return FALSE;
    if (i == 0 && first + frames == job->frames)
      gf_job_input_is_read(job);
  }
  return TRUE;
}

gboolean fused_run(const Fused *fused, const GfJob *job, GError **error) {
  if (job->parameters_changed && !tabulate(fused, job, error))
    return FALSE;
  for (int first = 0; first < job->frames; first += fused->chunk)
    if (!run_chunk(fused, job, first, MIN(fused->chunk, job->frames - first), error))
      return FALSE;
  return TRUE;
}

static void lay_out_work(Fused *fused, GfPlanBody *plan) {
  const GfPropagateSpec *spec = fused->spec;
  gsize frame_bytes =
      sizeof(GfComplex64) *
      between_samples(fused->schedule.between, between_width(*spec), spec->shape.height);
  /* Any length runs at full speed here, so the chunks take up what would be left over. */
  int chunks = spec->shape.batch / gf_chunk_frames(&spec->shape, frame_bytes, CHUNK_BYTES);
  fused->chunk = (int)gf_divide_up(spec->shape.batch, chunks);
  fused->between = gf_reserve_work(plan, fused->chunk * frame_bytes);
  fused->sums = gf_reserve_work(plan, fused->chunk * sizeof(GfComplex128));
  if (!is_separable(fused)) {
    fused->transfer[1] = gf_reserve_work(plan, gf_transfer_table_bytes(spec));
    return;
  }
  for (int i = 0; i < fused->schedule.count; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    fused->transfer[i] = gf_reserve_work(plan, line_length(pass->layout) * sizeof(GfComplex64));
    fused->scratch[i] = gf_reserve_work(plan, 2 * sizeof(GfComplex128) * padded_side(fused, pass));
  }
}

/* Otherwise the passes do not run. */
static gboolean has_distance(const void *optics) {
  return ((const GfOptics *)optics)->distance != 0;
}

gboolean fused_plan(GfPlanBody *plan, Fused **result, GError **error) {
  FusedSchedule schedule = fused_schedule(plan->spec, line_kernel_shared_limit());
  if (schedule.count == 0)
    return TRUE;

  Fused *fused = *result = g_new(Fused, 1);
  *fused = (Fused){.spec = plan->spec, .schedule = schedule};
  for (int i = 0; i < schedule.count; i++)
    fused->kernels[i] = (LineKernel){.source = fused_pass_source(plan->spec, &schedule, i),
                                     .layout = schedule.passes[i].layout};
  if (!line_kernels_build(fused->kernels, schedule.count, plan, error))
    return FALSE;
  lay_out_work(fused, plan);
  plan->path = is_separable(fused) ? "fused, two passes" : "fused, three passes";
  plan->overlaps = TRUE;
  if (fused_fills_gaps(plan->spec))
    plan->fills_gaps = fused->spec->method == GF_METHOD_GIVEN ? gf_always : has_distance;
  return TRUE;
}

void fused_free(Fused *fused) {
  for (int i = 0; fused && i < fused->schedule.count; i++)
    line_kernel_clear(&fused->kernels[i]);
  g_free(fused);
}
