#include "plugins/gpufft/picture-outlet.h"

#include "gst/gpufft/cuda-memory.h"

void picture_outlet_clear(PictureOutlet *outlet) {
  if (outlet->pool)
    gst_buffer_pool_set_active(outlet->pool, FALSE);
  gst_clear_object(&outlet->pool);
  gst_clear_caps(&outlet->cuda_caps);
}

void picture_outlet_configure(PictureOutlet *outlet, GstCaps *caps) {
  if (outlet->cuda_caps && gst_caps_is_equal(outlet->cuda_caps, caps))
    return;
  picture_outlet_clear(outlet);
  if (gf_caps_name_cuda_memory(caps) && gst_video_info_from_caps(&outlet->video, caps))
    outlet->cuda_caps = gst_caps_ref(caps);
}

static GstBuffer *take_cuda_buffer(PictureOutlet *outlet, GfElement *element, GError **error) {
  if (!outlet->pool) {
    g_autoptr(GstQuery) allocation = gst_query_new_allocation(outlet->cuda_caps, TRUE);
    gf_element_ask_downstream(element, allocation);
    outlet->pool = gf_cuda_pool_for(allocation, element->device, error);
  }
  GstBuffer *buffer = NULL;
  if (outlet->pool && gst_buffer_pool_acquire_buffer(outlet->pool, &buffer, NULL) != GST_FLOW_OK)
    g_set_error(error, GF_ERROR, GF_ERROR_MEMORY, "There is no CUDAMemory left for a picture");
  return buffer;
}

static GstBuffer *copy_to_cuda_memory(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                                      GError **error) {
  const GstVideoInfo *video = &outlet->video;
  g_autoptr(GstBuffer) copy = take_cuda_buffer(outlet, element, error);
  if (!copy)
    return NULL;
  const GstVideoMeta *meta = gst_buffer_get_video_meta(copy);
  GfPlane plane = {.offset = meta ? meta->offset[0] : 0,
                   .stride = meta ? meta->stride[0] : video->stride[0],
                   .row_bytes = (gsize)video->width * GST_VIDEO_INFO_COMP_PSTRIDE(video, 0),
                   .rows = video->height};
  GfSpan from = {0};
  gf_buffer_get_span(picture, &from);
  if (!gf_cuda_memory_write(element->stream, from, video->stride[0], copy, &plane, error))
    return NULL;
  gst_buffer_copy_into(copy, picture, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  return g_steal_pointer(&copy);
}

gboolean picture_outlet_push(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                             GError **error) {
  if (!outlet->cuda_caps)
    return gf_element_push(element, picture);
  GstBuffer *copy = copy_to_cuda_memory(outlet, element, picture, error);
  gst_buffer_unref(picture);
  return copy && gf_element_push(element, copy);
}
