/* gpuconvert: a spectrum's layout, a region, binning, a part, scale and offset, and the format; in
 * that order, and in one pass unless it unwraps the phase.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 ! gpuconvert roi=0,0,512,512 binning=2 ! fakesink
 */
#include "core/operations/flat-field.h"
#include "core/operations/unwrap.h"
#include "gst/gpufft/joining.h"
#include "plugins/gpufft/elements.h"

typedef struct {
  int layout, binning, part, format, masked, precision;
  char *roi;
  double scale, offset, wavelength;
} Settings;

/* It is the unwrapped phase, with a scale. */
enum { PART_OPTICAL_PATH = GF_PART_UNWRAPPED_PHASE + 1 };

static const char *const part_names[] = {
    "all",          "real", "imag", "amplitude", "intensity", "phase", "unwrapped-phase",
    "optical-path", NULL};
static const char *const frame_format_names[] = {"uint8",      "uint16",  "uint32",  "int16",
                                                 "int32",      "float32", "float64", "complex64",
                                                 "complex128", NULL};

static const char *const masked_names[] = {"zero", NULL};

static const GfProperty properties[] = {
    GF_AUTO_CHOICE("layout", layout,
                   "The new layout of a spectrum; auto is what downstream asks for, else the same",
                   .names = gf_layout_names),
    GF_STRING("roi", roi, "The region to keep: x,y,width,height"),
    GF_INT("binning", binning, "Take the mean of n by n pixels", .initial = 1, .min = 1,
           .max = GF_MAX_SIDE),
    GF_CHOICE(
        "part", part,
        "What to keep of each sample. unwrapped-phase and optical-path take real samples as phases",
        .names = part_names),
    GF_NUMBER("wavelength", wavelength,
              "In vacuum, in metres, for optical-path (0: as the caps state)", GF_POSITIVE),
    GF_NUMBER("scale", scale, "A factor", GF_FINITE, .initial = 1),
    GF_NUMBER("offset", offset, "Added after the factor", GF_FINITE),
    GF_AUTO_CHOICE("format", format,
                   "Integers are rounded and clamped. auto is what downstream asks for, else the "
                   "same, or floating point after arithmetic",
                   .names = frame_format_names),
    GF_AUTO_CHOICE("masked", masked,
                   "What a sample with no data becomes; auto is NaN, or an integer's largest value",
                   .names = masked_names),
    GF_PRECISION_PROPERTY,
    {0}};

typedef struct {
  GfElement parent;
  GfFrameInfo out;
  GfConvertParameters parameters;
  gboolean defers; /* the next element would scale the frames as it loads them */
} GstGpuConvert;
typedef GfElementClass GstGpuConvertClass;
GF_DEFINE_ELEMENT(gpuconvert, GstGpuConvert, gst_gpu_convert, GF_TYPE_ELEMENT)

static gboolean change_layout(GfElement *element, GfConvertSpec *spec, GfFrameInfo *out,
                              GError **error) {
  int layout = ((const Settings *)element->settings)->layout;
  if (out->layout == GF_LAYOUT_UNSTATED && layout != GF_UNSTATED)
    return gf_fail(
        error, GF_ERROR_SETTINGS,
        "layout=%s needs a spectrum whose caps state its present layout. Change it before taking a "
        "region, the phase or the imaginary part; after a file, add " GF_FRAME_MEDIA_TYPE
        ",domain=frequency,layout=full",
        gf_layout_names[layout]);
  if (out->layout != GF_LAYOUT_UNSTATED && layout == GF_UNSTATED)
    layout = gf_element_downstream_choice(element, "layout", gf_layout_names, out->layout);
  if (!gf_relayout_of(out, layout, &spec->relayout, error))
    return FALSE;
  if (layout != out->layout)
    gf_frame_info_set_layout(out, layout, spec->relayout.width);
  return TRUE;
}

static gboolean change_size(const Settings *settings, GfConvertSpec *spec, GfFrameInfo *out,
                            GError **error) {
  if (!gf_region_parse(settings->roi, out->width, out->height, &spec->roi, error))
    return FALSE;
  int width = gf_convert_width(spec), height = gf_convert_height(spec);
  if (width == 0 || height == 0)
    return gf_fail(error, GF_ERROR_SETTINGS, "binning=%d leaves nothing of %dx%d pixels",
                   spec->binning, spec->roi.width, spec->roi.height);
  /* A piece of a spectrum has no layout, and tells nothing of the pixels in space. */
  gboolean is_piece = gf_frame_is_spectrum(out) && out->axes != GF_AXES_TIME &&
                      (width != out->width || height != out->height);
  if (is_piece)
    gf_frame_info_forget_layout(out);
  int growth = is_piece ? 0 : spec->binning;
  out->beam.center_x -= spec->roi.x;
  out->beam.center_y -= spec->roi.y;
  gf_frame_info_scale_pixels(out, growth, growth);
  out->width = width;
  out->height = height;
  return TRUE;
}

static gboolean does_arithmetic(const Settings *settings) {
  return settings->binning > 1 || settings->part != GF_PART_ALL || settings->scale != 1 ||
         settings->offset != 0;
}

/* A half spectrum is made whole by mirroring it, and nothing would say that these change sign. */
static gboolean is_odd_part_of_half(const GfConvertSpec *spec, const GfFrameInfo *out) {
  return out->layout == GF_LAYOUT_HALF && gf_format_is_complex(spec->shape.format) &&
         (spec->part == GF_PART_IMAG || spec->part >= GF_PART_PHASE);
}

static gboolean change_format(GfElement *element, GfConvertSpec *spec, GfFrameInfo *out,
                              GError **error) {
  const Settings *settings = element->settings;
  gboolean is_complex = gf_format_is_complex(out->format) && spec->part == GF_PART_ALL;
  GfFormat natural = !does_arithmetic(settings) ? out->format
                     : is_complex               ? gf_complex_format(spec->shape.precision)
                                                : gf_real_format(spec->shape.precision);
  int format = settings->format;
  if (format == GF_UNSTATED)
    format = gf_element_downstream_choice(element, "format", frame_format_names, (int)natural);
  if (is_complex && !gf_format_is_complex(format))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "format=%s cannot hold %s samples. Choose a part: part=amplitude, say",
                   gf_format_names[format], gf_format_names[out->format]);
  /* Single precision holds neither every 32-bit integer nor what rounds to one. */
  if (format != GF_FLOAT32 && format != GF_COMPLEX64)
    spec->shape.precision = GF_DOUBLE;
  if (is_odd_part_of_half(spec, out))
    gf_frame_info_forget_layout(out);
  spec->output_format = out->format = format;
  return TRUE;
}

static double wavelength_of(const Settings *settings, const GfFrameInfo *in) {
  return settings->wavelength > 0 ? settings->wavelength : in->beam.wavelength;
}

/* Also sets the output's max-valid. */
static GfConvertParameters settle_values(const Settings *settings, const GfFrameInfo *in,
                                         GfFrameInfo *out) {
  double unit = settings->part == PART_OPTICAL_PATH ? wavelength_of(settings, in) / (2 * G_PI) : 1;
  GfConvertParameters values = {settings->scale * unit, settings->offset, gf_limit(INFINITY), NAN,
                                INFINITY};
  /* Samples that are only moved keep their values, and the caps still tell which have no data. */
  if (out->format == in->format && !does_arithmetic(settings) && settings->masked == GF_UNSTATED)
    return values;
  values.limit = gf_limit(in->max_valid);
  if (settings->masked != GF_UNSTATED) {
    values.no_data = 0;
  } else if (gf_format_is_integer(out->format) && gf_may_lack_data(in->format, in->max_valid)) {
    values.no_data = gf_format_largest(out->format);
    values.most = values.no_data - 1;
  }
  out->max_valid = values.most;
  return values;
}

static gboolean check_unwrapping(const GfElement *element, const GfConvertSpec *spec,
                                 GError **error) {
  const Settings *settings = element->settings;
  if (settings->part == PART_OPTICAL_PATH && wavelength_of(settings, &element->in.frame) == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "part=optical-path needs the wavelength, which the caps do not state. Set it in "
                   "metres, as in wavelength=633e-9");
  return spec->binning == 1 || gf_format_is_complex(spec->shape.format) ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "binning=%d would average real phases across their jumps, before "
                 "part=%s. Bin in a second gpuconvert, or pass the complex field",
                 spec->binning, part_names[settings->part]);
}

/* {0} unless all that it does is take a part of complex frames, in their own precision. */
static GfLastStep last_step_of(const Settings *settings, const GfFrameInfo *in) {
  GfLastStep step = {0};
  if (gf_format_is_complex(in->format) && settings->part < GF_PART_UNWRAPPED_PHASE &&
      settings->layout == GF_UNSTATED && !gf_is_set(settings->roi) && settings->binning == 1 &&
      settings->scale == 1 && settings->offset == 0 && settings->format == GF_UNSTATED &&
      settings->masked == GF_UNSTATED && settings->precision == GF_UNSTATED)
    step.part = settings->part;
  return step;
}

static gboolean accepts(GfElement *element, const GstStructure *term) {
  const GfFrameInfo *frames = NULL;
  GfLastStep *answer = gf_term_get_last_step(term, &frames);
  GST_OBJECT_LOCK(element);
  if (answer)
    *answer = last_step_of(gf_element_requested_settings(element), frames);
  GST_OBJECT_UNLOCK(element);
  return answer != NULL;
}

static gboolean only_scales(const Settings *settings, const GfFrameInfo *in,
                            const GfConvertSpec *spec) {
  return settings->scale != 1 && gf_flat_field_takes(in->format) && !gf_frame_is_spectrum(in) &&
         spec->output_format == GF_FLOAT32 && spec->shape.precision == GF_SINGLE &&
         spec->part == GF_PART_ALL && spec->binning == 1 && !gf_is_set(settings->roi) &&
         settings->offset == 0 && settings->masked == GF_UNSTATED;
}

static GstCaps *configure(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  GfConvertSpec spec = {.shape = gf_element_shape(element, settings->precision),
                        .binning = settings->binning,
                        .part = MIN(settings->part, GF_PART_UNWRAPPED_PHASE)};
  GfFrameInfo *out = &((GstGpuConvert *)element)->out;
  *out = element->in.frame;
  gboolean unwraps = spec.part == GF_PART_UNWRAPPED_PHASE;
  if ((unwraps && !check_unwrapping(element, &spec, error)) ||
      !change_layout(element, &spec, out, error) || !change_size(settings, &spec, out, error) ||
      !change_format(element, &spec, out, error) ||
      !gf_task_prepare(&element->task, element->device, unwraps ? &gf_op_unwrap : &gf_op_convert,
                       &spec, error))
    return NULL;
  ((GstGpuConvert *)element)->parameters = settle_values(settings, &element->in.frame, out);
  ((GstGpuConvert *)element)->defers = gf_element_offer_frames_to_scale(
      element,
      only_scales(settings, &element->in.frame, &spec) ? (int)spec.shape.format : GF_UNSTATED);
  return gf_frame_info_to_caps(out);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  const GstGpuConvert *self = (GstGpuConvert *)element;
  const GfConvertSpec *spec = element->task.lanes.plan->spec;
  if (gf_relayout_moves_frames(&spec->relayout) && input->packing.frames < spec->shape.batch)
    return gf_fail(error, GF_ERROR_INPUT,
                   "A buffer of %d frames is no whole spectrum along time, which has "
                   "frames-per-buffer=%d, so its layout cannot change",
                   input->packing.frames, spec->shape.batch);
  const GfFrameInfo *in = &element->in.frame;
  int frames = input->packing.frames;
  gsize bytes = gf_frame_bytes(&self->out);
  if (self->defers)
    return gf_element_transform_later(element, input, bytes,
                                      (GfOrder){.operation = &gf_op_convert,
                                                .spec = spec,
                                                .job.parameters = &self->parameters,
                                                .parameter_bytes = sizeof self->parameters},
                                      error);
  /* Downstream may have asked for another format. */
  gboolean keeps_precision = self->out.format == gf_real_format(gf_format_precision(in->format));
  GstBuffer *buffer = keeps_precision
                          ? gf_element_take_finished(
                                element, input, last_step_of(element->settings, in), frames * bytes)
                          : NULL;
  if (!buffer)
    return gf_element_transform(element, input, 0, frames, bytes,
                                (GfJob){.parameters = &self->parameters}, error);
  gf_stamp(buffer, input, in, 0, frames);
  return gf_element_push(element, buffer);
}

static void gst_gpu_convert_class_init(GstGpuConvertClass *klass) {
  static const GfElementDetails details = {
      .title = "Frame converter",
      .category = "Filter/Converter/Video",
      .description = "Changes the layout, region, binning, part, scale and format of frames",
      .output_caps = GF_FRAME_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->accepts = accepts;
  klass->configure = configure;
  klass->process = process;
}

static void gst_gpu_convert_init(GstGpuConvert *self) {}
