#include "plugins/gpufft/optical-settings.h"

#define LEAST_X_RAY_ENERGY 200

gboolean optical_check(const OpticalSettings *settings, GError **error) {
  return settings->wavelength == 0 || settings->energy == 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength=%s and energy=%s say the same thing. Set only one of them",
                 gf_number(settings->wavelength).text, gf_number(settings->energy).text);
}

GfOptics optical_scaled(const OpticalSettings *settings, const GfOptics *camera, double distance) {
  double magnification = optical_magnification(settings, distance);
  GfOptics optics = *camera;
  optics.distance = distance / magnification;
  optics.pixel_size_x /= magnification;
  optics.pixel_size_y /= magnification;
  return optics;
}

double optical_true_distance(const OpticalSettings *settings, double apparent) {
  if (settings->source_distance == 0 || isinf(apparent))
    return apparent;
  return apparent / (0.5 + sqrt(0.25 + fabs(apparent) / settings->source_distance));
}

static double wavelength_in_vacuum(const OpticalSettings *settings, const GfBeam *beam) {
  double own = settings->energy > 0 ? gf_wavelength_of(settings->energy) : settings->wavelength;
  return own > 0 ? own : beam->wavelength;
}

gboolean optical_state(const OpticalSettings *settings, GfFrameInfo *out, GError **error) {
  out->beam.distance = 0;
  if (out->beam.wavelength > 0)
    out->beam.wavelength = wavelength_in_vacuum(settings, &out->beam);
  return gf_frame_info_state_pixel_size(out, settings->pixel_size, settings->pixel_size_y, error);
}

static gboolean require_pixel_size(const GfFrameInfo *out, GError **error) {
  if (out->pixel_size_x > 0)
    return TRUE;
  if (out->resampled)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The caps state no pixel size, and crop or binning has changed the pixels. "
                   "So " GF_STATE_PIXEL_SIZE_FIRST);
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "pixel-size is required, in metres and above 0, since the input states none: "
                 "pixel-size=3.45e-6, say");
}

gboolean optical_describe(const OpticalSettings *settings, double distance, GfFrameInfo *out,
                          GfOptics *optics, GError **error) {
  double in_vacuum = wavelength_in_vacuum(settings, &out->beam);
  if (in_vacuum <= 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "wavelength is required, in metres and above 0, since the input states none: "
                   "wavelength=532e-9 is green light. For X-rays, energy=20e3 (in electronvolts) "
                   "does as well");
  if (!optical_state(settings, out, error) || !require_pixel_size(out, error))
    return FALSE;
  GfOptics camera = {.wavelength = in_vacuum / settings->refractive_index,
                     .pixel_size_x = out->pixel_size_x,
                     .pixel_size_y = out->pixel_size_y};
  *optics = optical_scaled(settings, &camera, distance);
  out->pixel_size_x = optics->pixel_size_x;
  out->pixel_size_y = optics->pixel_size_y;
  out->resampled |= settings->source_distance > 0;
  return TRUE;
}

gboolean optical_settle_padded_size(const OpticalSettings *settings, const GfOptics *optics,
                                    GfPropagateSpec *spec, GError **error) {
  PaddedSizes sizes;
  if (!padded_sizes_list(spec, settings->margin, &sizes, error))
    return FALSE;
  *spec = sizes.specs[padded_sizes_choose(&sizes, optics)];
  return TRUE;
}

gboolean optical_check_distance(const OpticalSettings *settings, const GfOptics *optics,
                                double distance, GError **error) {
  double finest = fmin(optics->pixel_size_x, optics->pixel_size_y);
  return isfinite(optics->wavelength * distance * (1 / (finest * finest))) ||
         optical_refuse_phases(settings, optics, distance, error);
}

gboolean optical_refuse_phases(const OpticalSettings *settings, const GfOptics *optics,
                               double distance, GError **error) {
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength=%s, distance=%s and pixel-size=%s give phases too large to compute. "
                 "Lengths are in metres",
                 gf_number(optics->wavelength * settings->refractive_index).text,
                 gf_number(distance).text,
                 gf_number(fmin(optics->pixel_size_x, optics->pixel_size_y)).text);
}

void optical_warn_of_units(GfElement *element, const char *name, double value,
                           const char *example) {
  gf_post_warning(element, "%s=%s looks like a slip of units. %s: %s", name, gf_number(value).text,
                  g_str_equal(name, "energy") ? "It is in electronvolts" : "Lengths are in metres",
                  example);
}

static gboolean is_odd_length(double metres) {
  return metres > 0.01 || metres < 1e-13;
}

void optical_remark_on_units(GfElement *element, const OpticalSettings *settings,
                             const GfOptics *optics, gboolean is_x_ray, guint *said) {
  double dx = optics->pixel_size_x, dy = optics->pixel_size_y, energy = settings->energy;
  gboolean odd_energy = energy > 0 && ((is_x_ray && energy < LEAST_X_RAY_ENERGY) ||
                                       is_odd_length(gf_wavelength_of(energy)));
  gboolean odd_wavelength = settings->wavelength > 0 && is_odd_length(settings->wavelength);
  if ((odd_energy || odd_wavelength) && !(*said & OPTICAL_ODD_WAVELENGTH)) {
    *said |= OPTICAL_ODD_WAVELENGTH;
    if (odd_energy)
      optical_warn_of_units(element, "energy", energy, "20 keV is 20e3");
    else
      optical_warn_of_units(element, "wavelength", settings->wavelength, "532 nm is 532e-9");
  }
  if ((is_odd_length(dx) || is_odd_length(dy)) && !(*said & OPTICAL_ODD_PIXEL_SIZE)) {
    *said |= OPTICAL_ODD_PIXEL_SIZE;
    optical_warn_of_units(element, is_odd_length(dx) ? "pixel-size" : "pixel-size-y",
                          is_odd_length(dx) ? dx : dy, "3.45 um is 3.45e-6");
  }
}
