/* gpufft: the Fourier transform of each frame, with the values of numpy.fft.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 ! gpufft window=hann ! gpurender ! pngenc \
 *     ! filesink location=spectrum.png
 */
#include "gst/gpufft/joining.h"
#include "gst/gpufft/time-joining.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/fourier.h"

typedef struct {
  CallbackSettings callbacks[GF_N_CALLBACKS];
  int layout, norm, axes, window, precision;
  gboolean fill, split;
} Settings;

static const char *const window_names[] = {"none", "hann", "hamming", "blackman", NULL};

static const GfProperty properties[] = {
    GF_AUTO_CHOICE("layout", layout,
                   "full is fft2, centered its fftshift, half rfft2; auto is what downstream asks "
                   "for, else full",
                   .names = gf_layout_names),
    GF_CHOICE("norm", norm, "The scaling, as in numpy.fft", .names = gf_norm_names),
    GF_CHOICE("axes", axes, "The axes to transform. Time runs over the frames of a buffer",
              .names = gf_axes_names),
    GF_CHOICE("window", window, "A periodic window on each transformed axis",
              .names = window_names),
    SPLIT_PROPERTY,
    GF_FILL_PROPERTY,
    GF_PRECISION_PROPERTY,
    CALLBACK_PROPERTIES,
    {0}};

typedef FourierElement GstGpuFft;
typedef GfElementClass GstGpuFftClass;
GF_DEFINE_ELEMENT(gpufft, GstGpuFft, gst_gpu_fft, GF_TYPE_ELEMENT)

static gboolean check_input(const GfFrameInfo *in, const GfFftSpec *spec, GError **error) {
  if (gf_frame_is_spectrum(in))
    return gf_fail(error, GF_ERROR_INPUT,
                   "The input already is a spectrum (domain=frequency). gpuifft turns it back");
  if (spec->layout == GF_LAYOUT_HALF && gf_format_is_complex(in->format))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "layout=half needs real frames, and these are %s. Use layout=full",
                   gf_format_names[in->format]);
  return gf_check_layout(spec->layout, spec->axes, error);
}

static GfLayout automatic_layout(GfElement *element, const GfFftSpec *spec) {
  if (fourier_has_callbacks(element))
    return GF_LAYOUT_FULL;
  if (!gf_format_is_complex(spec->shape.format) && spec->axes == GF_AXES_XY &&
      gf_element_propose(element, gst_structure_new_empty(GF_TERM_HALF_SPECTRUM)))
    return GF_LAYOUT_HALF;
  return gf_element_downstream_choice(element, "layout", gf_layout_names, GF_LAYOUT_FULL);
}

static GstCaps *configure(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfFftSpec spec = {.shape = gf_element_shape(element, settings->precision),
                    .axes = settings->axes,
                    .layout = settings->layout,
                    .norm = settings->norm,
                    .window = settings->window};
  if (spec.layout == GF_LAYOUT_UNSTATED)
    spec.layout = automatic_layout(element, &spec);
  if (!check_input(in, &spec, error) ||
      !fourier_prepare(element, &spec, settings->fill, settings->split, error))
    return NULL;

  GfFrameInfo *out = &((GstGpuFft *)element)->out;
  *out = gf_frame_info_derived(in, gf_fft_output_format(&spec), GF_DOMAIN_FREQUENCY);
  out->norm = spec.norm;
  out->axes = spec.axes;
  gf_frame_info_set_layout(out, spec.layout, in->width);
  return gf_frame_info_to_caps(out);
}

static gboolean accepts(GfElement *element, const GstStructure *term) {
  GST_OBJECT_LOCK(element);
  const Settings *settings = gf_element_requested_settings(element);
  int axes = settings->axes, precision = settings->precision;
  GST_OBJECT_UNLOCK(element);
  GfDopplerSpec so_far;
  if (gf_term_get_doppler(term, precision, &so_far))
    return axes == GF_AXES_TIME && gf_element_propose_doppler(element, so_far);
  return gf_element_accepts_raw_frames(element, term);
}

static void gst_gpu_fft_class_init(GstGpuFftClass *klass) {
  static const GfElementDetails details = {
      .title = "Fourier transform",
      .category = "Filter/Converter/Video",
      .description = "Transforms frames to spectra, as numpy.fft does",
      .output_caps = GF_FRAME_CAPS_OF("{complex64,complex128}"),
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->configure = configure;
  fourier_class_init(klass);
  klass->accepts = accepts;
}

static void gst_gpu_fft_init(GstGpuFft *self) {}
