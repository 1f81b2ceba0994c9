/* Sends gpurender's pictures on: as they are, or copied to CUDAMemory where the caps say so. */
#pragma once

#include "gst/gpufft/element.h"

typedef struct {
  GstCaps *cuda_caps; /* NULL for ordinary memory */
  GstVideoInfo video;
  GstBufferPool *pool;
} PictureOutlet;

/* `caps` are those that `configure` is about to return. */
void picture_outlet_configure(PictureOutlet *outlet, GstCaps *caps);
void picture_outlet_clear(PictureOutlet *outlet);
/* As gf_element_push, for a picture in memory of ours. */
gboolean picture_outlet_push(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                             GError **error);
