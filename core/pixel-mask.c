#include "core/pixel-mask.h"

#include <string.h>

#include "core/frame.h"
#include "core/host-memory.h"

GfPixelMask *gf_pixel_mask_new(int width, int height, GError **error) {
  gsize bytes = sizeof(GfPixelMask) + sizeof(guint32) * width * height;
  if (!gf_check_frame_size(width, height, error) || !gf_host_memory_check(bytes, error))
    return NULL;
  GfPixelMask *mask = g_atomic_rc_box_alloc0(bytes);
  mask->width = width;
  mask->height = height;
  return mask;
}

GfPixelMask *gf_pixel_mask_ref(GfPixelMask *mask) {
  return g_atomic_rc_box_acquire(mask);
}

void gf_pixel_mask_unref(GfPixelMask *mask) {
  g_atomic_rc_box_release(mask);
}

gboolean gf_pixel_masks_are_equal(const GfPixelMask *a, const GfPixelMask *b) {
  return a == b || (a && b && a->width == b->width && a->height == b->height &&
                    memcmp(a->flags, b->flags, sizeof *a->flags * gf_pixel_mask_pixels(a)) == 0);
}
