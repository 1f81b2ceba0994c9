/* gpufresnel: propagates each frame through free space, to bring a hologram into focus.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 \
 *     ! gpufresnel wavelength=532e-9 distance=-10e-3 output=amplitude \
 *     ! gpurender ! pngenc ! filesink location=focused.png
 */
#include "gst/gpufft/acquisition-meta.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/fresnel/autofocus.h"
#include "plugins/gpufft/fresnel/given-transfer.h"
#include "plugins/gpufft/fresnel/remarks.h"
#include "plugins/gpufft/fresnel/tasks.h"

typedef struct {
  GfElement parent;
  PaddedSizes sizes;
  GfOptics camera;
  GfFrameInfo out;
  double distance_of_caps;
  FresnelTasks tasks;
  GivenTransfer given;
  Autofocus autofocus;
  guint remarks;
} GstGpuFresnel;
typedef GfElementClass GstGpuFresnelClass;
GF_DEFINE_ELEMENT(gpufresnel, GstGpuFresnel, gst_gpu_fresnel, GF_TYPE_ELEMENT)

static gboolean check(GfElement *element, GError **error) {
  return fresnel_check_settings(element->settings, error);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuFresnel *self = (GstGpuFresnel *)element;
  if (!fresnel_describe(element, &self->sizes, &self->camera, &self->out, error) ||
      !given_transfer_update(&self->given, element, padded_sizes_widest(&self->sizes),
                             &self->camera.given, error) ||
      !autofocus_configure(&self->autofocus, element, &self->sizes, &self->camera, error) ||
      !fresnel_tasks_prepare(&self->tasks, element, &self->sizes, &self->camera, &self->out, error))
    return NULL;
  self->distance_of_caps = fresnel_distance(element);
  element->remembers_frames = self->autofocus.search.criterion != GF_FOCUS_OFF;
  return gf_frame_info_to_caps(&self->out);
}

static gboolean check_single_fft_distance(GstGpuFresnel *self, GError **error) {
  double distance = fresnel_distance(&self->parent);
  return self->sizes.specs[0].method != GF_METHOD_SINGLE_FFT ||
         distance == self->distance_of_caps ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "distance changed from %s to %s while playing, but with method=single-fft the "
                 "pixel size in the caps depends on it. Stop the pipeline first, or use "
                 "method=fresnel",
                 gf_number(self->distance_of_caps).text, gf_number(distance).text);
}

static gsize stack_bytes(const GstGpuFresnel *self) {
  return ((const FresnelSettings *)self->parent.settings)->planes * gf_frame_bytes(&self->out);
}

/* Propagates `count` frames from `first` on into `output`, a block that is taken when it is first
 * needed. Where the next element's step can ride on them all, it makes `buffer` instead. */
static gboolean propagate(GstGpuFresnel *self, GfInput *input, int first, int count,
                          GfBlock **output, GstBuffer **buffer, GError **error) {
  GfElement *element = &self->parent;
  g_autofree double *distances =
      g_new(double, ((const FresnelSettings *)element->settings)->planes);
  GfPlanesParameters planes;
  if (!check_single_fft_distance(self, error) ||
      !fresnel_place_planes(element, &self->camera, distances, &planes, error))
    return FALSE;
  GfOptics unscaled = self->camera;
  unscaled.distance = fresnel_distance(element);
  fresnel_remark(element, padded_sizes_widest(&self->sizes), &unscaled, &self->remarks);
  const GfPropagateSpec *spec = fresnel_tasks_choose(&self->tasks, element, &self->sizes, &planes);
  GfJob job = {.frames = count, .parameters = fresnel_parameters(&planes)};
  if (!gf_table_locate(&self->given.table, element->stream, &job.extra[GF_GIVEN_TRANSFER], error) ||
      !fresnel_tasks_run_joined(&self->tasks, element, spec, input, job, buffer, error))
    return FALSE;
  if (*buffer)
    return TRUE;
  if (!*output)
    *output = gf_element_take_output(element, input->packing.frames * stack_bytes(self), error);
  job.out = gf_span(*output, first * stack_bytes(self));
  return *output && gf_element_run_into(element, input, first, job, error);
}

/* Under a point source, the pixel size in the caps follows the distance. No plan changes. */
static gboolean restate_pixel_size(GstGpuFresnel *self, GError **error) {
  GfElement *element = &self->parent;
  const FresnelSettings *settings = element->settings;
  return settings->optical.source_distance == 0 ||
         fresnel_distance(element) == self->distance_of_caps ||
         gf_element_configure(element, error);
}

/* Autofocus may give the frames of one buffer different distances. */
static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuFresnel *self = (GstGpuFresnel *)element;
  int frames = input->packing.frames, planes = ((const FresnelSettings *)element->settings)->planes;
  g_autoptr(GfBlock) block = NULL;
  g_autoptr(GstBuffer) buffer = NULL;
  for (int first = 0, count = 0; first < frames; first += count) {
    count = frames - first;
    if (!autofocus_advance(&self->autofocus, element, input, first, &count, error) ||
        !propagate(self, input, first, count, &block, &buffer, error))
      return FALSE;
  }
  if (block)
    buffer =
        gf_element_wrap_output(element, g_steal_pointer(&block), frames * stack_bytes(self), error);
  if (!buffer || !restate_pixel_size(self, error))
    return FALSE;
  gf_stamp(buffer, input, &element->in.frame, 0, frames);
  gf_buffer_select_facts(buffer, frames, 0, frames, planes);
  GST_BUFFER_OFFSET(buffer) *= planes;
  GST_BUFFER_OFFSET_END(buffer) *= planes;
  return gf_element_push(element, g_steal_pointer(&buffer));
}

static void release(GfElement *element) {
  GstGpuFresnel *self = (GstGpuFresnel *)element;
  given_transfer_release(&self->given);
  autofocus_release(&self->autofocus);
  fresnel_tasks_release(&self->tasks);
}

static void restart(GfElement *element) {
  GstGpuFresnel *self = (GstGpuFresnel *)element;
  self->remarks = 0;
  self->autofocus = (Autofocus){0};
  self->tasks = (FresnelTasks){0};
}

static void add_stats(GfElement *element, GstStructure *stats) {
  const GstGpuFresnel *self = (GstGpuFresnel *)element;
  GfTaskCounts own = gf_element_task_counts(element), scoring = autofocus_counts(&self->autofocus);
  GfTaskCounts others = fresnel_tasks_counts(&self->tasks);
  gf_stats_add(stats, "filled", own.filled + others.filled);
  gf_stats_add(stats, "plan-hits", own.hits + others.hits + scoring.hits);
  gf_stats_add(stats, "plan-misses", own.misses + others.misses + scoring.misses);
  gf_stats_add(stats, "padded-width", self->tasks.padded_width);
  gf_stats_add(stats, "padded-height", self->tasks.padded_height);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  G_OBJECT_CLASS(gst_gpu_fresnel_parent_class)->get_property(object, id, value, spec);
  if (g_str_equal(spec->name, "distance") && g_value_get_double(value) == FRESNEL_NO_DISTANCE)
    g_value_set_double(value, 0);
}

static void gst_gpu_fresnel_class_init(GstGpuFresnelClass *klass) {
  static const GfElementDetails details = {
      .title = "Wave propagation",
      .category = "Filter/Effect/Video",
      .description =
          "Propagates frames through free space, finds their focus, and retrieves X-ray phase",
      .output_caps = GF_FLOAT_CAPS,
      .properties = fresnel_properties,
      .settings_size = sizeof(FresnelSettings)};
  gf_element_class_describe(klass, &details);
  G_OBJECT_CLASS(klass)->get_property = get_property;
  klass->check = check;
  klass->accepts = gf_element_accepts_raw_frames;
  klass->configure = configure;
  klass->process = process;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_stats;
}

static void gst_gpu_fresnel_init(GstGpuFresnel *self) {
  g_object_set(self, "distance", FRESNEL_NO_DISTANCE, NULL);
}
