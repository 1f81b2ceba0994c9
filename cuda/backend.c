/* The CUDA back end: devices, streams and events.
 *
 * All work runs in the device's primary context, which CuPy and PyTorch use too. It is pushed for
 * each call and popped after, because cudaSetDevice would take a neighbour's thread out of its own.
 */
#include "cuda/driver.h"
#include "cuda/operations.h"

static GMutex context_lock;
static CUcontext *contexts; /* one for each device, retained for good on first use */

static gboolean count_devices(int *count, GError **error) {
  if (!driver_load(error) || !cuda_check(cudaGetDeviceCount(count), "find a GPU", error))
    return FALSE;
  contexts = g_new0(CUcontext, *count);
  return *count > 0 || gf_fail(error, GF_ERROR_NO_DEVICE, "there is no NVIDIA GPU");
}

static gboolean name_device(int device, GfDeviceName *name, GError **error) {
  struct cudaDeviceProp properties;
  if (!cuda_check(cudaGetDeviceProperties(&properties, device), "describe a GPU", error))
    return FALSE;
  g_strlcpy(name->name, properties.name, sizeof name->name);
  /* As nvidia-smi writes it. */
  g_autoptr(GString) uuid = g_string_new("GPU");
  for (int i = 0; i < 16; i++)
    g_string_append_printf(uuid, "%s%02x", i % 2 == 0 && i != 2 && i <= 10 ? "-" : "",
                           (guint8)properties.uuid.bytes[i]);
  g_strlcpy(name->uuid, uuid->str, sizeof name->uuid);
  return TRUE;
}

static void leave(void) {
  CUcontext popped = NULL;
  driver.cuCtxPopCurrent(&popped);
}

static gboolean open_context(int index, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context_lock);
  CUdevice device = 0;
  CUcontext context = NULL;
  if (contexts[index])
    return TRUE;
  if (!driver_check(driver.cuDeviceGet(&device, index), "open the GPU", error) ||
      !driver_check(driver.cuDevicePrimaryCtxRetain(&context, device), "open the GPU", error) ||
      !driver_check(driver.cuCtxPushCurrent(context), "open the GPU", error))
    return FALSE;
  if (cuda_check_kernels(error))
    g_atomic_pointer_set(&contexts[index], context);
  leave();
  return contexts[index] != NULL;
}

static gboolean enter(int device, GError **error) {
  return (g_atomic_pointer_get(&contexts[device]) || open_context(device, error)) &&
         driver_check(driver.cuCtxPushCurrent(contexts[device]), "select the GPU", error);
}

static gboolean copy(gpointer stream, void *to, const void *from, gsize bytes, GError **error) {
  return cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy", error);
}

static gboolean clear(gpointer stream, void *to, gsize bytes, GError **error) {
  return cuda_check(cudaMemsetAsync(to, 0, bytes, stream), "clear memory", error);
}

static gpointer stream_new(GError **error) {
  cudaStream_t stream = NULL;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream", error);
  return stream;
}

static void stream_free(gpointer stream) {
  cuda_check(cudaStreamDestroy(stream), "", NULL);
}

static gpointer event_new(GError **error) {
  cudaEvent_t event = NULL;
  cuda_check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event", error);
  return event;
}

static gboolean event_record(gpointer event, gpointer stream, GError **error) {
  return cuda_check(cudaEventRecord(event, stream), "record an event", error);
}

static gboolean event_passed(gpointer event) {
  return cuda_check(cudaEventQuery(event), "", NULL);
}

static gboolean stream_await(gpointer stream, gpointer event, GError **error) {
  return cuda_check(cudaStreamWaitEvent(stream, event, 0), "order two streams", error);
}

static gboolean host_await(gpointer event, GError **error) {
  return cuda_check(cudaEventSynchronize(event),
                    "finish its work (synchronous=true shows which element's)", error);
}

__attribute__((visibility("default")))
const GfBackend gf_backend = {.version = VERSION,
                              .name = "cuda",
                              .count_devices = count_devices,
                              .name_device = name_device,
                              .enter = enter,
                              .leave = leave,
                              .allocate = cuda_allocate,
                              .release = cuda_release,
                              .copy = copy,
                              .clear = clear,
                              .stream_new = stream_new,
                              .stream_free = stream_free,
                              .event_new = event_new,
                              .event_record = event_record,
                              .event_passed = event_passed,
                              .stream_await = stream_await,
                              .host_await = host_await,
                              .operations = {[GF_OP_FFT] = GF_BOTH_PRECISIONS(cuda_fft),
                                             [GF_OP_PROPAGATE] = GF_BOTH_PRECISIONS(cuda_propagate),
                                             [GF_OP_CONVERT] = GF_BOTH_PRECISIONS(cuda_convert),
                                             [GF_OP_HISTOGRAM] = {[GF_DOUBLE] = &cuda_histogram},
                                             [GF_OP_RENDER] = GF_BOTH_PRECISIONS(cuda_render)}};
