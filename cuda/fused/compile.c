#include "cuda/fused/compile.h"

#include <nvrtc.h>

gboolean line_kernel_can_compile_for(int architecture) {
  int count = 0;
  if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS)
    return FALSE;
  g_autofree int *supported = g_new0(int, count);
  nvrtcGetSupportedArchs(supported);
  for (int i = 0; i < count; i++)
    if (supported[i] == architecture)
      return TRUE;
  return FALSE;
}

static char *complete_source(const char *source, LineLayout layout) {
  return g_strdup_printf("#include \"cuda/fused/line-layout.h\"\n"
                         "#define KERNEL " LINE_KERNEL_NAME "\n"
                         "constexpr LineLayout LAYOUT = {%d, %d, %d, %d, %d, %d, %d};\n%s",
                         layout.outer, layout.middle, layout.inner, layout.lines, layout.threads,
                         layout.blocks, layout.twiddle_step, source);
}

static void report_failure(nvrtcProgram program, nvrtcResult status, GError **error) {
  size_t bytes = 0;
  if (program)
    nvrtcGetProgramLogSize(program, &bytes);
  g_autofree char *log = g_malloc0(bytes + 1);
  if (program)
    nvrtcGetProgramLog(program, log);
  g_set_error(error, GF_ERROR, GF_ERROR_DEVICE, "NVRTC failed to compile a kernel (%s): %s",
              nvrtcGetErrorString(status), log);
}

char *line_kernel_compile(const char *source, LineLayout layout, int architecture, GError **error) {
  g_autofree char *whole = complete_source(source, layout);
  g_autofree char *target = g_strdup_printf("--gpu-architecture=sm_%d", architecture);
  const char *options[] = {target, "--std=c++17", "-DGF_IN_DOUBLE=0"};

  nvrtcProgram program = NULL;
  size_t bytes = 0;
  nvrtcResult status = nvrtcCreateProgram(&program, whole, "pass.cu", fused_header_count,
                                          fused_header_texts, fused_header_names);
  if (status == NVRTC_SUCCESS)
    status = nvrtcCompileProgram(program, G_N_ELEMENTS(options), options);
  if (status == NVRTC_SUCCESS)
    status = nvrtcGetCUBINSize(program, &bytes);
  char *code = g_malloc(bytes);
  if (status == NVRTC_SUCCESS)
    status = nvrtcGetCUBIN(program, code);
  if (status != NVRTC_SUCCESS) {
    report_failure(program, status, error);
    g_clear_pointer(&code, g_free);
  }
  if (program)
    nvrtcDestroyProgram(&program);
  return code;
}
