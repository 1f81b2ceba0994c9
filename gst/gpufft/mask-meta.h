/* A source's pixel mask, on each of its buffers. The samples under it stay as the detector gave
 * them, so that a recording keeps them. The first processing element marks them as having no data,
 * and does not pass the mask on. */
#pragma once

#include <gst/gst.h>

#include "core/pixel-mask.h"

/* Takes a reference of its own. The mask has the size of the buffer's frames; NULL adds nothing. */
void gf_buffer_add_pixel_mask(GstBuffer *buffer, GfPixelMask *mask);

/* NULL if there is none. It lasts as long as the buffer. */
GfPixelMask *gf_buffer_get_pixel_mask(GstBuffer *buffer);
