/* gpurender: makes ordinary video of frames and spectra, a picture for each, and plots histograms
 * and profiles.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 ! gpufft ! gpurender colormap=viridis \
 *     ! video/x-raw,width=512 ! pngenc ! filesink location=spectrum.png
 */
#include "gst/gpufft/cuda-memory.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/render/pictures.h"
#include "plugins/gpufft/render/plot.h"
#include "plugins/gpufft/render/profile-plot.h"

static const char *const part_names[] = {"",          "real",  "imag", "amplitude",
                                         "intensity", "phase", NULL};
static const char *const stretch_names[] = {"linear", "log", "sqrt", NULL};

static const GfProperty properties[] = {
    GF_AUTO_CHOICE("part", part, "What to show; auto is the amplitude of complex samples",
                   .names = part_names),
    GF_AUTO_CHOICE("stretch", stretch,
                   "auto is log for a spectrum or a histogram, and linear otherwise",
                   .names = stretch_names),
    GF_NUMBER("min", min, "The darkest value (-inf: the 0.1 percentile)", GF_FINITE,
              .initial = -INFINITY),
    GF_NUMBER("max", max, "The brightest value (inf: the 99.9 percentile)", GF_FINITE,
              .initial = INFINITY),
    GF_CHOICE("colormap", colormap, "cyclic suits phases", .names = render_colormap_names),
    GF_NUMBER("max-rate", max_rate, "The most pictures a second; other frames are skipped (0: all)",
              .min = 1e-6, .max = G_MAXDOUBLE),
    GF_NUMBER("play-rate", play_rate,
              "Pictures a second in a movie, whenever they were taken (0: the frames' own times)",
              .min = 1e-3, .max = 1e6),
    GF_BOOLEAN("scale-bar", scale_bar, "Draw a bar of a round length; needs the pixel size",
               .initial = FALSE),
    GF_BOOLEAN("color-bar", color_bar, "Draw the colours beside their values", .initial = FALSE),
    GF_STRING("pixel", pixel, "Of a histogram, the pixel to plot: x,y (unset: the sum of all)"),
    GF_PRECISION_PROPERTY,
    {0}};

typedef struct {
  GfElement parent;
  Pictures pictures;
  Plot plot;
  ProfilePlot profile;
  PictureOutlet outlet;
} GstGpuRender;
typedef GfElementClass GstGpuRenderClass;
GF_DEFINE_ELEMENT(gpurender, GstGpuRender, gst_gpu_render, GF_TYPE_ELEMENT)

static gboolean check(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  return settings->min < settings->max ||
         gf_fail(error, GF_ERROR_SETTINGS, "min=%s must be under max=%s",
                 gf_number(settings->min).text, gf_number(settings->max).text);
}

static gboolean accepts(GfElement *element, const GstStructure *term) {
  const GfFrameInfo *frames = NULL;
  GfLastStep *answer = gf_term_get_last_step(term, &frames);
  if (answer)
    *answer = pictures_foresee_step(element, frames);
  return answer || gst_structure_has_name(term, GF_TERM_HALF_SPECTRUM);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuRender *self = (GstGpuRender *)element;
  GfRecordKind kind = element->in.frame.kind;
  GstCaps *caps = kind == GF_RECORD_FRAME
                      ? pictures_configure(&self->pictures, element, &self->outlet, error)
                  : kind == GF_RECORD_PROFILE
                      ? profile_plot_configure(&self->profile, element, &self->outlet, error)
                      : plot_configure(&self->plot, element, &self->outlet, error);
  if (self->outlet.cuda_caps)
    gf_element_stay(element, "Output in CUDAMemory");
  return caps;
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuRender *self = (GstGpuRender *)element;
  GfRecordKind kind = element->in.frame.kind;
  return kind == GF_RECORD_FRAME
             ? pictures_process(&self->pictures, element, &self->outlet, input, error)
         : kind == GF_RECORD_PROFILE
             ? profile_plot_process(&self->profile, element, &self->outlet, input, error)
             : plot_process(&self->plot, element, &self->outlet, input, error);
}

static void discard(GfElement *element) {
  ((GstGpuRender *)element)->outlet.limit.due = GST_CLOCK_TIME_NONE;
}

static void release(GfElement *element) {
  picture_outlet_clear(&((GstGpuRender *)element)->outlet);
}

static void restart(GfElement *element) {
  discard(element);
  ((GstGpuRender *)element)->outlet.untimed = 0;
  ((GstGpuRender *)element)->outlet.played = 0;
}

#define PICTURE_CAPS(format) "video/x-raw, format=(string)" format ", " GF_ANY_SIZE
#define CUDA_PICTURE_CAPS GF_CUDA_VIDEO ", format=(string){RGBx,RGBA,RGB}, " GF_ANY_SIZE

static void gst_gpu_render_class_init(GstGpuRenderClass *klass) {
  static const GfElementDetails details = {
      .title = "Frame renderer",
      .category = "Filter/Converter/Video",
      .description = "Shows frames, spectra, histograms and profiles as ordinary video",
      /* Colour first, so that invalid samples can have their own. */
      .output_caps = PICTURE_CAPS("RGB") "; " PICTURE_CAPS("RGBx") "; " PICTURE_CAPS(
          "GRAY8") "; " CUDA_PICTURE_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  gf_add_pad_template(&klass->parent, GST_PAD_SINK,
                      GF_INPUT_CAPS "; " GF_HISTOGRAM_CAPS "; " GF_PROFILE_CAPS);
  klass->check = check;
  klass->accepts = accepts;
  klass->configure = configure;
  klass->process = process;
  klass->discard = discard;
  klass->release = release;
  klass->restart = restart;
  klass->left_out_as = "skipped";
}

static void gst_gpu_render_init(GstGpuRender *self) {}
