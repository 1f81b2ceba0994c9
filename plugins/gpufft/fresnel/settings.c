#include "plugins/gpufft/fresnel/settings.h"

#define MOST_PLANES 65536

typedef FresnelSettings Settings;

static const char *const method_names[] = {"fresnel", "angular-spectrum", "paganin", "single-fft",
                                           NULL};
static const char *const input_names[] = {"field", "intensity", NULL};
static const char *const output_names[] = {"field",     "",      "",  "amplitude",
                                           "intensity", "phase", NULL};
static const char *const padding_names[] = {"none", "edge", "reflect", "mean", "zero", NULL};
static const char *const autofocus_names[] = {"off", "amplitude", "phase", NULL};

const GfProperty fresnel_properties[] = {
    GF_CHOICE("method", method,
              "paganin retrieves X-ray phase, and single-fft is for long distances",
              .names = method_names),
    GF_NUMBER("wavelength", wavelength, "In metres, in vacuum; this or energy is required",
              GF_POSITIVE),
    GF_NUMBER("energy", energy, "Of a photon, in electronvolts", GF_POSITIVE),
    GF_NUMBER("pixel-size", pixel_size, "In metres; required unless the caps give it", GF_POSITIVE),
    GF_NUMBER("pixel-size-y", pixel_size_y, "In metres, where it differs from pixel-size",
              GF_POSITIVE),
    GF_NUMBER("distance", distance, "In metres, of either sign", GF_FINITE,
              .flags = GST_PARAM_CONTROLLABLE),
    GF_NUMBER("refractive-index", refractive_index, "Of the medium", GF_POSITIVE, .initial = 1),
    GF_NUMBER("delta-beta", delta_beta, "The material's delta over its beta; paganin requires it",
              GF_POSITIVE),
    GF_CHOICE("input", input, "field takes samples as they are, intensity their square roots",
              .names = input_names),
    GF_CHOICE("output", output, "What to output of the propagated field", .names = output_names),
    GF_AUTO_CHOICE("padding", padding,
                   "What lies round the frame; auto is edge for paganin, else none (periodic)",
                   .names = padding_names),
    GF_INT("margin", margin, "The least padding on each side, in pixels (-1: half the side)",
           .initial = -1, .min = 0, .max = GF_MAX_SIDE),
    GF_INPUT_FILE("transfer-function", transfer_function,
                  "A file to use as H: one frame of the padded size, with zero frequency first"),
    GF_BOOLEAN("conjugate", conjugate, "Use the conjugate of transfer-function", .initial = FALSE),
    GF_INT("planes", planes, "Output so many planes for each frame, from distance on", .initial = 1,
           .min = 1, .max = MOST_PLANES),
    GF_NUMBER("step", step, "From one plane to the next, in metres", GF_FINITE),
    GF_CHOICE("autofocus", autofocus,
              "Set distance to where absorbing (amplitude) or clear (phase) objects are sharp",
              .names = autofocus_names),
    GF_NUMBER("focus-min", focus_min, "The least distance that autofocus tries", GF_FINITE),
    GF_NUMBER("focus-max", focus_max, "The greatest distance that autofocus tries", GF_FINITE),
    GF_STRING("focus-roi", focus_roi, "The region that autofocus looks at, as x,y,width,height"),
    GF_INT("focus-interval", focus_interval, "Focus on every so many frames (0: the first only)",
           .min = 0, .max = G_MAXINT),
    GF_PRECISION_PROPERTY,
    {0}};

static GfMethod method_of(const Settings *settings) {
  return gf_is_set(settings->transfer_function) ? GF_METHOD_GIVEN : (GfMethod)settings->method;
}

static GfPadding padding_of(const Settings *settings) {
  if (settings->padding != GF_UNSTATED)
    return settings->padding;
  return settings->method == GF_METHOD_PAGANIN ? GF_PADDING_EDGE : GF_PADDING_NONE;
}

static gboolean check_given_transfer(const Settings *settings, GError **error) {
  if (settings->method == GF_METHOD_PAGANIN || settings->method == GF_METHOD_SINGLE_FFT)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "transfer-function takes the place of method=%s. Leave one of them out",
                   method_names[settings->method]);
  return (settings->planes == 1 && settings->autofocus == GF_FOCUS_OFF) ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "%s varies the distance, on which a transfer-function does not depend. Leave one "
                 "of them out",
                 settings->planes > 1 ? "planes" : "autofocus");
}

static gboolean check_light(const Settings *settings, GError **error) {
  if (settings->wavelength > 0 && settings->energy > 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "wavelength=%s and energy=%s say the same thing. Set only one of them",
                   gf_number(settings->wavelength).text, gf_number(settings->energy).text);
  return settings->wavelength > 0 || settings->energy > 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength is required, in metres and above 0: wavelength=532e-9 is green light. "
                 "For X-rays, energy=20e3 (in electronvolts) does as well");
}

static gboolean check_paganin(const Settings *settings, GError **error) {
  double least = fmin(settings->distance, fresnel_plane_distance(settings, settings->planes - 1));
  if (settings->delta_beta == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "method=paganin needs delta-beta, the material's delta over its beta: "
                   "delta-beta=1000 suits soft tissue at 20 keV");
  if (least < 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "method=paganin takes the distance from the sample to the detector, which is 0 "
                   "or more, but %s=%s",
                   settings->distance < 0 ? "distance" : "the last of the planes has distance",
                   gf_number(least).text);
  return settings->autofocus == GF_FOCUS_OFF ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "method=paganin only smooths, so autofocus has nothing to find. Set distance, or "
                 "use method=fresnel");
}

static gboolean check_single_fft(const Settings *settings, GError **error) {
  const char *refused = settings->planes > 1                      ? "planes"
                        : settings->autofocus != GF_FOCUS_OFF     ? "autofocus"
                        : padding_of(settings) != GF_PADDING_NONE ? "padding"
                                                                  : NULL;
  if (refused)
    return gf_fail(
        error, GF_ERROR_SETTINGS,
        "method=single-fft does not go with %s, since its output's pixel size depends on "
        "the distance and the frame's size. Leave %s out, or use method=fresnel",
        refused, refused);
  return settings->distance != 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "method=single-fft is for long distances, and has no result at distance=0. Set "
                 "distance, or use method=fresnel");
}

gboolean fresnel_check_settings(const Settings *settings, GError **error) {
  if (method_of(settings) == GF_METHOD_GIVEN)
    return check_given_transfer(settings, error);
  if (settings->conjugate)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "conjugate applies to a transfer-function, and none is set. To propagate the "
                   "other way, change the sign of distance");
  if (!check_light(settings, error) ||
      (settings->method == GF_METHOD_PAGANIN && !check_paganin(settings, error)) ||
      (settings->method == GF_METHOD_SINGLE_FFT && !check_single_fft(settings, error)))
    return FALSE;
  return settings->autofocus == GF_FOCUS_OFF || settings->focus_min < settings->focus_max ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "autofocus needs a range to search, in metres, but focus-min=%s is not under "
                 "focus-max=%s. Try focus-min=1e-3 focus-max=30e-3",
                 gf_number(settings->focus_min).text, gf_number(settings->focus_max).text);
}

gboolean fresnel_check_distance(const Settings *settings, const GfOptics *optics, double distance,
                                GError **error) {
  double finest = fmin(optics->pixel_size_x, optics->pixel_size_y);
  double turns = optics->wavelength * distance * (1 / (finest * finest));
  gboolean computable =
      isfinite(turns) && (settings->method != GF_METHOD_SINGLE_FFT ||
                          isfinite((double)GF_MAX_PIXELS * GF_MAX_PIXELS / turns));
  return computable || method_of(settings) == GF_METHOD_GIVEN ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength=%s, distance=%s and pixel-size=%s give phases too large to compute. "
                 "Lengths are in metres",
                 gf_number(optics->wavelength * settings->refractive_index).text,
                 gf_number(distance).text, gf_number(finest).text);
}

static gboolean check_input(const GfFrameInfo *in, const Settings *settings, GError **error) {
  if (gf_frame_is_spectrum(in))
    return gf_fail(error, GF_ERROR_INPUT,
                   "The input is a spectrum (domain=frequency), but gpufresnel takes frames and "
                   "transforms them itself. Leave gpufft out, or put gpuifft after it");
  if (settings->method == GF_METHOD_PAGANIN && gf_format_is_complex(in->format))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "method=paganin needs real intensities, and these frames are %s. Put gpuconvert "
                   "part=intensity before it",
                   gf_format_names[in->format]);
  if (settings->input == GF_INPUT_INTENSITY && gf_format_is_complex(in->format))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "input=intensity needs real frames, and these are %s. Use input=field",
                   gf_format_names[in->format]);
  return TRUE;
}

static gboolean settle_pixel_size(const Settings *settings, GfFrameInfo *out, GError **error) {
  if (settings->pixel_size > 0)
    out->pixel_size_x = out->pixel_size_y = settings->pixel_size;
  if (settings->pixel_size_y > 0)
    out->pixel_size_y = settings->pixel_size_y;
  if (out->pixel_size_y == 0)
    out->pixel_size_y = out->pixel_size_x;
  return out->pixel_size_x > 0 || method_of(settings) == GF_METHOD_GIVEN ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "pixel-size is required, in metres and above 0, since the caps state none: "
                 "pixel-size=3.45e-6, say");
}

static int padded_side(const Settings *settings, int side) {
  int margin = settings->margin < 0 ? side / 2 : settings->margin;
  return padding_of(settings) == GF_PADDING_NONE ? side
                                                 : (int)gf_smooth_length(side + 2LL * margin);
}

static gboolean settle_spec(const GfElement *element, GfPropagateSpec *spec, GError **error) {
  const Settings *settings = element->settings;
  *spec = (GfPropagateSpec){.shape = gf_element_shape(element, settings->precision),
                            .padded_width = padded_side(settings, element->in.frame.width),
                            .padded_height = padded_side(settings, element->in.frame.height),
                            .padding = padding_of(settings),
                            .method = method_of(settings),
                            .input = settings->input,
                            .output = settings->output};
  if (spec->method == GF_METHOD_PAGANIN) {
    spec->input = GF_INPUT_FIELD;
    spec->output = spec->output == GF_PART_ALL ? GF_PART_INTENSITY : spec->output;
  }
  if (gf_check_frame_size(spec->padded_width, spec->padded_height, error))
    return TRUE;
  g_prefix_error(error, "padding=%s with margin=%d makes the frame too large; lower the margin. ",
                 padding_names[spec->padding], settings->margin);
  return FALSE;
}

/* Each plane is a frame of the output. */
static gboolean count_planes(int planes, GfFrameInfo *out, GError **error) {
  if (out->frames_per_buffer > G_MAXINT / planes)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "planes=%d for each of %d frames a buffer are too many. Lower one of them",
                   planes, out->frames_per_buffer);
  out->frames_per_buffer *= planes;
  if (!gst_util_fraction_multiply(out->rate_numerator, out->rate_denominator, planes, 1,
                                  &out->rate_numerator, &out->rate_denominator)) {
    out->rate_numerator = 0;
    out->rate_denominator = 1;
  }
  return TRUE;
}

gboolean fresnel_describe(const GfElement *element, GfPropagateSpec *spec, GfOptics *optics,
                          GfFrameInfo *out, GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  if (!check_input(in, settings, error) || !settle_spec(element, spec, error))
    return FALSE;
  *out = gf_frame_info_derived(in, gf_propagate_output_format(spec), GF_DOMAIN_SPACE);
  if (!settle_pixel_size(settings, out, error))
    return FALSE;
  double in_vacuum =
      settings->energy > 0 ? gf_wavelength_of(settings->energy) : settings->wavelength;
  *optics = (GfOptics){.distance = settings->distance,
                       .wavelength = in_vacuum / settings->refractive_index,
                       .pixel_size_x = out->pixel_size_x,
                       .pixel_size_y = out->pixel_size_y,
                       .delta_beta = settings->delta_beta};
  if (spec->method != GF_METHOD_SINGLE_FFT)
    return count_planes(settings->planes, out, error);
  out->pixel_size_x = gf_far_pixel_size(optics, out->width, optics->pixel_size_x);
  out->pixel_size_y = gf_far_pixel_size(optics, out->height, optics->pixel_size_y);
  return fresnel_check_distance(settings, optics, settings->distance, error);
}
