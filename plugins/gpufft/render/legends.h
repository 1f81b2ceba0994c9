/* A scale bar and a colour bar, drawn on the host over a picture. */
#pragma once

#include "core/operations/render.h"
#include "gst/gpufft/element.h"

typedef struct {
  GfRenderSpec picture;
  double pixel_size; /* of the picture, along x; 0 for no scale bar */
  gboolean has_color_bar;
} Legends;

gboolean legends_configure(Legends *self, const GfElement *element, const GfRenderSpec *picture,
                           GError **error);

static inline gboolean legends_are_wanted(const Legends *self) {
  return self->pixel_size > 0 || self->has_color_bar;
}

/* The picture of the input's frame `index`, with the legends, in host memory. The element's task
 * is that of gf_op_render. */
GstBuffer *legends_render(const Legends *self, GfElement *element, GfInput *input, int index,
                          GfRenderParameters look, GError **error);
