#include "cuda/fused/kernel.h"

#include "core/parallel.h"
#include "cuda/compiler.h"
#include "cuda/driver.h"
#include "cuda/fused/compile.h"
#include "cuda/runtime.h"

int line_kernel_shared_limit(void) {
  return compiler_knows(cuda_architecture())
             ? cuda_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)
             : 0;
}

static GfComplex64 *append_twiddles(GfComplex64 *entry, int radix, int count) {
  for (int k = 0; k < radix; k++)
    for (int j = 0; j < count; j++) {
      double angle = -2 * G_PI * j * k / (radix * count);
      *entry++ = (GfComplex64){(float)cos(angle), (float)sin(angle)};
    }
  return entry;
}

static gboolean load_kernel(LineKernel *kernel, GfPlanBody *plan, GError **error) {
  if (kernel->error) {
    g_propagate_error(error, g_steal_pointer(&kernel->error));
    return FALSE;
  }
  LineLayout layout = kernel->layout;
  gsize bytes = line_twiddle_count(layout) * sizeof(GfComplex64);
  g_autofree GfComplex64 *twiddles = g_malloc(bytes);
  append_twiddles(append_twiddles(twiddles, layout.outer, layout.middle * layout.inner),
                  layout.middle, layout.inner);
  kernel->twiddles = cuda_upload_table(twiddles, bytes, error);
  plan->table_bytes += bytes;
  kernel->can_start_early = cuda_architecture() >= 90;

  g_autofree char *code = g_steal_pointer(&kernel->code);
  const char *action = "load a fused kernel";
  return kernel->twiddles &&
         driver_check(driver.cuModuleLoadData(&kernel->module, code), action, error) &&
         driver_check(
             driver.cuModuleGetFunction(&kernel->function, kernel->module, LINE_KERNEL_NAME),
             action, error) &&
         driver_check(driver.cuFuncSetAttribute(kernel->function,
                                                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                line_shared_bytes(layout)),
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

gboolean line_kernels_build(LineKernel *kernels, int count, GfPlanBody *plan, GError **error) {
  gf_parallel_for(count, compile_kernel, &(Compilation){kernels, cuda_architecture()});
  for (int i = 0; i < count; i++)
    if (!load_kernel(&kernels[i], plan, error))
      return FALSE;
  return TRUE;
}

static gboolean launch(const LineKernel *kernel, int lines, int frames, const void *arguments,
                       gboolean early, gpointer stream, GError **error) {
  CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig config = {.gridDimX = gf_divide_up(lines, kernel->layout.lines),
                           .gridDimY = frames,
                           .gridDimZ = 1,
                           .blockDimX = kernel->layout.threads,
                           .blockDimY = 1,
                           .blockDimZ = 1,
                           .sharedMemBytes = line_shared_bytes(kernel->layout),
                           .hStream = stream,
                           .attrs = &overlap,
                           .numAttrs = early ? 1 : 0};
  return driver_check(
      driver.cuLaunchKernelEx(&config, kernel->function, (void *[]){(void *)arguments}, NULL),
      "run a fused kernel", error);
}

gboolean line_kernel_launch(const LineKernel *kernel, int lines, int frames, const void *arguments,
                            gpointer stream, GError **error) {
  return launch(kernel, lines, frames, arguments, FALSE, stream, error);
}

gboolean line_kernel_launch_early(const LineKernel *kernel, int lines, int frames,
                                  const void *arguments, gpointer stream, GError **error) {
  return launch(kernel, lines, frames, arguments, kernel->can_start_early, stream, error);
}

void line_kernel_clear(LineKernel *kernel) {
  if (kernel->module)
    driver.cuModuleUnload(kernel->module);
  cuda_release(GF_MEMORY_DEVICE, kernel->twiddles);
  g_free(kernel->source);
  g_free(kernel->code);
  g_clear_error(&kernel->error);
}
