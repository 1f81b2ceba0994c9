#include "plugins/gpufft/fresnel/remarks.h"

typedef enum {
  ODD_DISTANCE = OPTICAL_FIRST_FREE_REMARK,
  WRONG_RANGE = ODD_DISTANCE << 1,
  NO_STEP = ODD_DISTANCE << 2,
  TWIN_PHASE = ODD_DISTANCE << 3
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
  double reach = optical_true_distance(&settings->optical, reach_of(spec, optics));
  double z = fabs(optics->distance);
  if (spec->method == GF_METHOD_SINGLE_FFT) {
    if (z < reach && isfinite(reach) && is_new(speaker, WRONG_RANGE))
      gf_post_info(speaker.element,
                   "At distance=%s, under %s m, single-fft's output is smaller than the frame, and "
                   "what lies outside wraps round. If that shows, use method=fresnel",
                   gf_rounded_number(optics->distance).text, gf_rounded_number(reach).text);
    return;
  }
  if (z >= 1 && z > 50 * reach && is_new(speaker, ODD_DISTANCE))
    optical_warn_of_units(speaker.element, "distance", optics->distance, "13 mm is 13e-3");
  double last = fresnel_plane_distance(speaker.element, settings->planes - 1);
  double farthest = fabs(last) > z ? last : optics->distance;
  /* A hologram's object lies within the frame. What crosses the widest margin is only its twin. */
  gboolean is_harmless = spec->input == GF_INPUT_INTENSITY && spec->padding != GF_PADDING_NONE &&
                         settings->optical.margin < 0;
  if (fabs(farthest) > reach && !is_harmless && spec->method != GF_METHOD_PAGANIN &&
      is_new(speaker, WRONG_RANGE))
    gf_post_info(
        speaker.element,
        "At distance=%s, beyond %s m, fine detail wraps round the frame. If that shows, %s",
        gf_rounded_number(farthest).text, gf_rounded_number(reach).text,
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
                 gf_rounded_number(optics->distance).text);
}

void fresnel_remark(GfElement *element, const GfPropagateSpec *spec, const GfOptics *optics,
                    guint *said) {
  const FresnelSettings *settings = element->settings;
  Speaker speaker = {element, said};
  if (spec->method == GF_METHOD_GIVEN)
    return;
  if (settings->planes > 1 && settings->step == 0 && is_new(speaker, NO_STEP))
    gf_post_warning(element, "With step=0, all the planes=%d are the same. Set step, in metres",
                    settings->planes);
  optical_remark_on_units(element, &settings->optical, optics, spec->method == GF_METHOD_PAGANIN,
                          said);
  remark_on_sign(speaker, spec, optics);
  if (!(*said & (OPTICAL_ODD_WAVELENGTH | OPTICAL_ODD_PIXEL_SIZE)))
    remark_on_distance(speaker, spec, optics);
}
