#include "plugins/gpufft/render/legend-drawing.h"
#include "plugins/gpufft/render/plot.h"
#include "plugins/gpufft/render/profile-plot.h"

GstCaps *plot_configure(Plot *plot, GfElement *element, PictureOutlet *outlet, GError **error) {
  g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
              "This build plots no histograms. Install Cairo and build with -Dcairo=enabled, or "
              "save the counts with stacksink");
  return NULL;
}

gboolean plot_process(Plot *plot, GfElement *element, PictureOutlet *outlet, GfInput *input,
                      GError **error) {
  g_return_val_if_reached(FALSE);
}

GstCaps *profile_plot_configure(ProfilePlot *plot, GfElement *element, PictureOutlet *outlet,
                                GError **error) {
  g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
              "This build plots no profiles. Install Cairo and build with -Dcairo=enabled, or "
              "save them with stacksink");
  return NULL;
}

gboolean profile_plot_process(ProfilePlot *plot, GfElement *element, PictureOutlet *outlet,
                              GfInput *input, GError **error) {
  g_return_val_if_reached(FALSE);
}

gboolean draw_legends(const LegendMarks *marks, const GfRenderSpec *picture, guint8 *pixels,
                      GError **error) {
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "This build draws no scale-bar or color-bar. Install Cairo and build with "
                 "-Dcairo=enabled");
}
