/* gpufresnel: propagates each frame through free space, to bring a hologram into focus.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 \
 *     ! gpufresnel wavelength=532e-9 distance=10e-3 output=amplitude \
 *     ! gpurender ! pngenc ! filesink location=focused.png
 */
#include "core/operations/propagate.h"
#include "plugins/gpufft/elements.h"

typedef struct {
  double wavelength, pixel_size, pixel_size_y, distance, refractive_index;
  int method, input, output, padding, margin, precision;
} Settings;

static const char *const method_names[] = {"fresnel", "angular-spectrum", NULL};
static const char *const input_names[] = {"field", "intensity", NULL};
static const char *const output_names[] = {"field",     "",      "",  "amplitude",
                                           "intensity", "phase", NULL};
static const char *const padding_names[] = {"none", "edge", "reflect", "mean", "zero", NULL};

static const GfProperty properties[] = {
    GF_CHOICE("method", method, "The transfer function", .names = method_names),
    GF_NUMBER("wavelength", wavelength, "In metres, in vacuum; required", GF_POSITIVE),
    GF_NUMBER("pixel-size", pixel_size, "In metres; required unless the caps give it", GF_POSITIVE),
    GF_NUMBER("pixel-size-y", pixel_size_y, "In metres, where it differs from pixel-size",
              GF_POSITIVE),
    GF_NUMBER("distance", distance, "In metres, of either sign", GF_FINITE,
              .flags = GST_PARAM_CONTROLLABLE),
    GF_NUMBER("refractive-index", refractive_index, "Of the medium", GF_POSITIVE, .initial = 1),
    GF_CHOICE("input", input, "field takes samples as they are, intensity their square roots",
              .names = input_names),
    GF_CHOICE("output", output, "What to output of the propagated field", .names = output_names),
    GF_AUTO_CHOICE("padding", padding, "What lies round the frame; auto is none, which is periodic",
                   .names = padding_names),
    GF_INT("margin", margin, "The least padding on each side, in pixels (-1: half the side)",
           .initial = -1, .min = 0, .max = GF_MAX_SIDE),
    GF_PRECISION_PROPERTY,
    {0}};

/* Each is said once. */
typedef enum { ODD_WAVELENGTH = 1, ODD_PIXEL_SIZE = 2, ODD_DISTANCE = 4, WRAPS_ROUND = 8 } Remark;

typedef struct {
  GfElement parent;
  GfFrameInfo out;
  guint remarks;
} GstGpuFresnel;
typedef GfElementClass GstGpuFresnelClass;
G_DEFINE_TYPE(GstGpuFresnel, gst_gpu_fresnel, GF_TYPE_ELEMENT)

static gboolean is_new(GstGpuFresnel *self, Remark remark) {
  gboolean first_time = !(self->remarks & remark);
  self->remarks |= remark;
  return first_time;
}

static void suspect_units(GstGpuFresnel *self, Remark remark, const char *name, double value,
                          const char *example) {
  if (is_new(self, remark))
    gf_post_warning(self, "%s=%s looks like a slip of units. Lengths are in metres: %s", name,
                    gf_number(value).text, example);
}

static gboolean is_odd_length(double metres) {
  return metres > 0.01 || metres < 1e-13;
}

static void remark_on_optics(GstGpuFresnel *self, const GfOptics *optics) {
  const GfPropagateSpec *spec = self->parent.task.plan->body.spec;
  double wavelength = ((const Settings *)self->parent.settings)->wavelength;
  double dx = optics->pixel_size_x, dy = optics->pixel_size_y, z = fabs(optics->distance);
  if (is_odd_length(wavelength))
    suspect_units(self, ODD_WAVELENGTH, "wavelength", wavelength, "532 nm is 532e-9");
  if (is_odd_length(dx) || is_odd_length(dy))
    suspect_units(self, ODD_PIXEL_SIZE, is_odd_length(dx) ? "pixel-size" : "pixel-size-y",
                  is_odd_length(dx) ? dx : dy, "3.45 um is 3.45e-6");
  if (self->remarks & (ODD_WAVELENGTH | ODD_PIXEL_SIZE))
    return;

  /* Nothing wraps along a side of one pixel. */
  double reach = fmin(spec->padded_width > 1 ? spec->padded_width * dx * dx : INFINITY,
                      spec->padded_height > 1 ? spec->padded_height * dy * dy : INFINITY) /
                 optics->wavelength;
  if (z >= 1 && z > 50 * reach)
    suspect_units(self, ODD_DISTANCE, "distance", optics->distance, "13 mm is 13e-3");
  if (z > reach && is_new(self, WRAPS_ROUND))
    gf_post_info(self,
                 "At distance=%s, beyond %s m, fine detail wraps round the frame. If that shows, "
                 "set padding=edge, or raise margin",
                 gf_number(optics->distance).text, gf_rounded_number(reach).text);
}

static gboolean check(GfElement *element, GError **error) {
  return ((const Settings *)element->settings)->wavelength > 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "wavelength is required, in metres and above 0: wavelength=532e-9 is green light");
}

static gboolean check_input(const GfFrameInfo *in, const Settings *settings, GError **error) {
  if (gf_frame_is_spectrum(in))
    return gf_fail(error, GF_ERROR_INPUT,
                   "The input is a spectrum (domain=frequency), but gpufresnel takes frames and "
                   "transforms them itself. Leave gpufft out, or put gpuifft after it");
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
  return out->pixel_size_x > 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "pixel-size is required, in metres and above 0, since the caps state none: "
                 "pixel-size=3.45e-6, say");
}

static int padded_side(const Settings *settings, GfPadding padding, int side) {
  int margin = settings->margin < 0 ? side / 2 : settings->margin;
  return padding == GF_PADDING_NONE ? side : (int)gf_smooth_length(side + 2LL * margin);
}

static GstCaps *configure(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfPadding padding = settings->padding == GF_UNSTATED ? GF_PADDING_NONE : settings->padding;
  GfPropagateSpec spec = {.shape = gf_element_shape(element, settings->precision),
                          .padded_width = padded_side(settings, padding, in->width),
                          .padded_height = padded_side(settings, padding, in->height),
                          .padding = padding,
                          .method = settings->method,
                          .input = settings->input,
                          .output = settings->output};
  GfFrameInfo *out = &((GstGpuFresnel *)element)->out;
  *out = gf_frame_info_derived(in, gf_propagate_output_format(&spec), GF_DOMAIN_SPACE);
  if (!check_input(in, settings, error) || !settle_pixel_size(settings, out, error))
    return NULL;
  if (!gf_check_frame_size(spec.padded_width, spec.padded_height, error)) {
    g_prefix_error(error, "padding=%s with margin=%d makes the frame too large; lower the margin. ",
                   padding_names[padding], settings->margin);
    return NULL;
  }
  if (!gf_task_prepare(&element->task, element->device, GF_OP_PROPAGATE, &spec, sizeof spec, error))
    return NULL;
  return gf_frame_info_to_caps(out);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuFresnel *self = (GstGpuFresnel *)element;
  const Settings *settings = element->settings;
  GfOptics optics = {settings->distance, settings->wavelength / settings->refractive_index,
                     self->out.pixel_size_x, self->out.pixel_size_y};
  double finest = fmin(optics.pixel_size_x, optics.pixel_size_y);
  if (!isfinite(optics.wavelength * optics.distance * (1 / (finest * finest))))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "wavelength=%s, distance=%s and pixel-size=%s give phases too large to compute. "
                   "Lengths are in metres",
                   gf_number(settings->wavelength).text, gf_number(optics.distance).text,
                   gf_number(finest).text);
  remark_on_optics(self, &optics);
  return gf_element_transform(element, input, 0, input->packing.frames, gf_frame_bytes(&self->out),
                              &optics, sizeof optics, error);
}

static void restart(GfElement *element) {
  ((GstGpuFresnel *)element)->remarks = 0;
}

static void gst_gpu_fresnel_class_init(GstGpuFresnelClass *klass) {
  static const GfElementDetails details = {
      .title = "Wave propagation",
      .category = "Filter/Effect/Video",
      .description = "Propagates frames by the Fresnel or the angular-spectrum method",
      .output_caps = GF_FLOAT_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->check = check;
  klass->configure = configure;
  klass->process = process;
  klass->restart = restart;
}

static void gst_gpu_fresnel_init(GstGpuFresnel *self) {}
