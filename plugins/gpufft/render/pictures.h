/* gpurender's pictures of frames and spectra, one for each, drawn on the device. */
#pragma once

#include "plugins/gpufft/render/legends.h"
#include "plugins/gpufft/render/outlet.h"

typedef struct {
  GfRenderParameters parameters;
  Legends legends;
  gsize picture_bytes;
  int pictures_a_run;
} Pictures;

/* The element's functions of these names, for frames. */
GstCaps *pictures_configure(Pictures *self, GfElement *element, PictureOutlet *outlet,
                            GError **error);
gboolean pictures_process(Pictures *self, GfElement *element, PictureOutlet *outlet, GfInput *input,
                          GError **error);
