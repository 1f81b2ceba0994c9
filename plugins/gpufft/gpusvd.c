/* gpusvd: takes from each buffer what stands still or moves as a whole, by its singular value
 * decomposition along time.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=64 ! video/x-sciframe,width=256,height=256 \
 *     ! framebatch frames=32 ! gpusvd remove=2 ! fakesink
 */
#include "core/operations/svd.h"
#include "gst/gpufft/time-joining.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/whole-buffers.h"

typedef struct {
  int remove, output, precision;
} Settings;

static const char *const output_names[] = {"frames", "components", NULL};

static const GfProperty properties[] = {
    GF_INT("remove", remove, "How many of the strongest components to take out", .initial = 1,
           .min = 0, .max = GF_MOST_SVD_FRAMES - 1),
    GF_CHOICE("output", output, "The frames without those components, or the other components",
              .names = output_names),
    GF_PRECISION_PROPERTY,
    {0}};

typedef struct {
  GfElement parent;
  GfFrameInfo out;
  GfWholeBuffers buffers;
  gboolean is_before_band;
} GstGpuSvd;
typedef GfElementClass GstGpuSvdClass;
GF_DEFINE_ELEMENT(gpusvd, GstGpuSvd, gst_gpu_svd, GF_TYPE_ELEMENT)

static gboolean check_length(int frames, int removed, GError **error) {
  if (frames > GF_MOST_SVD_FRAMES)
    return gf_fail(error, GF_ERROR_INPUT,
                   "gpusvd takes at most %d frames a buffer, but the caps state "
                   "frames-per-buffer=%d. Regroup them with framebatch",
                   GF_MOST_SVD_FRAMES, frames);
  return removed < frames ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "remove=%d leaves nothing of frames-per-buffer=%d, since a buffer has as many "
                 "components as frames. Remove fewer, or gather more first, as in framebatch "
                 "frames=%d",
                 removed, frames, CLAMP(2 * removed, 32, GF_MOST_SVD_FRAMES));
}

static GfDopplerSpec with_filter(GfDopplerSpec so_far, const Settings *settings) {
  so_far.steps |= GF_DOPPLER_FILTERS;
  so_far.removed = settings->remove;
  return so_far;
}

static gboolean accepts(GfElement *element, const GstStructure *term) {
  GST_OBJECT_LOCK(element);
  Settings settings = *(const Settings *)gf_element_requested_settings(element);
  GST_OBJECT_UNLOCK(element);
  GfDopplerSpec so_far;
  return gf_term_get_doppler(term, settings.precision, &so_far) &&
         settings.output == GF_SVD_FRAMES && !(so_far.steps & GF_DOPPLER_FILTERS) &&
         gf_element_propose_doppler(element, with_filter(so_far, &settings));
}

static GstCaps *configure(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  GfSvdSpec spec = {gf_element_shape(element, settings->precision), settings->remove,
                    settings->output};
  int frames = spec.shape.batch;
  if (!check_length(frames, spec.removed, error) ||
      !gf_task_prepare(&element->task, element->device, &gf_op_svd, &spec, error))
    return NULL;
  GstGpuSvd *self = (GstGpuSvd *)element;
  self->is_before_band = spec.output == GF_SVD_FRAMES &&
                         gf_element_offer_to_band(
                             element, with_filter((GfDopplerSpec){.shape = spec.shape}, settings));
  GfFrameInfo *out = &self->out;
  *out =
      gf_frame_info_revalued(&element->in.frame, gf_svd_format(&spec.shape, spec.shape.precision));
  if (spec.output == GF_SVD_COMPONENTS) {
    out->frames_per_buffer = gf_svd_output_frames(&spec, frames);
    gf_frame_info_end_time_spectrum(out);
    gf_frame_info_scale_rate(out, out->frames_per_buffer, frames);
  }
  return gf_frame_info_to_caps(out);
}

static gboolean filter(GstGpuSvd *self, GfInput *input, GfJob job, GError **error) {
  GfElement *element = &self->parent;
  int frames = input->packing.frames;
  gsize frame_bytes = gf_frame_bytes(&self->out);
  GfOrder order = {.operation = &gf_op_svd,
                   .spec = element->task.lanes.plan->spec,
                   .job = job,
                   .parameter_bytes = sizeof(GfSvdParameters),
                   .output_bytes = frames * frame_bytes};
  GstBuffer *buffer = NULL;
  if (self->is_before_band && !gf_element_leave_to_band(element, input, order, &buffer, error))
    return FALSE;
  if (!buffer)
    return gf_element_transform(element, input, 0, frames, frame_bytes, job, error);
  gf_stamp(buffer, input, &element->in.frame, 0, frames);
  return gf_element_push(element, buffer);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuSvd *self = (GstGpuSvd *)element;
  const GfSvdSpec *spec = element->task.lanes.plan->spec;
  int frames = input->packing.frames;
  if (gf_drop_if_short(&self->buffers, element, input, spec->removed + 1,
                       "with this remove, gpusvd"))
    return TRUE;
  GfJob job = {.parameters = &(GfSvdParameters){element->in.frame.max_valid}};
  if (spec->output == GF_SVD_FRAMES)
    return filter(self, input, job, error);
  return gf_reduce_buffer(&self->buffers, element, input, &self->out,
                          gf_svd_output_frames(spec, frames), job, error);
}

static void restart(GfElement *element) {
  ((GstGpuSvd *)element)->buffers = (GfWholeBuffers){0};
}

static void gst_gpu_svd_class_init(GstGpuSvdClass *klass) {
  static const GfElementDetails details = {
      .title = "Singular value filter",
      .category = "Filter/Effect/Video",
      .description = "Takes the strongest components along time out of each buffer",
      .output_caps = GF_FLOAT_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->accepts = accepts;
  klass->configure = configure;
  klass->process = process;
  klass->restart = restart;
  klass->left_out_as = "dropped";
}

static void gst_gpu_svd_init(GstGpuSvd *self) {}
