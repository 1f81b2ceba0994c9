/* A detector's own list of the pixels that give no data. It never changes once it is shared, so
 * any thread may hold a reference, and two masks at one address are the same. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  int width, height;
  guint32 flags[]; /* for each pixel, as in NeXus's pixel_mask */
} GfPixelMask;

/* NeXus keeps the upper bits for remarks, such as that a pixel is interpolated. */
static inline gboolean gf_flags_mean_no_data(guint32 flags) {
  return (flags & 0xffff) != 0;
}

/* With no pixel flagged, for the caller to fill in. */
GfPixelMask *gf_pixel_mask_new(int width, int height, GError **error);
GfPixelMask *gf_pixel_mask_ref(GfPixelMask *mask);
void gf_pixel_mask_unref(GfPixelMask *mask);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPixelMask, gf_pixel_mask_unref)

static inline gsize gf_pixel_mask_pixels(const GfPixelMask *mask) {
  return (gsize)mask->width * mask->height;
}

/* Either may be NULL. */
gboolean gf_pixel_masks_are_equal(const GfPixelMask *a, const GfPixelMask *b);

G_END_DECLS
