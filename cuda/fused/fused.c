#include "cuda/fused/fused.h"

#include "core/parallel.h"
#include "cuda/driver.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/compile.h"
#include "cuda/fused/fresnel-tables.h"
#include "cuda/optics.h"

/* Small frames go so many bytes at a time: enough to fill the GPU, and within its L2 cache. */
#define CHUNK_BYTES ((gsize)16 << 20)

typedef struct {
  char *code; /* between compiling and loading */
  GError *error;
  CUmodule module;
  CUfunction function;
  GfComplex64 *twiddles;
} Kernel;

struct Fused {
  const GfPropagateSpec *spec;
  int architecture;
  FusedSchedule schedule;
  Kernel kernels[FUSED_MOST_PASSES];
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
                              .sums = sums};
  if (spec->padding == GF_PADDING_MEAN &&
      !sum_fields(spec, arguments.in, frames, sums, job->stream, error))
    return FALSE;
  for (int i = 0; i < fused->schedule.count; i++) {
    const FusedPass *pass = &fused->schedule.passes[i];
    arguments.twiddles = fused->kernels[i].twiddles;
    arguments.transfer = (const GfComplex64 *)(work + fused->transfer[i]);
    gsize blocks =
        gf_divide_up(pass->columns ? between_width(*spec) : spec->shape.height, pass->layout.lines);
    if (!driver_check(driver.cuLaunchKernel(fused->kernels[i].function, blocks, frames, 1,
                                            pass->layout.threads, 1, 1,
                                            line_shared_bytes(pass->layout), job->stream,
                                            (void *[]){&arguments}, NULL),
                      "run a fused kernel", error))
      return FALSE;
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

static GfComplex64 *append_twiddles(GfComplex64 *entry, int radix, int count) {
  for (int k = 0; k < radix; k++)
    for (int j = 0; j < count; j++) {
      double angle = -2 * G_PI * j * k / (radix * count);
      *entry++ = (GfComplex64){(float)cos(angle), (float)sin(angle)};
    }
  return entry;
}

static gboolean load_kernel(Kernel *kernel, LineLayout layout, GfPlanBody *plan, GError **error) {
  if (kernel->error) {
    g_propagate_error(error, g_steal_pointer(&kernel->error));
    return FALSE;
  }
  gsize bytes = line_twiddle_count(layout) * sizeof(GfComplex64);
  g_autofree GfComplex64 *twiddles = g_malloc(bytes);
  append_twiddles(append_twiddles(twiddles, layout.outer, layout.middle * layout.inner),
                  layout.middle, layout.inner);
  kernel->twiddles = cuda_upload_table(twiddles, bytes, error);
  plan->table_bytes += bytes;

  g_autofree char *code = g_steal_pointer(&kernel->code);
  const char *action = "load a fused kernel";
  return kernel->twiddles &&
         driver_check(driver.cuModuleLoadData(&kernel->module, code), action, error) &&
         driver_check(
             driver.cuModuleGetFunction(&kernel->function, kernel->module, FUSED_KERNEL_NAME),
             action, error) &&
         driver_check(driver.cuFuncSetAttribute(kernel->function,
                                                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                line_shared_bytes(layout)),
                      action, error);
}

static void compile_kernel(gpointer data, gsize index, int worker) {
  Fused *fused = data;
  Kernel *kernel = &fused->kernels[index];
  kernel->code = fused_compile(fused->spec, &fused->schedule.passes[index], fused->architecture,
                               &kernel->error);
}

static void lay_out_work(Fused *fused, GfPlanBody *plan) {
  const GfPropagateSpec *spec = fused->spec;
  gsize frame_bytes = sizeof(GfComplex64) * between_pitch(*spec) * spec->shape.height;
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

gboolean fused_plan(GfPlanBody *plan, Fused **result, GError **error) {
  int architecture = 10 * cuda_attribute(cudaDevAttrComputeCapabilityMajor) +
                     cuda_attribute(cudaDevAttrComputeCapabilityMinor);
  FusedSchedule schedule =
      fused_schedule(plan->spec, cuda_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  if (schedule.count == 0 || !fused_can_compile_for(architecture))
    return TRUE;

  Fused *fused = *result = g_new(Fused, 1);
  *fused = (Fused){.spec = plan->spec, .architecture = architecture, .schedule = schedule};
  gf_parallel_for(schedule.count, compile_kernel, fused);
  for (int i = 0; i < schedule.count; i++)
    if (!load_kernel(&fused->kernels[i], schedule.passes[i].layout, plan, error))
      return FALSE;
  lay_out_work(fused, plan);
  plan->path = is_separable(fused) ? "fused, two passes" : "fused, three passes";
  plan->overlaps = TRUE;
  return TRUE;
}

void fused_free(Fused *fused) {
  for (int i = 0; fused && i < fused->schedule.count; i++) {
    Kernel *kernel = &fused->kernels[i];
    if (kernel->module)
      driver.cuModuleUnload(kernel->module);
    cuda_release(GF_MEMORY_DEVICE, kernel->twiddles);
    g_free(kernel->code);
    g_clear_error(&kernel->error);
  }
  g_free(fused);
}
