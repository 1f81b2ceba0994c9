/* The CUDA back end: devices, streams and events.
 *
 * All work runs in the device's primary context, which CuPy and PyTorch use too. It is pushed for
 * each call and popped after, because cudaSetDevice would take a neighbour's thread out of its own.
 */
#include "cuda/integrate.h"
#include "cuda/time/candidates.h"
#include "cuda/toolkit/driver.h"
#include "cuda/toolkit/runtime.h"

#include <nvtx3/nvToolsExt.h>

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
  gf_name_uuid(name, (const guint8 *)properties.uuid.bytes);
  name->is_gpu = TRUE;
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

/* All zero for memory that CUDA does not know. */
typedef struct {
  unsigned type, is_managed;
  int device;
  CUcontext context; /* NULL also for memory from a pool, which any context may use */
  CUdeviceptr start;
  size_t bytes;
} Allocation;

static gboolean find_allocation(const void *memory, Allocation *found, GError **error) {
  *found = (Allocation){0};
  CUpointer_attribute names[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&found->type,    &found->is_managed, &found->device,
                    &found->context, &found->start,      &found->bytes};
  return driver_check(
      driver.cuPointerGetAttributes(G_N_ELEMENTS(names), names, values, (CUdeviceptr)memory),
      "look up an address", error);
}

static gboolean locate(const void *memory, gsize bytes, GfPlace *place, GError **error) {
  Allocation found;
  *place = (GfPlace){GF_MEMORY_HOST, 0, FALSE};
  if (!find_allocation(memory, &found, error))
    return FALSE;
  gsize room = found.start + found.bytes - (CUdeviceptr)memory;
  if (found.type != CU_MEMORYTYPE_DEVICE && !found.is_managed) {
    if (found.type == CU_MEMORYTYPE_HOST && bytes <= room)
      place->kind = GF_MEMORY_PINNED;
    return TRUE;
  }
  if (found.bytes > 0 && bytes > room)
    return gf_fail(error, GF_ERROR_INPUT,
                   "%" G_GSIZE_FORMAT " bytes were given at %p, but the GPU's allocation ends "
                   "after %" G_GSIZE_FORMAT,
                   bytes, memory, room);
  if (!g_atomic_pointer_get(&contexts[found.device]) && !open_context(found.device, error))
    return FALSE;
  *place = (GfPlace){GF_MEMORY_DEVICE, found.device,
                     found.context && found.context != contexts[found.device]};
  return TRUE;
}

static gboolean finish_foreign(const void *memory, gpointer stream, GError **error) {
  const char *action = "wait for the stream that writes the frames";
  Allocation found;
  /* The default stream is that of the current context. */
  if (!find_allocation(memory, &found, error) ||
      (found.context && !driver_check(driver.cuCtxPushCurrent(found.context), action, error)))
    return FALSE;
  gboolean ok = driver_check(driver.cuStreamSynchronize(stream), action, error);
  if (found.context)
    leave();
  return ok;
}

static gboolean pin(gpointer memory, gsize bytes, GError **error) {
  g_autofree char *action = g_strdup_printf("pin %" G_GSIZE_FORMAT " bytes at %p", bytes, memory);
  return cuda_check(cudaHostRegister(memory, bytes, cudaHostRegisterPortable), action, error);
}

static void unpin(gpointer memory) {
  cuda_check(cudaHostUnregister(memory), "", NULL);
}

static gpointer current_context(void) {
  CUcontext context = NULL;
  driver.cuCtxGetCurrent(&context);
  return context;
}

static gboolean copy(gpointer stream, GfSpan to, GfSpan from, gsize bytes, GError **error) {
  return cuda_check(
      cudaMemcpyAsync(gf_span_address(to), gf_span_address(from), bytes, cudaMemcpyDefault, stream),
      "copy", error);
}

static gboolean copy_rows(gpointer stream, const GfRows *rows, GError **error) {
  return cuda_check(cudaMemcpy2DAsync(gf_span_address(rows->to), rows->to_stride,
                                      gf_span_address(rows->from), rows->from_stride,
                                      rows->row_bytes, rows->count, cudaMemcpyDefault, stream),
                    "copy rows", error);
}

static gboolean clear(gpointer stream, GfSpan to, gsize bytes, GError **error) {
  return cuda_check(cudaMemsetAsync(gf_span_address(to), 0, bytes, stream), "clear memory", error);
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

static gboolean event_record_all(gpointer event, GError **error) {
  const char *action = "record an event";
  if (!driver.cuCtxRecordEvent)
    return cuda_check(cudaDeviceSynchronize(), action, error);
  CUcontext context = NULL;
  return driver_check(driver.cuCtxGetCurrent(&context), action, error) &&
         driver_check(driver.cuCtxRecordEvent(context, event), action, error);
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

static gsize cache_bytes(void) {
  return cuda_attribute(cudaDevAttrL2CacheSize);
}

static void begin_range(const char *name) {
  nvtxRangePushA(name);
}

static void end_range(void) {
  nvtxRangePop();
}

static gboolean launch(gpointer stream, const GfLaunch *plain, GError **error) {
  gf_launch_compiled(cuda_kernels, stream, plain);
  return cuda_check_launch(plain->kernel, error);
}

static const GfCandidate *const candidates[] = {
    &cuda_transform,        &cuda_fft_callbacks,   &cuda_fill,
    &cuda_fused_fft,        &cuda_fused_propagate, &cuda_fused_drawing,
    &cuda_fused_planes,     &cuda_fused_sideband,  &cuda_fused_rounds,
    &cuda_fused_ctf,        &cuda_histogram,       GF_IN_BOTH(cuda_calibrate),
    GF_IN_BOTH(cuda_track), &cuda_clusters,        GF_IN_BOTH(cuda_render),
    &cuda_unpack,           &cuda_integrate,       &cuda_short_svd,
    &cuda_short_fft,        &cuda_short_doppler,   NULL};

__attribute__((visibility("default")))
const GfBackend gf_backend = {.version = VERSION,
                              .name = "cuda",
                              .count_devices = count_devices,
                              .name_device = name_device,
                              .locate = locate,
                              .enter = enter,
                              .leave = leave,
                              .current_context = current_context,
                              .allocate = cuda_allocate,
                              .release = cuda_release,
                              .free_bytes = cuda_free_bytes,
                              .pin = pin,
                              .unpin = unpin,
                              .copy = copy,
                              .copy_rows = copy_rows,
                              .clear = clear,
                              .stream_new = stream_new,
                              .stream_free = stream_free,
                              .event_new = event_new,
                              .event_record = event_record,
                              .event_record_all = event_record_all,
                              .event_passed = event_passed,
                              .stream_await = stream_await,
                              .host_await = host_await,
                              .finish_foreign = finish_foreign,
                              .cache_bytes = cache_bytes,
                              .begin_range = begin_range,
                              .end_range = end_range,
                              .launch = launch,
                              .candidates = candidates};
