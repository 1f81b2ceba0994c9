/* pixelclusters: finds the photons in corrected frames.
 *
 *   gst-launch-1.0 frametestsrc pattern=photons num-buffers=10 ! gpuconvert offset=-4500 \
 *     ! pixelclusters threshold=400 output=list ! stacksink location=photons.npy
 */
#include "core/operations/clusters.h"
#include "plugins/gpufft/clusters/levels.h"
#include "plugins/gpufft/elements.h"

typedef struct {
  double threshold, sigmas;
  char *noise;
  int size, output, precision;
} Settings;

static const char *const output_names[] = {"frames", "list", NULL};

static const GfProperty properties[] = {
    GF_NUMBER("threshold", threshold, "A seed is over this, in the samples' unit. Set it or noise",
              .initial = INFINITY, GF_FINITE),
    GF_INPUT_FILE("noise", noise,
                  "A file of each pixel's standard deviation, in the samples' unit"),
    GF_NUMBER("sigmas", sigmas, "With noise, a seed is over so many times its pixel's",
              .initial = 5, GF_POSITIVE),
    GF_INT("size", size, "The side of a cluster, in pixels: an odd number", .initial = 3, .min = 1,
           .max = GF_LARGEST_CLUSTER),
    GF_CHOICE("output", output,
              "frames has each cluster's sum at its seed, and NaN elsewhere; list has a record of "
              "each",
              .names = output_names),
    GF_PRECISION_PROPERTY,
    {0}};

/* Where a device leaves the length of a list. */
typedef struct {
  GfDevice *device;
  GfBlock *block;
} Count;

typedef struct {
  GfElement parent;
  GfClustersSpec spec;
  Levels levels;
  GList *counts;
  guint64 listed;
} GstPixelClusters;
typedef GfElementClass GstPixelClustersClass;
GF_DEFINE_ELEMENT(pixelclusters, GstPixelClusters, gst_pixel_clusters, GF_TYPE_ELEMENT)

static gboolean check(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  gboolean has_threshold = isfinite(settings->threshold);
  if (has_threshold == gf_is_set(settings->noise))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s. Set either threshold to the level that a photon's largest sample exceeds, "
                   "or noise to a file of each pixel's standard deviation",
                   has_threshold ? "threshold and noise exclude each other"
                                 : "Neither threshold nor noise is set");
  if (settings->size % 2 == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "size=%d has no middle for the seed. Set an odd size, such as %d",
                   settings->size, settings->size + 1);
  return levels_read(&((GstPixelClusters *)element)->levels, element, settings->noise, error);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstPixelClusters *self = (GstPixelClusters *)element;
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfClustersSpec spec = {gf_element_shape(element, settings->precision), settings->size,
                         settings->output};
  if (!gf_check_real(in->format, "pixelclusters", error) ||
      !levels_read(&self->levels, element, settings->noise, error) ||
      !levels_tabulate(&self->levels, element, &spec.shape, settings->sigmas, error) ||
      !gf_task_prepare(&element->task, element->device, &gf_op_clusters, &spec, error))
    return NULL;
  self->spec = spec;
  GfFrameInfo out = gf_frame_info_revalued(in, gf_real_format(spec.shape.precision));
  if (spec.output == GF_CLUSTERS_AS_LIST) {
    out.kind = GF_RECORD_CLUSTERS;
    out.cluster_size = spec.size;
  }
  return gf_frame_info_to_caps(&out);
}

static GfBlock *count_block(GstPixelClusters *self, GError **error) {
  Count *count = gf_per_device(&self->counts, self->parent.device, sizeof(Count));
  if (!count->block)
    count->block = gf_block_new(count->device, GF_MEMORY_PINNED, sizeof(GfUint64), error);
  return count->block;
}

static void free_count(gpointer count) {
  g_clear_pointer(&((Count *)count)->block, gf_block_unref);
  g_free(count);
}

/* A list goes into a block as large as the longest so far, and is made again if it outgrows that.
 * Frames with no cluster give an empty buffer, which still tells that they have been seen. */
static GstBuffer *make_list(GstPixelClusters *self, GfInput *input, GfJob job,
                            GfClustersParameters *parameters, GError **error) {
  GfElement *element = &self->parent;
  GfBlock *counted = count_block(self, error);
  job.frames = input->packing.frames;
  job.extra[GF_CLUSTERS_COUNT] = gf_span(counted, 0);
  if (!counted || !gf_intake_fetch(element->intake, input, 0, job.frames, &job.in, error))
    return NULL;
  gsize entry_bytes = gf_cluster_bytes(self->spec.size, gf_real_format(self->spec.shape.precision));
  g_autoptr(GfBlock) block = NULL;
  GfUint64 count = 1;
  do {
    g_clear_pointer(&block, gf_block_unref);
    /* A power of two, or each longer list would end the recycling of the blocks before it. */
    block =
        gf_element_take_output(element, (gsize)1 << g_bit_storage(count * entry_bytes - 1), error);
    if (!block)
      return NULL;
    job.out = gf_span(block, 0);
    parameters->room = block->size / entry_bytes;
    if (!gf_task_run(&element->task, element->stream, job, error) ||
        !gf_block_wait(counted, GF_READ, error))
      return NULL;
    count = *(const GfUint64 *)counted->data;
  } while (count > parameters->room);
  self->listed += count;
  return count == 0
             ? gst_buffer_new()
             : gf_element_wrap_output(element, g_steal_pointer(&block), count * entry_bytes, error);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstPixelClusters *self = (GstPixelClusters *)element;
  const Settings *settings = element->settings;
  const GfShape *shape = &self->spec.shape;
  int frames = input->packing.frames;
  GfClustersParameters parameters = {.level = settings->threshold,
                                     .limit = gf_limit(element->in.frame.max_valid),
                                     .first_frame = input->first_frame};
  GfJob job = {.parameters = &parameters};
  if (!gf_table_locate(&self->levels.table, element->stream, &job.extra[GF_CLUSTERS_LEVELS], error))
    return FALSE;
  if (self->spec.output == GF_CLUSTERS_AS_FRAMES) {
    gsize frame_bytes = gf_shape_pixels(shape) * gf_format_size(gf_real_format(shape->precision));
    return gf_element_transform(element, input, 0, frames, frame_bytes, job, error);
  }
  GstBuffer *list = make_list(self, input, job, &parameters, error);
  if (!list)
    return FALSE;
  gf_stamp(list, input, &element->in.frame, 0, frames);
  return gf_element_push(element, list);
}

static void release(GfElement *element) {
  GstPixelClusters *self = (GstPixelClusters *)element;
  gf_table_clear(&self->levels.table);
  g_clear_list(&self->counts, free_count);
}

/* The file may have been written anew since the last run. */
static void restart(GfElement *element) {
  GstPixelClusters *self = (GstPixelClusters *)element;
  levels_clear(&self->levels);
  self->listed = 0;
}

static void add_stats(GfElement *element, GstStructure *stats) {
  gf_stats_add(stats, "listed", ((GstPixelClusters *)element)->listed);
}

static void finalize(GObject *object) {
  levels_clear(&((GstPixelClusters *)object)->levels);
  G_OBJECT_CLASS(gst_pixel_clusters_parent_class)->finalize(object);
}

static void gst_pixel_clusters_class_init(GstPixelClustersClass *klass) {
  static const GfElementDetails details = {
      .title = "Photon clusters",
      .category = "Filter/Analyzer/Video",
      .description = "Finds photons, and sums the charge that each has shared among pixels",
      .output_caps = GF_FRAME_CAPS_OF("{float32,float64}") "; " GF_CLUSTER_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->check = check;
  klass->configure = configure;
  klass->process = process;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_stats;
}

static void gst_pixel_clusters_init(GstPixelClusters *self) {}
