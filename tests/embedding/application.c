#include "tests/embedding/application.h"

#include <dlfcn.h>

#define NON_BLOCKING 1

/* The driver's functions all return a status, and take nothing wider than a pointer. */
#define CUDA(name, ...) call_driver(#name, (const void *[4]){__VA_ARGS__})
#define NUMBER GSIZE_TO_POINTER

static void call_driver(const char *name, const void *const arguments[4]) {
  int (*function)(const void *, const void *, const void *, const void *) =
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  fail_unless(function != NULL, "the driver has no %s", name);
  int status = function(arguments[0], arguments[1], arguments[2], arguments[3]);
  fail_unless(status == 0, "%s gave %d", name, status);
}

GstGpuFftDevice *default_device(void) {
  GstGpuFftDevice *device = gst_gpufft_find_device(NULL, NULL, NULL);
  fail_unless(device != NULL);
  return device;
}

static void leave(gpointer context) {
  CUDA(cuCtxPopCurrent_v2, &context);
}

void app_enter(int gpu) {
  if (!on_cuda())
    return;
  gpointer context = NULL;
  CUDA(cuDevicePrimaryCtxRetain, &context, NUMBER(gpu));
  CUDA(cuCtxPushCurrent_v2, context);
  keep(context, leave);
}

static void destroy_context(gpointer context) {
  CUDA(cuCtxDestroy_v2, context);
}

void app_enter_own_context(void) {
  gpointer context = NULL;
  CUDA(cuCtxCreate_v2, &context, 0, 0);
  keep(context, destroy_context);
}

static void free_on_device(gpointer memory) {
  CUDA(cuMemFree_v2, memory);
}

static guint8 *new_memory(const void *content, gsize bytes) {
  if (!on_cuda())
    return keep(g_memdup2(content, bytes), g_free);
  gpointer memory = NULL;
  CUDA(cuMemAlloc_v2, &memory, NUMBER(bytes));
  CUDA(cuMemcpyHtoD_v2, memory, content, NUMBER(bytes));
  CUDA(cuStreamSynchronize, 0);
  return keep(memory, free_on_device);
}

guint8 *app_memory(gsize bytes) {
  g_autofree void *zeros = g_malloc0(bytes);
  return new_memory(zeros, bytes);
}

guint8 *app_memory_with(const Array *array) {
  g_autoptr(GstBuffer) buffer = array_to_buffer(array);
  g_autofree void *content = NULL;
  gsize bytes = 0;
  gst_buffer_extract_dup(buffer, 0, array_bytes(array), &content, &bytes);
  return new_memory(content, bytes);
}

static void destroy_stream(gpointer stream) {
  CUDA(cuStreamSynchronize, stream);
  CUDA(cuStreamDestroy_v2, stream);
}

gpointer app_stream(void) {
  gpointer stream = NULL;
  if (on_cuda())
    CUDA(cuStreamCreate, &stream, NUMBER(NON_BLOCKING));
  return keep(stream, destroy_stream);
}

static void sleep_a_while(gpointer unused) {
  g_usleep(50 * G_TIME_SPAN_MILLISECOND);
}

void app_stall(gpointer stream) {
  if (on_cuda())
    CUDA(cuLaunchHostFunc, stream, sleep_a_while, NULL);
}

void app_copy(gpointer stream, void *to, const void *from, gsize bytes) {
  if (on_cuda())
    CUDA(cuMemcpyAsync, to, from, NUMBER(bytes), stream);
  else
    memcpy(to, from, bytes);
}

Array *app_read(gpointer stream, const void *from, const Array *like) {
  g_autofree void *bytes = g_malloc(array_bytes(like));
  app_copy(stream, bytes, from, array_bytes(like));
  if (on_cuda())
    CUDA(cuStreamSynchronize, stream);
  return array_from_bytes(like->format, like->frames, like->height, like->width, bytes);
}

void count_release(gpointer releases) {
  g_atomic_int_inc((int *)releases);
}

GstBuffer *app_buffer(void *data, gsize bytes, gpointer stream, int *releases) {
  GDestroyNotify notify = releases ? count_release : NULL;
  if (!on_cuda())
    return gst_gpufft_buffer_new_host(data, bytes, releases, notify);
  g_autoptr(GError) error = NULL;
  GstBuffer *buffer = gst_gpufft_buffer_new_device(data, bytes, stream, releases, notify, &error);
  fail_unless(buffer != NULL, "%s", error ? error->message : "");
  return buffer;
}

void assert_releases(const int *releases, int expected) {
  for (int tries = 0; tries < 10000 && g_atomic_int_get(releases) < expected; tries++)
    g_usleep(G_TIME_SPAN_MILLISECOND);
  fail_unless_equals_int(g_atomic_int_get(releases), expected);
}

gsize array_bytes(const Array *array) {
  return array_count(array) * format_named(array->format)->size;
}
