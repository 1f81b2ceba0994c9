#include "cuda/fused/kernel.h"

#include "core/parallel.h"
#include "cuda/fused/compile.h"
#include "cuda/fused/twists.h"
#include "cuda/toolkit/compiler.h"
#include "cuda/toolkit/driver.h"
#include "cuda/toolkit/runtime.h"

#define ABOVE_THE_USUAL_PRIORITY (-1)

int line_kernel_shared_limit(void) {
  return compiler_knows(cuda_architecture())
             ? cuda_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)
             : 0;
}

gboolean line_kernels_decline(int width, int height, GError **error) {
  if (line_kernel_shared_limit() == 0)
    return gf_decline(error, "this NVRTC cannot compile for sm_%d", cuda_architecture());
  return gf_decline(error,
                    "it has no layout for %dx%d: a side is too short, too long for shared memory, "
                    "or has a prime factor over 31",
                    width, height);
}

void *line_table_upload(GArray *table, GfPlan *plan, GError **error) {
  GfFormat format = gf_complex_format(((const GfShape *)plan->spec)->precision);
  gsize bytes = table->len * gf_format_size(format);
  plan->table_bytes += bytes;
  if (format == GF_COMPLEX128)
    return cuda_upload_table(table->data, bytes, error);
  g_autofree GfComplex64 *rounded = g_malloc(bytes);
  for (guint i = 0; i < table->len; i++)
    rounded[i] = gf_load(GF_COMPLEX128, table->data, i);
  return cuda_upload_table(rounded, bytes, error);
}

static void append_stage(GArray *twiddles, int radix, int count, double shift) {
  for (int k = 0; k < radix; k++)
    for (int j = 0; j < count; j++) {
      double angle = -2 * G_PI * (j + shift) * k / (radix * count);
      GfComplex128 twiddle = {cos(angle), sin(angle)};
      g_array_append_val(twiddles, twiddle);
    }
}

static void append_twiddles(GArray *twiddles, LineLayout layout, double shift) {
  append_stage(twiddles, layout.outer, layout.middle * layout.inner, shift);
  append_stage(twiddles, layout.middle, layout.inner, shift);
}

/* Twist `k` of w = exp(-2 pi i turns). */
static GfComplex128 twist(int radix, bool halves, int k, double turns) {
  for (; twist_is_halved(radix, halves) && k < twist_count(radix / 2, halves); radix /= 2)
    turns *= 2;
  turns = twist_is_halved(radix, halves)
              ? turns + (double)(k - twist_count(radix / 2, halves)) / radix
              : turns * (k + 1);
  return (GfComplex128){cos(2 * G_PI * turns), -sin(2 * G_PI * turns)};
}

static void append_twists(GArray *table, LineLayout layout) {
  bool halves = twists_are_halved(layout);
  for (int stage = 0; stage < TWISTED_STAGES; stage++) {
    int radix = twisted_radix(layout, stage), sets = twist_sets(layout, stage);
    for (int k = 0; k < twist_count(radix, halves); k += 2)
      for (int set = 0; set < sets; set++) {
        double turns = (double)set / (radix * sets);
        GfComplex128 pair[] = {twist(radix, halves, k, turns), twist(radix, halves, k + 1, turns)};
        g_array_append_vals(table, pair, 2);
      }
  }
}

static gboolean load_kernel(LineKernel *kernel, GfPlan *plan, GError **error) {
  if (kernel->error) {
    g_propagate_error(error, g_steal_pointer(&kernel->error));
    return FALSE;
  }
  LineLayout layout = kernel->layout;
  g_autoptr(GArray) twiddles = g_array_new(FALSE, FALSE, sizeof(GfComplex128));
  if (kernel->takes_twists)
    append_twists(twiddles, layout);
  else
    append_twiddles(twiddles, layout, 0);
  append_twiddles(twiddles, kernel->second_layout, 0);
  if (kernel->has_half_steps)
    append_twiddles(twiddles, layout, 0.5);
  kernel->twiddles = line_table_upload(twiddles, plan, error);
  kernel->can_start_early = cuda_architecture() >= 90;
  kernel->shared_bytes = MAX(kernel->shared_bytes, line_shared_bytes(layout));

  g_autofree char *code = g_steal_pointer(&kernel->code);
  const char *action = "load a fused kernel";
  return kernel->twiddles &&
         driver_check(driver.cuModuleLoadData(&kernel->module, code), action, error) &&
         driver_check(
             driver.cuModuleGetFunction(&kernel->function, kernel->module, LINE_KERNEL_NAME),
             action, error) &&
         driver_check(driver.cuFuncSetAttribute(kernel->function,
                                                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                kernel->shared_bytes),
                      action, error);
}

typedef struct {
  LineKernel *kernels;
  int architecture;
} Compilation;

static void compile_kernel(gpointer data, gsize index, int worker) {
  const Compilation *compilation = data;
  LineKernel *kernel = &compilation->kernels[index];
  kernel->code = line_kernel_compile(kernel->source, kernel->layout, compilation->architecture,
                                     &kernel->error);
}

gboolean line_kernels_build(LineKernel *kernels, int count, GfPlan *plan, GError **error) {
  gf_parallel_for(count, compile_kernel, &(Compilation){kernels, cuda_architecture()});
  for (int i = 0; i < count; i++)
    if (!load_kernel(&kernels[i], plan, error))
      return FALSE;
  return TRUE;
}

static void launch(const GfJob *job, const LineKernel *kernel, int lines, int frames,
                   const void *arguments, gboolean early) {
  CUlaunchAttribute attributes[2];
  unsigned count = 0;
  if (early)
    attributes[count++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value.programmaticStreamSerializationAllowed = 1};
  if (kernel->is_urgent)
    attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                              .value.priority = ABOVE_THE_USUAL_PRIORITY};
  CUlaunchConfig config = {.gridDimX = line_blocks(kernel->layout, lines),
                           .gridDimY = frames,
                           .gridDimZ = 1,
                           .blockDimX = kernel->layout.threads,
                           .blockDimY = 1,
                           .blockDimZ = 1,
                           .sharedMemBytes = kernel->shared_bytes,
                           .hStream = job->stream,
                           .attrs = attributes,
                           .numAttrs = count};
  if (!*job->error)
    driver_check(
        driver.cuLaunchKernelEx(&config, kernel->function, (void *[]){(void *)arguments}, NULL),
        "run a fused kernel", job->error);
}

void line_kernel_launch(const GfJob *job, const LineKernel *kernel, int lines, int frames,
                        const void *arguments) {
  launch(job, kernel, lines, frames, arguments, FALSE);
}

void line_kernel_launch_early(const GfJob *job, const LineKernel *kernel, int lines, int frames,
                              const void *arguments) {
  launch(job, kernel, lines, frames, arguments, kernel->can_start_early);
}

void line_kernel_clear(LineKernel *kernel) {
  if (kernel->module)
    driver.cuModuleUnload(kernel->module);
  cuda_release(GF_MEMORY_DEVICE, kernel->twiddles);
  g_free(kernel->source);
  g_free(kernel->code);
  g_clear_error(&kernel->error);
}
