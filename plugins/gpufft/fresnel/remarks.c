#include "plugins/gpufft/fresnel/remarks.h"

typedef enum {
  ODD_WAVELENGTH = 1,
  ODD_PIXEL_SIZE = 2,
  ODD_DISTANCE = 4,
  WRONG_RANGE = 8,
  NO_STEP = 16,
  TWIN_PHASE = 32
} Remark;

typedef struct {
  GfElement *element;
  guint *said;
} Speaker;

static gboolean is_new(Speaker speaker, Remark remark) {
  gboolean first_time = !(*speaker.said & remark);
  *speaker.said |= remark;
  return first_time;
}

static void suspect_units(Speaker speaker, Remark remark, const char *name, double value,
                          const char *example) {
  if (is_new(speaker, remark))
    gf_post_warning(
        speaker.element, "%s=%s looks like a slip of units. %s: %s", name, gf_number(value).text,
        g_str_equal(name, "energy") ? "It is in electronvolts" : "Lengths are in metres", example);
}

static gboolean is_odd_length(double metres) {
  return metres > 0.01 || metres < 1e-13;
}

static void remark_on_light_and_pixels(Speaker speaker, const GfOptics *optics) {
  const FresnelSettings *settings = speaker.element->settings;
  double dx = optics->pixel_size_x, dy = optics->pixel_size_y, energy = settings->energy;
  gboolean no_x_ray = settings->method == GF_METHOD_PAGANIN && energy < 200;
  if (energy > 0 && (no_x_ray || is_odd_length(gf_wavelength_of(energy))))
    suspect_units(speaker, ODD_WAVELENGTH, "energy", energy, "20 keV is 20e3");
  if (settings->wavelength > 0 && is_odd_length(settings->wavelength))
    suspect_units(speaker, ODD_WAVELENGTH, "wavelength", settings->wavelength, "532 nm is 532e-9");
  if (is_odd_length(dx) || is_odd_length(dy))
    suspect_units(speaker, ODD_PIXEL_SIZE, is_odd_length(dx) ? "pixel-size" : "pixel-size-y",
                  is_odd_length(dx) ? dx : dy, "3.45 um is 3.45e-6");
}

/* The distance up to which a transfer function is sampled finely enough, and from which a chirp is.
 * Nothing wraps along a side of one pixel. */
static double reach_of(const GfPropagateSpec *spec, const GfOptics *optics) {
  double dx = optics->pixel_size_x, dy = optics->pixel_size_y;
  return fmin(spec->shape.width > 1 ? spec->padded_width * dx * dx : INFINITY,
              spec->shape.height > 1 ? spec->padded_height * dy * dy : INFINITY) /
         optics->wavelength;
}

static void remark_on_distance(Speaker speaker, const GfPropagateSpec *spec,
                               const GfOptics *optics) {
  const FresnelSettings *settings = speaker.element->settings;
  double reach = reach_of(spec, optics), z = fabs(optics->distance);
  if (spec->method == GF_METHOD_SINGLE_FFT) {
    if (z < reach && isfinite(reach) && is_new(speaker, WRONG_RANGE))
      gf_post_info(speaker.element,
                   "At distance=%s, under %s m, single-fft's output is smaller than the frame, and "
                   "what lies outside wraps round. If that shows, use method=fresnel",
                   gf_number(optics->distance).text, gf_rounded_number(reach).text);
    return;
  }
  if (z >= 1 && z > 50 * reach)
    suspect_units(speaker, ODD_DISTANCE, "distance", optics->distance, "13 mm is 13e-3");
  double last = fresnel_plane_distance(speaker.element, settings->planes - 1);
  double farthest = fabs(last) > z ? last : optics->distance;
  if (fabs(farthest) > reach && spec->method != GF_METHOD_PAGANIN && is_new(speaker, WRONG_RANGE))
    gf_post_info(
        speaker.element,
        "At distance=%s, beyond %s m, fine detail wraps round the frame. If that shows, %s",
        gf_number(farthest).text, gf_rounded_number(reach).text,
        spec->padding == GF_PADDING_NONE ? "set padding=edge" : "raise margin");
}

/* A real frame may also be a mask that light is sent through, so going forwards is no mistake. But
 * one that holds intensities, or has a focus to find, is a hologram. */
static void remark_on_sign(Speaker speaker, const GfPropagateSpec *spec, const GfOptics *optics) {
  const FresnelSettings *settings = speaker.element->settings;
  gboolean is_hologram = spec->input == GF_INPUT_INTENSITY || settings->autofocus != GF_FOCUS_OFF;
  gboolean shows_its_phase =
      spec->output == GF_PART_PHASE || (spec->output == GF_PART_ALL && is_hologram);
  if (shows_its_phase && optics->distance > 0 && !gf_format_is_complex(spec->shape.format) &&
      spec->method != GF_METHOD_PAGANIN && is_new(speaker, TWIN_PHASE))
    gf_post_info(speaker.element,
                 "At distance=%s a hologram shows its twin image, whose phase has the opposite "
                 "sign. The object lies at the negative distance",
                 gf_number(optics->distance).text);
}

void fresnel_remark(GfElement *element, const GfPropagateSpec *spec, const GfOptics *optics,
                    guint *said) { // NOLINT(readability-non-const-parameter): written by Speaker
  const FresnelSettings *settings = element->settings;
  Speaker speaker = {element, said};
  if (spec->method == GF_METHOD_GIVEN)
    return;
  if (settings->planes > 1 && settings->step == 0 && is_new(speaker, NO_STEP))
    gf_post_warning(element, "With step=0, all the planes=%d are the same. Set step, in metres",
                    settings->planes);
  remark_on_light_and_pixels(speaker, optics);
  remark_on_sign(speaker, spec, optics);
  if (!(*said & (ODD_WAVELENGTH | ODD_PIXEL_SIZE)))
    remark_on_distance(speaker, spec, optics);
}
