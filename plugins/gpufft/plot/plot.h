/* gpurender's picture of a histogram. The counts are summed where they are, and only the plotted
 * ones come to the host. */
#pragma once

#include "core/operations/render.h"
#include "core/operations/sum-rows.h"
#include "gst/gpufft/element.h"

/* Where downstream leaves the size open. */
#define PLOT_WIDTH 800
#define PLOT_HEIGHT 500

typedef struct {
  GfRenderSpec picture; /* only its size, channels and stride */
  int stretch;
  double min, max;
  GfSumRowsParameters rows;
  char subject[64];
  GfBlock *sums;
} Plot;

/* Plans the element's task. `pixel` is the property, and the rest are the element's as they are
 * set, for the axis of the counts. */
gboolean plot_configure(Plot *plot, GfElement *element, const GfRenderSpec *picture,
                        const char *pixel, int stretch, double min, double max, GError **error);
GstBuffer *plot_draw(Plot *plot, GfElement *element, GfInput *input, GError **error);
void plot_clear(Plot *plot);
