/* gpufresnel's properties: which of them go together, and what they ask of a back end. */
#pragma once

#include "core/focus-search.h"
#include "gst/gpufft/element.h"

typedef struct {
  double wavelength, energy, pixel_size, pixel_size_y, distance, refractive_index, delta_beta;
  int method, input, output, padding, margin, precision;
  char *transfer_function;
  gboolean conjugate;
  int planes;
  double step;
  int autofocus, focus_interval;
  double focus_min, focus_max;
  char *focus_roi;
} FresnelSettings;

extern const GfProperty fresnel_properties[];

/* Refuses what no input could make right. */
gboolean fresnel_check_settings(const FresnelSettings *settings, GError **error);

/* For the element's input. `optics` is left without a given H. */
gboolean fresnel_describe(const GfElement *element, GfPropagateSpec *spec, GfOptics *optics,
                          GfFrameInfo *out, GError **error);

gboolean fresnel_check_distance(const FresnelSettings *settings, const GfOptics *optics,
                                double distance, GError **error);

static inline double fresnel_plane_distance(const FresnelSettings *settings, int plane) {
  return settings->distance + plane * settings->step;
}
