/* CUDA's driver is opened at run time, so that the example builds without the toolkit. A real
 * program would call cudaMalloc and the like. */
#include "camera.h"

#include <dlfcn.h>

#define CUDA(name, types, ...) check(((int(*) types)find(#name))(__VA_ARGS__), #name)
#define STREAM_NON_BLOCKING 1
#define PIXELS ((gsize)CAMERA_WIDTH * CAMERA_HEIGHT)

static gpointer find(const char *name) {
  static gpointer driver;
  if (!driver)
    driver = dlopen("libcuda.so.1", RTLD_NOW);
  gpointer function = driver ? dlsym(driver, name) : NULL;
  if (!function)
    g_error("%s", dlerror());
  return function;
}

static void check(int status, const char *name) {
  if (status != 0)
    g_error("%s failed with status %d", name, status);
}

Camera camera_open(int gpu) {
  Camera camera = {.is_on_gpu = gpu >= 0};
  if (camera.is_on_gpu) {
    gpointer context = NULL;
    CUDA(cuInit, (unsigned), 0);
    CUDA(cuDevicePrimaryCtxRetain, (gpointer *, int), &context, gpu);
    CUDA(cuCtxPushCurrent_v2, (gpointer), context);
    CUDA(cuStreamCreate, (gpointer *, unsigned), &camera.stream, STREAM_NON_BLOCKING);
  }
  for (int i = 0; i < CAMERA_SLOTS; i++)
    if (camera.is_on_gpu)
      CUDA(cuMemAlloc_v2, (gpointer *, gsize), &camera.slots[i], CAMERA_FRAME_BYTES);
    else
      camera.slots[i] = g_malloc(CAMERA_FRAME_BYTES);
  return camera;
}

void camera_expose(const Camera *camera, gpointer slot, int number) {
  guint16 value = 1000 + number % 100;
  if (camera->is_on_gpu)
    CUDA(cuMemsetD32Async, (gpointer, unsigned, gsize, gpointer), slot, value * 0x10001U,
         PIXELS / 2, camera->stream);
  else
    for (gsize i = 0; i < PIXELS; i++)
      ((guint16 *)slot)[i] = value;
}

void camera_close(Camera *camera) {
  for (int i = 0; i < CAMERA_SLOTS; i++)
    if (camera->is_on_gpu)
      CUDA(cuMemFree_v2, (gpointer), camera->slots[i]);
    else
      g_free(camera->slots[i]);
  if (camera->is_on_gpu)
    CUDA(cuStreamDestroy_v2, (gpointer), camera->stream);
}
