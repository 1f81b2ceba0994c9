#include "plugins/gpufft/fresnel/settings.h"

#define MOST_PLANES 65536
#define MOST_PARTS_FOR_A_MARGIN 64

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
    GF_NUMBER("wavelength", wavelength,
              "In metres, in vacuum; with neither this nor energy, the caps' wavelength",
              GF_POSITIVE),
    GF_NUMBER("energy", energy, "Of a photon, in electronvolts", GF_POSITIVE),
    GF_NUMBER("pixel-size", pixel_size, "In metres; required unless the caps give it", GF_POSITIVE),
    GF_NUMBER("pixel-size-y", pixel_size_y, "In metres, where it differs from pixel-size",
              GF_POSITIVE),
    GF_NUMBER("distance", distance,
              "In metres; negative goes back to the object. Until it is set, the caps give it",
              GF_FINITE, .flags = GST_PARAM_CONTROLLABLE),
    GF_NUMBER("refractive-index", refractive_index, "Of the medium", GF_POSITIVE, .initial = 1),
    GF_NUMBER("delta-beta", delta_beta, "The material's delta over its beta; paganin requires it",
              GF_POSITIVE),
    GF_CHOICE("input", input, "field takes samples as they are, intensity their square roots",
              .names = input_names),
    GF_CHOICE("output", output, "What to output of the propagated field", .names = output_names),
    GF_AUTO_CHOICE("padding", padding,
                   "What lies round the frame; auto is edge for real frames, and none (periodic) "
                   "for complex ones, transfer-function and single-fft",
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
    GF_FILL_PROPERTY,
    GF_PRECISION_PROPERTY,
    {0}};

static GfMethod method_of(const Settings *settings) {
  return gf_is_set(settings->transfer_function) ? GF_METHOD_GIVEN : (GfMethod)settings->method;
}

/* A camera sees a part of a wider wave, whose left edge does not go on at its right. */
static GfPadding padding_of(const Settings *settings, GfFormat format) {
  if (settings->padding != GF_UNSTATED)
    return settings->padding;
  GfMethod method = method_of(settings);
  gboolean is_periodic =
      gf_format_is_complex(format) || method == GF_METHOD_GIVEN || method == GF_METHOD_SINGLE_FFT;
  return is_periodic ? GF_PADDING_NONE : GF_PADDING_EDGE;
}

static gboolean has_distance(const Settings *settings) {
  return settings->distance != FRESNEL_NO_DISTANCE;
}

/* The caps measure from the sample to the detector, as paganin does. The others go back. */
double fresnel_distance(const GfElement *element) {
  const Settings *settings = element->settings;
  double stated = element->in.frame.beam.distance;
  if (has_distance(settings))
    return settings->distance;
  return settings->method == GF_METHOD_PAGANIN || stated == 0 ? stated : -stated;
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
  return settings->wavelength == 0 || settings->energy == 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength=%s and energy=%s say the same thing. Set only one of them",
                 gf_number(settings->wavelength).text, gf_number(settings->energy).text);
}

/* The properties correct what the caps state. */
static gboolean settle_wavelength(const Settings *settings, GfBeam *beam, double *in_vacuum,
                                  GError **error) {
  double own = settings->energy > 0 ? gf_wavelength_of(settings->energy) : settings->wavelength;
  *in_vacuum = own > 0 ? own : beam->wavelength;
  if (beam->wavelength > 0)
    beam->wavelength = *in_vacuum;
  return *in_vacuum > 0 || method_of(settings) == GF_METHOD_GIVEN ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength is required, in metres and above 0, since the caps state none: "
                 "wavelength=532e-9 is green light. For X-rays, energy=20e3 (in electronvolts) "
                 "does as well");
}

static gboolean check_paganin_distance(const Settings *settings, double distance, GError **error) {
  double least = fmin(distance, distance + (settings->planes - 1) * settings->step);
  return least >= 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "method=paganin takes the distance from the sample to the detector, which is 0 "
                 "or more, but %s=%s",
                 distance < 0 ? "distance" : "the last of the planes has distance",
                 gf_number(least).text);
}

static gboolean check_far_distance(double distance, GError **error) {
  return distance != 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "method=single-fft is for long distances, and has no result at distance=0. Set "
                 "distance, or use method=fresnel");
}

static gboolean check_paganin(const Settings *settings, GError **error) {
  if (settings->delta_beta == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "method=paganin needs delta-beta, the material's delta over its beta: "
                   "delta-beta=1000 suits soft tissue at 20 keV");
  if (has_distance(settings) && !check_paganin_distance(settings, settings->distance, error))
    return FALSE;
  return settings->autofocus == GF_FOCUS_OFF ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "method=paganin only smooths, so autofocus has nothing to find. Set distance, or "
                 "use method=fresnel");
}

static gboolean check_single_fft(const Settings *settings, GError **error) {
  const char *refused = settings->planes > 1                  ? "planes"
                        : settings->autofocus != GF_FOCUS_OFF ? "autofocus"
                        : settings->padding > GF_PADDING_NONE ? "padding"
                                                              : NULL;
  if (refused)
    return gf_fail(
        error, GF_ERROR_SETTINGS,
        "method=single-fft does not go with %s, since its output's pixel size depends on "
        "the distance and the frame's size. Leave %s out, or use method=fresnel",
        refused, refused);
  return check_far_distance(settings->distance, error);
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
                 "focus-max=%s. Try focus-min=-30e-3 focus-max=-1e-3",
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

gboolean fresnel_check_planes(const GfElement *element, const GfOptics *optics, GError **error) {
  const Settings *settings = element->settings;
  double first = fresnel_distance(element);
  if (settings->method == GF_METHOD_PAGANIN && !has_distance(settings) && first == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "method=paganin needs distance, from the sample to the detector and in metres, "
                   "since the caps state none: distance=0.1, say");
  if (settings->method == GF_METHOD_PAGANIN && !check_paganin_distance(settings, first, error))
    return FALSE;
  return fresnel_check_distance(settings, optics, first, error) &&
         fresnel_check_distance(settings, optics,
                                fresnel_plane_distance(element, settings->planes - 1), error);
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
  if (!gf_frame_info_state_pixel_size(out, settings->pixel_size, settings->pixel_size_y, error))
    return FALSE;
  if (out->pixel_size_x > 0 || method_of(settings) == GF_METHOD_GIVEN)
    return TRUE;
  if (out->resampled)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The caps state no pixel size, and crop or binning has changed the pixels. "
                   "So " GF_STATE_PIXEL_SIZE_FIRST);
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "pixel-size is required, in metres and above 0, since the caps state none: "
                 "pixel-size=3.45e-6, say");
}

static int padded_side(int side, int margin, int parts) {
  return (int)gf_smooth_length(side + 2LL * (margin < 0 ? side / parts : margin));
}

/* The usual margin is half of each side, or a smaller part of it where that is over the limits. */
static gboolean settle_padded_size(int margin, GfPropagateSpec *spec, GError **error) {
  for (int parts = 2; parts <= MOST_PARTS_FOR_A_MARGIN; parts *= 2) {
    spec->padded_width = padded_side(spec->shape.width, margin, parts);
    spec->padded_height = padded_side(spec->shape.height, margin, parts);
    if (gf_check_frame_size(spec->padded_width, spec->padded_height, NULL))
      return TRUE;
  }
  gf_check_frame_size(spec->padded_width, spec->padded_height, error);
  g_prefix_error(error,
                 "padding=%s with margin=%d makes the frame too large; lower the margin, or set "
                 "padding=none. ",
                 padding_names[spec->padding], margin);
  return FALSE;
}

static gboolean settle_spec(const GfElement *element, GfPropagateSpec *spec, GError **error) {
  const Settings *settings = element->settings;
  *spec = (GfPropagateSpec){.shape = gf_element_shape(element, settings->precision),
                            .padded_width = element->in.frame.width,
                            .padded_height = element->in.frame.height,
                            .padding = padding_of(settings, element->in.frame.format),
                            .method = method_of(settings),
                            .input = settings->input,
                            .output = settings->output};
  if (spec->method == GF_METHOD_PAGANIN) {
    spec->input = GF_INPUT_FIELD;
    spec->output = spec->output == GF_PART_ALL ? GF_PART_INTENSITY : spec->output;
  }
  return spec->padding == GF_PADDING_NONE || settle_padded_size(settings->margin, spec, error);
}

/* Each plane is a frame of the output. */
static gboolean count_planes(int planes, GfFrameInfo *out, GError **error) {
  if (out->frames_per_buffer > G_MAXINT / planes)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "planes=%d for each of %d frames a buffer are too many. Lower one of them",
                   planes, out->frames_per_buffer);
  out->frames_per_buffer *= planes;
  gf_frame_info_scale_rate(out, planes, 1);
  return TRUE;
}

gboolean fresnel_describe(const GfElement *element, GfPropagateSpec *spec, GfOptics *optics,
                          GfFrameInfo *out, GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  if (!check_input(in, settings, error) || !settle_spec(element, spec, error))
    return FALSE;
  *out = gf_frame_info_derived(in, gf_propagate_output_format(spec), GF_DOMAIN_SPACE);
  out->beam.distance = 0; /* The frames no longer lie at the detector. */
  double in_vacuum = 0;
  if (!settle_wavelength(settings, &out->beam, &in_vacuum, error) ||
      !settle_pixel_size(settings, out, error))
    return FALSE;
  *optics = (GfOptics){.distance = fresnel_distance(element),
                       .wavelength = in_vacuum / settings->refractive_index,
                       .pixel_size_x = out->pixel_size_x,
                       .pixel_size_y = out->pixel_size_y,
                       .delta_beta = settings->delta_beta};
  if (spec->method != GF_METHOD_SINGLE_FFT)
    return count_planes(settings->planes, out, error);
  out->pixel_size_x = gf_far_pixel_size(optics, out->width, optics->pixel_size_x);
  out->pixel_size_y = gf_far_pixel_size(optics, out->height, optics->pixel_size_y);
  out->resampled = TRUE;
  out->beam.has_center = FALSE;
  return check_far_distance(optics->distance, error) &&
         fresnel_check_distance(settings, optics, optics->distance, error);
}
