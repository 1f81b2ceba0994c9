/* Propagation by kernels that keep a line's transform, its product with H and its inverse on the
 * chip. They are compiled by NVRTC for the plan's very sizes and formats. */
#include "core/composites/propagate.h"
#include "core/host/colormap.h"
#include "core/operations/drawing.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/fresnel-tables.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/schedule.h"
#include "cuda/toolkit/runtime.h"

/* Nothing but these passes does it: a task that cannot run it leaves the picture to gpurender. */
static const GfOperation drawing = {
    .name = "propagate and draw",
    .spec_size = sizeof(GfDrawingSpec),
    .tabulated_size = sizeof(GfOptics),
    .extras = {[GF_GIVEN_TRANSFER] = {"transfer function", GF_READ, TRUE}}};

typedef struct {
  const GfPropagateSpec *spec;
  FusedSchedule schedule;
  LineKernel kernels[FUSED_MOST_PASSES];
  int chunk;
  unsigned *colormaps; /* on the device, for a picture in colour */
  /* Offsets into the work area. Fresnel has a table for each pass, and other methods one. */
  gsize between, sums, transfer[FUSED_MOST_PASSES], scratch[FUSED_MOST_PASSES];
} Fused;

static gboolean is_separable(const Fused *fused) {
  return fused->spec->method == GF_METHOD_FRESNEL;
}

static int padded_side(const Fused *fused, const FusedPass *pass) {
  return pass->columns ? fused->spec->padded_height : fused->spec->padded_width;
}

static void tabulate(const Fused *fused, const GfJob *job) {
  const GfOptics *optics = job->parameters;
  char *work = gf_span_address(job->work);
  if (!is_separable(fused)) {
    gf_tabulate_transfer(job, TRUE, gf_work(job, fused->transfer[1]));
    return;
  }
  FresnelAxis axes[2];
  for (int i = 0; i < 2; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    axes[i] =
        (FresnelAxis){.samples = padded_side(fused, pass),
                      .length = line_length(pass->layout),
                      .pixel_size = pass->columns ? optics->pixel_size_y : optics->pixel_size_x,
                      .format = gf_complex_format(fused->spec->shape.precision),
                      .table = work + fused->transfer[i],
                      .scratch = (GfComplex128 *)(work + fused->scratch[i])};
  }
  tabulate_fresnel(optics, axes, job->stream, job->error);
}

static void run_chunk(const Fused *fused, const GfJob *job, gboolean follows_tables) {
  const GfPropagateSpec *spec = fused->spec;
  const GfOptics *optics = job->parameters;
  FusedArguments arguments = {.in = gf_span_address(job->in),
                              .between = gf_work_address(job, fused->between),
                              .out = gf_span_address(job->out),
                              .sums = gf_work_address(job, fused->sums),
                              .delta_beta = either_real(spec->shape.precision, optics->delta_beta),
                              .gaps = gf_gap_watch(job)};
  if (fused->schedule.channels > 0) {
    const GfLastStep *step = &((const GfDrawingParameters *)job->parameters)->step;
    arguments.colormap = fused->colormaps + (gsize)step->colormap * GF_COLORMAP_LEVELS;
    arguments.low = step->low;
    arguments.slope = step->slope;
  }
  gf_sum_fields(job, gf_work(job, fused->sums));
  for (int i = 0; i < fused->schedule.count; i++) {
    arguments.twiddles = fused->kernels[i].twiddles;
    arguments.transfer = gf_work_address(job, fused->transfer[i]);
    int lines = fused->schedule.passes[i].columns ? between_width(*spec) : spec->shape.height;
    (follows_tables && i == 0 ? line_kernel_launch : line_kernel_launch_early)(
        job, &fused->kernels[i], lines, job->frames, &arguments);
    if (i == 0)
      gf_job_input_is_read(job);
  }
}

static void run(const GfJob *job) {
  const Fused *fused = job->plan->state;
  const GfPropagateSpec *spec = fused->spec;
  if (gf_transfer_is_one(spec->method, ((const GfOptics *)job->parameters)->distance)) {
    gf_pass_fields_on(job);
    return;
  }
  if (job->tables_are_stale)
    tabulate(fused, job);
  gsize picture_bytes = fused->schedule.channels * gf_shape_pixels(&spec->shape);
  for (int first = 0; first < job->frames; first += fused->chunk) {
    GfJob part = gf_job_part(job, first, fused->chunk, gf_shape_frame_bytes(&spec->shape),
                             picture_bytes > 0 ? picture_bytes : gf_propagate_output_bytes(spec));
    run_chunk(fused, &part, job->tables_are_stale && first == 0);
  }
}

static void lay_out_work(Fused *fused, GfPlan *plan) {
  const GfPropagateSpec *spec = fused->spec;
  gsize sample_bytes = gf_format_size(gf_complex_format(spec->shape.precision));
  gsize frame_bytes = sample_bytes * between_samples(fused->schedule.between, between_width(*spec),
                                                     spec->shape.height);
  /* Any length runs at full speed here, so the chunks take up what would be left over. */
  int chunks = spec->shape.batch / gf_chunk_frames(&spec->shape, frame_bytes, gf_chunk_bytes(plan));
  fused->chunk = (int)gf_divide_up(spec->shape.batch, chunks);
  fused->between = gf_reserve_work(plan, fused->chunk * frame_bytes);
  fused->sums = gf_reserve_field_sums(plan, fused->chunk);
  if (!is_separable(fused)) {
    fused->transfer[1] = gf_reserve_work(plan, gf_transfer_table_bytes(spec));
    return;
  }
  for (int i = 0; i < fused->schedule.count; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    fused->transfer[i] = gf_reserve_work(plan, line_length(pass->layout) * sample_bytes);
    fused->scratch[i] = gf_reserve_work(plan, 2 * sizeof(GfComplex128) * padded_side(fused, pass));
  }
}

/* Otherwise the passes do not run. */
static gboolean has_distance(const void *optics) {
  return ((const GfOptics *)optics)->distance != 0;
}

static gboolean upload_colormaps(Fused *fused, GfPlan *plan, GError **error) {
  unsigned all[GF_COLORMAP_CYCLIC + 1][GF_COLORMAP_LEVELS];
  for (gsize i = 0; i < G_N_ELEMENTS(all); i++)
    gf_colormap_fill((GfColormap)i, all[i]);
  plan->table_bytes += sizeof all;
  fused->colormaps = cuda_upload_table(all, sizeof all, error);
  return fused->colormaps != NULL;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  if (spec->method == GF_METHOD_SINGLE_FFT)
    return gf_decline(error, "it has no method=single-fft");
  FusedSchedule schedule = fused_schedule(spec, line_kernel_shared_limit(), plan->cache_bytes);
  if (schedule.count == 0)
    return line_kernels_decline(spec->padded_width, spec->padded_height, error);
  if (plan->operation == &drawing)
    schedule.channels = ((const GfDrawingSpec *)plan->spec)->channels;

  Fused *fused = plan->state = g_new(Fused, 1);
  *fused = (Fused){.spec = plan->spec, .schedule = schedule};
  for (int i = 0; i < schedule.count; i++)
    fused->kernels[i] = (LineKernel){.source = fused_pass_source(plan->spec, &schedule, i),
                                     .layout = schedule.passes[i].layout};
  if (!line_kernels_build(fused->kernels, schedule.count, plan, error) ||
      (schedule.channels > 0 && !upload_colormaps(fused, plan, error)))
    return FALSE;
  lay_out_work(fused, plan);
  plan->path = is_separable(fused) ? "fused, two passes" : "fused, three passes";
  plan->overlaps = TRUE;
  plan->drawing = &drawing;
  if (fused_fills_gaps(plan->spec))
    plan->fills_gaps = fused->spec->method == GF_METHOD_GIVEN ? gf_always : has_distance;
  return TRUE;
}

static void clear(gpointer state) {
  Fused *fused = state;
  for (int i = 0; i < fused->schedule.count; i++)
    line_kernel_clear(&fused->kernels[i]);
  cuda_release(GF_MEMORY_DEVICE, fused->colormaps);
}

const GfCandidate cuda_fused_propagate = {&gf_op_propagate, "fused", GF_UNSTATED,
                                          make_plan,        run,     clear};
const GfCandidate cuda_fused_drawing = {&drawing, "fused", GF_SINGLE, make_plan, run, clear};
