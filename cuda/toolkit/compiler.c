#include "cuda/toolkit/compiler.h"

#include "core/program-cache.h"

#include <dlfcn.h>
#include <nvrtc.h>

/* NVRTC has what device code uses of these built in, but not the headers. */
static const char *const built_in_headers[] = {"assert.h", "cmath",   "cstddef",  "cstdint",
                                               "cstdio",   "math.h",  "stddef.h", "stdint.h",
                                               "stdio.h",  "stdlib.h"};

gboolean compiler_knows(int architecture) {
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

static char *folder_of_nvrtc(void) {
  Dl_info library = {0};
  dladdr((void *)nvrtcVersion, &library);
  return g_path_get_dirname(library.dli_fname ? library.dli_fname : "/");
}

/* NVRTC opens this library by its bare name, and 13.0 does not look beside itself, where pip and
 * the toolkit put it. Once it is loaded, that name finds it. If it is not there, NVRTC says so. */
static gpointer load_builtins(gpointer unused) {
  int major = 0, minor = 0;
  nvrtcVersion(&major, &minor);
  g_autofree char *folder = folder_of_nvrtc();
  g_autofree char *path = g_strdup_printf("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
  return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* The toolkit that the user names, that of the NVRTC in use, or the usual ones. */
static char *find_toolkit_headers(GError **error) {
  g_autofree char *libraries = folder_of_nvrtc();
  g_autofree char *around_nvrtc = g_build_filename(libraries, "..", NULL);
  const char *roots[] = {g_getenv("CUDA_PATH"), around_nvrtc, "/usr/local/cuda", "/usr"};
  for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
    if (!roots[i])
      continue;
    g_autofree char *cufft = g_build_filename(roots[i], "include", "cufftXt.h", NULL);
    g_autofree char *complex = g_build_filename(roots[i], "include", "cuComplex.h", NULL);
    if (g_file_test(cufft, G_FILE_TEST_EXISTS) && g_file_test(complex, G_FILE_TEST_EXISTS))
      return g_path_get_dirname(cufft);
  }
  g_set_error(error, GF_ERROR, GF_ERROR_DEVICE,
              "The CUDA toolkit's include/cufftXt.h is not to be found. Set CUDA_PATH to the "
              "toolkit's folder");
  return NULL;
}

static nvrtcResult create_program(nvrtcProgram *program, const char *source) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  g_autoptr(GPtrArray) texts = g_ptr_array_new();
  for (int i = 0; i < embedded_header_count; i++) {
    g_ptr_array_add(names, (gpointer)embedded_header_names[i]);
    g_ptr_array_add(texts, (gpointer)embedded_header_texts[i]);
  }
  for (gsize i = 0; i < G_N_ELEMENTS(built_in_headers); i++) {
    g_ptr_array_add(names, (gpointer)built_in_headers[i]);
    g_ptr_array_add(texts, "\n");
  }
  return nvrtcCreateProgram(program, source, "kernel.cu", (int)names->len,
                            (const char *const *)texts->pdata, (const char *const *)names->pdata);
}

static nvrtcResult take_code(nvrtcProgram program, CompilerTarget target, GBytes **code) {
  gboolean is_lto = target == COMPILE_FOR_LINKING;
  size_t bytes = 0;
  nvrtcResult status = (is_lto ? nvrtcGetLTOIRSize : nvrtcGetCUBINSize)(program, &bytes);
  g_autofree char *data = g_malloc(bytes);
  if (status == NVRTC_SUCCESS)
    status = (is_lto ? nvrtcGetLTOIR : nvrtcGetCUBIN)(program, data);
  if (status == NVRTC_SUCCESS)
    *code = g_bytes_new_take(g_steal_pointer(&data), bytes);
  return status;
}

static void report_failure(nvrtcProgram program, nvrtcResult status, gboolean is_users,
                           GError **error) {
  size_t bytes = 0;
  if (program)
    nvrtcGetProgramLogSize(program, &bytes);
  g_autofree char *log = g_malloc0(bytes + 1);
  if (program)
    nvrtcGetProgramLog(program, log);
  g_autofree char *text = g_utf8_make_valid(log, -1);
  g_set_error(error, GF_ERROR,
              status == NVRTC_ERROR_COMPILATION && is_users ? GF_ERROR_SETTINGS : GF_ERROR_DEVICE,
              "NVRTC failed (%s):\n%s", nvrtcGetErrorString(status), text);
}

static GBytes *compile(const char *source, CompilerTarget target, int architecture,
                       gboolean is_users, GError **error) {
  g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(options, g_strdup("--std=c++17"));
  g_ptr_array_add(options,
                  g_strdup_printf("--gpu-architecture=%s_%d",
                                  target == COMPILE_FOR_LINKING ? "compute" : "sm", architecture));
  if (target == COMPILE_FOR_LINKING) {
    g_ptr_array_add(options, g_strdup("--relocatable-device-code=true"));
    g_ptr_array_add(options, g_strdup("-dlto"));
  }
  if (is_users) {
    g_autofree char *headers = find_toolkit_headers(error);
    if (!headers)
      return NULL;
    g_ptr_array_add(options, g_strconcat("--include-path=", headers, NULL));
    g_ptr_array_add(options, g_strdup("--device-as-default-execution-space"));
  }

  static GOnce builtins = G_ONCE_INIT;
  g_once(&builtins, load_builtins, NULL);
  nvrtcProgram program = NULL;
  GBytes *code = NULL;
  nvrtcResult status = create_program(&program, source);
  if (status == NVRTC_SUCCESS)
    status = nvrtcCompileProgram(program, (int)options->len, (const char *const *)options->pdata);
  if (status == NVRTC_SUCCESS)
    status = take_code(program, target, &code);
  if (status != NVRTC_SUCCESS)
    report_failure(program, status, is_users, error);
  if (program)
    nvrtcDestroyProgram(&program);
  return code;
}

static char *cache_key(const char *source, CompilerTarget target, int architecture) {
  int major = 0, minor = 0;
  nvrtcVersion(&major, &minor);
  GString *key = g_string_new(source);
  g_string_append_printf(key, "\n%s %d.%d %d %d\n", VERSION, major, minor, target, architecture);
  for (int i = 0; i < embedded_header_count; i++)
    g_string_append(key, embedded_header_texts[i]);
  return g_string_free(key, FALSE);
}

GBytes *compiler_run(const char *source, CompilerTarget target, int architecture, gboolean is_users,
                     GError **error) {
  /* What that includes may have changed. */
  if (is_users)
    return compile(source, target, architecture, is_users, error);
  g_autofree char *key = cache_key(source, target, architecture);
  GBytes *code = gf_program_cache_load("cuda", key);
  if (code)
    return code;
  code = compile(source, target, architecture, is_users, error);
  if (code)
    gf_program_cache_save("cuda", key, g_bytes_get_data(code, NULL), g_bytes_get_size(code));
  return code;
}
