#include "cuda/transform.h"

#include <cufftXt.h>

/* A cuFFT plan has a fixed batch, so a short buffer goes frame by frame. */
enum { ONE_FRAME, WHOLE_CHUNK };

struct Transform {
  GMutex lock; /* a handle has one stream and one work area at a time */
  cufftHandle handles[2];
  int handle_count; /* 0 where every transformed axis has one sample */
  int chunk;
  gsize frame_bytes, work_bytes;
  GBytes *callback; /* cuFFT keeps a pointer to the code */
  gboolean stores;
};

static gboolean check(cufftResult status, const char *action, GError **error) {
  if (status == CUFFT_SUCCESS)
    return TRUE;
  (void)cudaGetLastError();
  if (status == CUFFT_ALLOC_FAILED)
    return gf_fail(error, GF_ERROR_MEMORY, "cuFFT ran out of memory as it tried to %s", action);
  /* cuFFT has one vague code for a kernel that faulted earlier. */
  return cuda_check(cudaDeviceSynchronize(), action, error) &&
         gf_fail(error, GF_ERROR_DEVICE, "cuFFT failed to %s (cufftResult %d)", action, status);
}

static gboolean set_callback(const Transform *transform, cufftHandle handle, GfPrecision precision,
                             GError **error) {
  if (!transform->callback)
    return TRUE;
#if CUFFT_VERSION >= 11300
  static const cufftXtCallbackType types[][GF_N_PRECISIONS] = {
      {CUFFT_CB_LD_COMPLEX, CUFFT_CB_LD_COMPLEX_DOUBLE},
      {CUFFT_CB_ST_COMPLEX, CUFFT_CB_ST_COMPLEX_DOUBLE}};
  gsize bytes = 0;
  const void *code = g_bytes_get_data(transform->callback, &bytes);
  cufftResult status =
      cufftXtSetJITCallback(handle, transform->stores ? "gf_cufft_store" : "gf_cufft_load", code,
                            bytes, types[transform->stores][precision], NULL);
#else
  cufftResult status = CUFFT_NOT_SUPPORTED;
#endif
  return check(status, "take a callback", error);
}

static gboolean add_handle(Transform *transform, const GfShape *shape, GfAxes axes,
                           TransformKind kind, int frames, GError **error) {
  static const cufftType types[][GF_N_PRECISIONS] = {[COMPLEX_TO_COMPLEX] = {CUFFT_C2C, CUFFT_Z2Z},
                                                     [REAL_TO_HALF] = {CUFFT_R2C, CUFFT_D2Z},
                                                     [HALF_TO_REAL] = {CUFFT_C2R, CUFFT_Z2D}};
  cufftHandle *handle = &transform->handles[transform->handle_count];
  if (!check(cufftCreate(handle), "start", error))
    return FALSE;
  transform->handle_count++;

  long long sides[] = {shape->height, shape->width};
  long long lines = axes == GF_AXES_XY ? 1 : axes == GF_AXES_X ? shape->height : shape->width;
  gboolean strided = axes == GF_AXES_Y && shape->width > 1;
  long long *embedding = strided ? sides : NULL, stride = strided ? shape->width : 1;
  size_t work_bytes = 0;
  if (!check(cufftSetAutoAllocation(*handle, 0), "plan", error) ||
      !set_callback(transform, *handle, shape->precision, error) ||
      !check(cufftMakePlanMany64(*handle, axes == GF_AXES_XY ? 2 : 1, sides + (axes == GF_AXES_X),
                                 embedding, stride, 1, embedding, stride, 1,
                                 types[kind][shape->precision], lines * frames, &work_bytes),
             "plan", error))
    return FALSE;
  transform->work_bytes = MAX(transform->work_bytes, work_bytes);
  /* cuFFT uploads its tables on the default stream, which ours do not wait for. */
  return cuda_check(cudaStreamSynchronize(cudaStreamLegacy), "plan a transform", error);
}

/* Takes `transform`, which has its callback and nothing else. */
static Transform *make_plans(Transform *transform, const GfShape *shape, GfAxes axes,
                             TransformKind kind, gsize chunk_bytes, GError **error) {
  g_mutex_init(&transform->lock);
  transform->frame_bytes =
      gf_shape_pixels(shape) * gf_format_size(gf_complex_format(shape->precision));
  gboolean along_x = gf_axes_have_x(axes) && shape->width > 1;
  gboolean along_y = gf_axes_have_y(axes) && shape->height > 1;
  /* One plan cannot step over both columns and frames. */
  gboolean columns_alone = !along_x && along_y && shape->width > 1;
  transform->chunk =
      columns_alone ? 1 : gf_chunk_frames(shape, transform->frame_bytes, chunk_bytes);
  if (!along_x && !along_y)
    return transform;

  axes = !along_y ? GF_AXES_X : along_x ? GF_AXES_XY : GF_AXES_Y;
  if (!add_handle(transform, shape, axes, kind, 1, error) ||
      (transform->chunk > 1 && !add_handle(transform, shape, axes, kind, transform->chunk, error)))
    g_clear_pointer(&transform, transform_free);
  return transform;
}

Transform *transform_new(const GfShape *shape, GfAxes axes, TransformKind kind, gsize chunk_bytes,
                         GError **error) {
  return make_plans(g_new0(Transform, 1), shape, axes, kind, chunk_bytes, error);
}

Transform *transform_new_with_callback(const GfShape *shape, GfAxes axes, GBytes *code,
                                       gboolean stores, GError **error) {
  Transform *transform = g_new(Transform, 1);
  *transform = (Transform){.callback = g_bytes_ref(code), .stores = stores};
  return make_plans(transform, shape, axes, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
}

void transform_free(Transform *transform) {
  if (!transform)
    return;
  for (int i = 0; i < transform->handle_count; i++)
    cufftDestroy(transform->handles[i]);
  g_bytes_unref(transform->callback);
  g_mutex_clear(&transform->lock);
  g_free(transform);
}

gsize transform_work_bytes(const Transform *transform) {
  return transform->work_bytes;
}

int transform_chunk(const Transform *transform, int remaining) {
  return remaining >= transform->chunk ? transform->chunk : 1;
}

gboolean transform_run(Transform *transform, gboolean inverse, const void *in, void *out,
                       int frames, void *work, cudaStream_t stream, GError **error) {
  if (transform->handle_count == 0)
    return in == out || cuda_check(cudaMemcpyAsync(out, in, frames * transform->frame_bytes,
                                                   cudaMemcpyDeviceToDevice, stream),
                                   "copy", error);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transform->lock);
  cufftHandle handle = transform->handles[frames > 1 ? WHOLE_CHUNK : ONE_FRAME];
  return check(cufftSetStream(handle, stream), "take a stream", error) &&
         (transform->work_bytes == 0 ||
          check(cufftSetWorkArea(handle, work), "take its work area", error)) &&
         check(cufftXtExec(handle, (void *)in, out, inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
               "transform", error);
}
