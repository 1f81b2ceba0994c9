/* What gpurender's pictures and plots share: their caps, which of them are due at `max-rate`, and
 * their way out, as they are or copied to CUDAMemory. */
#pragma once

#include "core/operations/render.h"
#include "gst/gpufft/element.h"
#include "plugins/gpufft/render/rate-limit.h"
#include "plugins/gpufft/render/settings.h"

typedef struct {
  RateLimit limit;
  guint64 untimed;    /* frames that came without a timestamp */
  double played;      /* seconds of pictures at `play-rate` */
  GstCaps *cuda_caps; /* NULL for ordinary memory */
  GstVideoInfo video;
  GstBufferPool *pool;
} PictureOutlet;

/* Gives the caps for `configure` to return, as near the size of `spec->relayout` as downstream
 * allows, and sets the spec's size, channels and stride by them. */
GstCaps *picture_outlet_negotiate(PictureOutlet *outlet, GfElement *element, GfRenderSpec *spec,
                                  GError **error);
/* Those of a picture of that size, if it is what downstream's `caps` would lead to; else 0. */
int picture_channels_at_size(const GstCaps *caps, int width, int height);
void picture_outlet_clear(PictureOutlet *outlet);
/* Of the input's frame `index`. Counts the frame if it is skipped. */
gboolean picture_outlet_is_due(PictureOutlet *outlet, GfElement *element, const GfInput *input,
                               int index);
/* Stamps and pushes that frame's picture, which it takes. */
gboolean picture_outlet_send(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                             const GfInput *input, int index, GError **error);
