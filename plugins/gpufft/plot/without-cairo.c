#include "plugins/gpufft/plot/plot.h"

gboolean plot_configure(Plot *plot, GfElement *element, const GfRenderSpec *picture,
                        const char *pixel, int stretch, double min, double max, GError **error) {
  return gf_fail(error, GF_ERROR_INPUT,
                 "This build plots no histograms. Install Cairo and build with -Dcairo=enabled, or "
                 "save the counts with stacksink");
}

GstBuffer *plot_draw(Plot *plot, GfElement *element, GfInput *input, GError **error) {
  g_return_val_if_reached(NULL);
}

void plot_clear(Plot *plot) {}
