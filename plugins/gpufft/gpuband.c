/* gpuband: one real frame from a spectrum along time: the power in a band, or its mean or rms
 * frequency.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=64 ! video/x-sciframe,width=256,height=256 \
 *     ! framebatch frames=32 ! gpufft axes=time ! gpuband low=5 ! fakesink
 */
#include "core/kernels/band.h"
#include "gst/gpufft/time-joining.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/whole-buffers.h"

typedef struct {
  double low, high;
  int sides, moment, precision;
} Settings;

enum { SIDES_BOTH, SIDES_POSITIVE, SIDES_NEGATIVE };

static const char *const sides_names[] = {"both", "positive", "negative", NULL};
static const char *const moment_names[] = {"power", "mean", "rms", NULL};

static const GfProperty properties[] = {
    GF_NUMBER("low", low, "The least |frequency|, in hertz; with no frame rate, in cycles a frame",
              .min = 0, .max = G_MAXDOUBLE),
    GF_NUMBER("high", high, "The greatest |frequency|, likewise", .initial = INFINITY, .min = 0,
              .max = INFINITY),
    GF_CHOICE("sides", sides, "The frequencies' sign. Zero is only in both", .names = sides_names),
    GF_CHOICE("moment", moment, "The band's power, or its mean or rms frequency",
              .names = moment_names),
    GF_PRECISION_PROPERTY,
    {0}};

typedef struct {
  GfElement parent;
  GfFrameInfo out;
  GfBandParameters parameters;
  GfWholeBuffers buffers;
} GstGpuBand;
typedef GfElementClass GstGpuBandClass;
GF_DEFINE_ELEMENT(gpuband, GstGpuBand, gst_gpu_band, GF_TYPE_ELEMENT)

static gboolean check(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  return settings->low <= settings->high ||
         gf_fail(error, GF_ERROR_SETTINGS, "low=%s is over high=%s", gf_number(settings->low).text,
                 gf_number(settings->high).text);
}

static gboolean check_input(const GfFrameInfo *in, GError **error) {
  if (in->axes == GF_AXES_UNSTATED)
    return gf_fail(error, GF_ERROR_INPUT,
                   "gpuband takes a spectrum along time, and the caps state none. Put gpufft "
                   "axes=time before it; after a file of spectra, add " GF_FRAME_MEDIA_TYPE
                   ",domain=frequency,axes=time,layout=full");
  if (in->axes != GF_AXES_TIME)
    return gf_fail(error, GF_ERROR_INPUT,
                   "gpuband takes a spectrum along time alone, and this one has axes=%s. Set "
                   "axes=time on gpufft",
                   gf_axes_names[in->axes]);
  if (in->frames_per_buffer == 1)
    return gf_fail(error, GF_ERROR_INPUT,
                   "A spectrum along time is a buffer, and each has only one frame. Gather them "
                   "first, as in framebatch frames=64 before gpufft");
  return gf_check_layout(in->layout, in->axes, error);
}

/* As in numpy.fft.fftfreq, the middle bin of an even length is negative. */
static gboolean choose_bins(const Settings *settings, const GfFrameInfo *in, GfBandParameters *band,
                            GError **error) {
  int n = in->frames_per_buffer, first = 0, end = n / 2 + 1;
  gboolean has_rate = gf_frame_info_source_rate(in) > 0;
  double rate = has_rate ? gf_frame_info_source_rate(in) : 1;
  /* A bin that lies on an edge is in the band, however the two were rounded. */
  const double slack = 1e-12;
  while (first < end && first * rate / n < settings->low * (1 - slack))
    first++;
  while (end > first && (end - 1) * rate / n > settings->high * (1 + slack))
    end--;
  GfBinRange negative = {1 - end, 1 - MAX(first, 1)};
  GfBinRange positive = {MAX(first, settings->sides != SIDES_BOTH), MIN(end, (n + 1) / 2)};
  band->ranges[0] = settings->sides == SIDES_POSITIVE ? (GfBinRange){0} : negative;
  band->ranges[1] = settings->sides == SIDES_NEGATIVE ? (GfBinRange){0} : positive;
  band->spacing = rate / n;
  if (band->ranges[0].first < band->ranges[0].end || band->ranges[1].first < band->ranges[1].end)
    return TRUE;
  int last = settings->sides == SIDES_POSITIVE ? (n - 1) / 2 : n / 2;
  return gf_fail(
      error, GF_ERROR_SETTINGS,
      "low=%s high=%s sides=%s holds no bin: those of %d frames are %s apart, up to %s %s",
      gf_number(settings->low).text, gf_number(settings->high).text, sides_names[settings->sides],
      n, gf_rounded_number(band->spacing).text, gf_rounded_number(last * band->spacing).text,
      has_rate ? "Hz. Widen the band, or gather more frames"
               : "cycles a frame. For hertz, give the source a rate, as in stacksrc "
                 "framerate=1000/1");
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuBand *self = (GstGpuBand *)element;
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfShape shape = gf_element_shape(element, settings->precision);
  self->parameters = (GfBandParameters){
      .max_valid = in->max_valid, .layout = in->layout, .moment = settings->moment};
  /* A joined task is likely to stay, and a slider must not cost its work areas. */
  const GfPlan *plan = element->task.lanes.plan;
  gboolean is_joined = plan && plan->operation == &gf_op_doppler;
  if (!check_input(in, error) || !choose_bins(settings, in, &self->parameters, error) ||
      (!is_joined && !gf_task_prepare(&element->task, element->device, &gf_op_band, &shape, error)))
    return NULL;
  self->out = gf_frame_info_derived(in, gf_real_format(shape.precision), GF_DOMAIN_SPACE);
  self->out.frames_per_buffer = 1;
  gf_frame_info_scale_rate(&self->out, 1, in->frames_per_buffer);
  return gf_frame_info_to_caps(&self->out);
}

static gboolean is_symmetric(const Settings *settings) {
  return settings->sides == SIDES_BOTH && settings->moment != GF_MOMENT_MEAN;
}

static gboolean accepts(GfElement *element, const GstStructure *term) {
  GST_OBJECT_LOCK(element);
  Settings settings = *(const Settings *)gf_element_requested_settings(element);
  GST_OBJECT_UNLOCK(element);
  GfDopplerSpec spec;
  return gf_term_get_doppler(term, settings.precision, &spec) &&
         (!(spec.steps & GF_DOPPLER_FOCUSES) || is_symmetric(&settings));
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuBand *self = (GstGpuBand *)element;
  const Settings *settings = element->settings;
  GfShape shape = gf_element_shape(element, settings->precision);
  if (gf_drop_if_short(&self->buffers, element, input, shape.batch, "a whole spectrum"))
    return TRUE;
  g_auto(GfLeftWork) left = {.parameters.band = self->parameters};
  if (shape.precision == GF_SINGLE &&
      gf_element_take_left_work(element, input, is_symmetric(settings), &left)) {
    left.job.parameters = &left.parameters;
    return gf_task_prepare(&element->task, element->device, &gf_op_doppler, &left.spec, error) &&
           gf_reduce_buffer(&self->buffers, element, input, &self->out, 1, left.job, error);
  }
  return gf_task_prepare(&element->task, element->device, &gf_op_band, &shape, error) &&
         gf_reduce_buffer(&self->buffers, element, input, &self->out, 1,
                          (GfJob){.parameters = &self->parameters}, error);
}

static void restart(GfElement *element) {
  ((GstGpuBand *)element)->buffers = (GfWholeBuffers){0};
}

static void gst_gpu_band_class_init(GstGpuBandClass *klass) {
  static const GfElementDetails details = {
      .title = "Band of a spectrum",
      .category = "Filter/Analyzer/Video",
      .description =
          "Gives each pixel's power or mean frequency in a band of a spectrum along time",
      .output_caps = GF_FRAME_CAPS_OF("{float32,float64}"),
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->check = check;
  klass->accepts = accepts;
  klass->configure = configure;
  klass->process = process;
  klass->restart = restart;
  klass->left_out_as = "dropped";
}

static void gst_gpu_band_init(GstGpuBand *self) {}
