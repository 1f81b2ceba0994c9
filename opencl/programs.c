#include "opencl/programs.h"

#include "core/log.h"
#include "core/program-cache.h"

static cl_program load(const Device *device, const char *key, const char *options) {
  g_autoptr(GBytes) cached = gf_program_cache_load("opencl", key);
  if (!cached)
    return NULL;
  gsize bytes = 0;
  const guchar *binary = g_bytes_get_data(cached, &bytes);
  cl_program program =
      clCreateProgramWithBinary(device->context, 1, &device->id, &bytes, &binary, NULL, NULL);
  if (program && clBuildProgram(program, 1, &device->id, options, NULL, NULL) != CL_SUCCESS)
    clReleaseProgram(g_steal_pointer(&program));
  return program;
}

static void save(const Device *device, cl_program program, const char *key) {
  cl_uint count = 0;
  clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);
  g_autofree cl_device_id *ids = g_new0(cl_device_id, count + 1);
  g_autofree size_t *sizes = g_new0(size_t, count + 1);
  g_autofree guchar **binaries = g_new0(guchar *, count + 1);
  clGetProgramInfo(program, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id), ids, NULL);
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL);
  cl_uint own = 0;
  while (own < count && ids[own] != device->id)
    own++;
  g_autofree guchar *binary = binaries[own] = g_malloc(sizes[own]);
  if (binary && clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                 (void *)binaries, NULL) == CL_SUCCESS)
    gf_program_cache_save("opencl", key, binary, sizes[own]);
}

static char *build_log(const Device *device, cl_program program) {
  size_t size = 0;
  clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  g_autofree char *log = g_malloc0(size + 1);
  clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  return g_utf8_make_valid(g_strstrip(log), -1);
}

static cl_program compile(const Device *device, const char *title, const char *source,
                          const char *options, GError **error) {
  cl_int status = CL_SUCCESS;
  cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
  if (status == CL_SUCCESS)
    status = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
  if (status == CL_SUCCESS)
    return program;
  /* NVIDIA's assembler fails with other codes, such as CL_INVALID_BINARY. */
  g_autofree char *log = program ? build_log(device, program) : g_strdup("");
  if (!opencl_is_shortage(status) && (*log || status == CL_INVALID_BUILD_OPTIONS)) {
    g_set_error(error, GF_ERROR, GF_ERROR_DEVICE,
                "OpenCL failed to build %s for %s, with the options \"%s\". The compiler says:\n%s",
                title, device->name.name, options, *log ? log : "that an option is not valid");
  } else {
    opencl_check(status, "build a program", error);
  }
  if (program)
    clReleaseProgram(program);
  return NULL;
}

cl_program opencl_program_new(const Device *device, const char *title, const char *source,
                              const char *options, GError **error) {
  g_autofree char *all_options =
      g_strstrip(g_strjoin(" ", options, gf_tuning()->build_options, NULL));
  g_autofree char *key = g_strjoin("\n", device->driver, all_options, source, NULL);
  cl_program program = load(device, key, all_options);
  gf_log(GF_LOG_PLANS, "%s %s for %s, with \"%s\"", program ? "Loaded from the disk" : "Compiling",
         title, device->name.name, all_options);
  if (program)
    return program;
  program = compile(device, title, source, all_options, error);
  if (program)
    save(device, program, key);
  return program;
}
