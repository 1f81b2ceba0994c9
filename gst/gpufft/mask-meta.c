#include "gst/gpufft/mask-meta.h"

#include <gst/video/video.h>

typedef struct {
  GstMeta parent;
  GfPixelMask *mask;
} MaskMeta;

static gboolean init(GstMeta *meta, gpointer mask, GstBuffer *buffer) {
  ((MaskMeta *)meta)->mask = gf_pixel_mask_ref(mask);
  return TRUE;
}

static void clear(GstMeta *meta, GstBuffer *buffer) {
  gf_pixel_mask_unref(((MaskMeta *)meta)->mask);
}

static gboolean transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  if (!GST_META_TRANSFORM_IS_COPY(type))
    return FALSE;
  gf_buffer_add_pixel_mask(to, ((MaskMeta *)meta)->mask);
  return TRUE;
}

static gpointer register_meta(gpointer unused) {
  /* By this tag, gf_copy_metas leaves it behind. */
  static const char *tags[] = {GST_META_TAG_VIDEO_SIZE_STR, NULL};
  GType api = gst_meta_api_type_register("GstGpuFftPixelMaskMetaAPI", tags);
  return (gpointer)gst_meta_register(api, "GstGpuFftPixelMaskMeta", sizeof(MaskMeta), init, clear,
                                     transform);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

void gf_buffer_add_pixel_mask(GstBuffer *buffer, GfPixelMask *mask) {
  if (mask)
    gst_buffer_add_meta(buffer, meta_info(), mask);
}

GfPixelMask *gf_buffer_get_pixel_mask(GstBuffer *buffer) {
  const MaskMeta *meta = (const MaskMeta *)gst_buffer_get_meta(buffer, meta_info()->api);
  return meta ? meta->mask : NULL;
}
