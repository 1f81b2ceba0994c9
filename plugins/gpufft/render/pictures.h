/* gpurender's pictures of frames and spectra, one for each, drawn on the device. */
#pragma once

#include "gst/gpufft/joining.h"
#include "plugins/gpufft/render/legends.h"
#include "plugins/gpufft/render/outlet.h"

typedef struct {
  GfRenderParameters parameters;
  Legends legends;
  GfLastStep step; /* the same, where a transform could do it */
  gsize picture_bytes;
  int pictures_a_run;
} Pictures;

/* For `accepts`: the step that `configure` would come to for such frames. */
GfLastStep pictures_foresee_step(GfElement *element, const GfFrameInfo *frames);

/* The element's functions of these names, for frames. */
GstCaps *pictures_configure(Pictures *self, GfElement *element, PictureOutlet *outlet,
                            GError **error);
gboolean pictures_process(Pictures *self, GfElement *element, PictureOutlet *outlet, GfInput *input,
                          GError **error);
