/* gpuretrieve: an object's field from its in-line holograms, free of the twin image.
 *
 *   gst-launch-1.0 frametestsrc num-buffers=1 \
 *     ! gpuretrieve wavelength=532e-9 distance=10e-3 output=amplitude \
 *     ! gpurender ! pngenc ! filesink location=retrieved.png
 */
#include "core/operations/raw-retrieve.h"
#include "gst/gpufft/joining.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/retrieve/groups.h"
#include "plugins/gpufft/retrieve/settings.h"
#include "plugins/gpufft/retrieve/support.h"

/* Runs that wrote the same block could not overlap, so they take one for each lane in turn. */
enum { REPORTS_A_DEVICE = GF_MOST_LANES };

typedef struct {
  GfDevice *device;
  GfBlock *blocks[REPORTS_A_DEVICE]; /* each a GfRetrieveReport */
  int turn;
} Reports;

typedef struct {
  GfElement parent;
  GfRetrieveSpec spec;
  GfRetrieveParameters parameters;
  Groups groups;
  Support support;
  GList *reports;
  GfBlock *latest;       /* one of theirs */
  GfRetrieveReport past; /* of the devices that have been closed */
  guint remarks;
} GstGpuRetrieve;
typedef GfElementClass GstGpuRetrieveClass;
GF_DEFINE_ELEMENT(gpuretrieve, GstGpuRetrieve, gst_gpu_retrieve, GF_TYPE_ELEMENT)

static gboolean check(GfElement *element, GError **error) {
  return retrieve_check_settings(element->settings, error);
}

/* The rounds read a frame too seldom to gain. */
static gboolean accepts(GfElement *element, const GstStructure *term) {
  GST_OBJECT_LOCK(element);
  int method = ((const RetrieveSettings *)gf_element_requested_settings(element))->method;
  GST_OBJECT_UNLOCK(element);
  return method == GF_RETRIEVAL_CTF && gf_element_accepts_frames_to_scale(element, term);
}

static Reports *reports_here(GstGpuRetrieve *self) {
  return gf_per_device(&self->reports, self->parent.device, sizeof(Reports));
}

static gboolean open_reports(GstGpuRetrieve *self, GError **error) {
  GfBlock **blocks = reports_here(self)->blocks;
  for (int i = 0; i < REPORTS_A_DEVICE; i++) {
    if (!blocks[i])
      blocks[i] = gf_element_upload_table(&self->parent, &(GfRetrieveReport){0},
                                          sizeof(GfRetrieveReport), error);
    if (!blocks[i])
      return FALSE;
  }
  return TRUE;
}

static void add_report(GfRetrieveReport *all, GfBlock *block, gboolean is_latest) {
  GfRetrieveReport own = {0};
  if (!block || !gf_span_read(gf_span(block, 0), &own, sizeof own, NULL))
    return;
  all->normalized += own.normalized;
  all->outliers += own.outliers;
  if (is_latest) {
    all->misfit = own.misfit;
    all->moduli = own.moduli;
  }
}

/* Waits for the devices. */
static GfRetrieveReport sum_reports(const GstGpuRetrieve *self) {
  GfRetrieveReport all = self->past;
  for (const GList *link = self->reports; link; link = link->next)
    for (int i = 0; i < REPORTS_A_DEVICE; i++) {
      GfBlock *block = ((const Reports *)link->data)->blocks[i];
      add_report(&all, block, block == self->latest);
    }
  return all;
}

static GstClockTime wait_for_a_group(const GfFrameInfo *in, int distances) {
  return in->rate_numerator == 0
             ? 0
             : gst_util_uint64_scale_int((distances - 1) * GST_SECOND, in->rate_denominator,
                                         in->rate_numerator);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuRetrieve *self = (GstGpuRetrieve *)element;
  const RetrieveSettings *settings = element->settings;
  GfRetrieveSpec spec;
  GfRetrieveParameters parameters;
  GfFrameInfo out;
  if (!retrieve_describe(element, &spec, &parameters, &out, error))
    return NULL;
  const GfShape *shape = &spec.wave.shape, *old = &self->spec.wave.shape;
  if (spec.distances != self->groups.size || shape->format != old->format ||
      shape->width != old->width || shape->height != old->height)
    groups_end(&self->groups, element);
  self->groups.size = spec.distances;
  self->spec = spec;
  parameters.follows_last = self->parameters.follows_last;
  self->parameters = parameters;
  if (spec.distances > 1 || spec.starts_warm)
    gf_element_stay(element, spec.starts_warm ? "warm-start" : "distances");
  gf_element_set_latency(element, wait_for_a_group(&element->in.frame, spec.distances));
  optical_remark_on_units(element, &settings->optical, &parameters.geometry.optics,
                          settings->delta_beta > 0, &self->remarks);
  if (!support_update(&self->support, element, settings->support, &spec.wave, error) ||
      !gf_task_prepare(&element->task, element->device, &gf_op_retrieve, &spec, error) ||
      !open_reports(self, error))
    return NULL;
  /* A group that comes in parts is gathered as it is. */
  if (element->in.frame.frames_per_buffer % spec.distances == 0)
    gf_element_plan_joined(element, &gf_op_retrieve, &spec);
  else
    gf_task_part(&element->task);
  return gf_frame_info_to_caps(&out);
}

/* Those of `input` from `first` on, unless they have been `gathered`. */
typedef struct {
  GfInput *input;
  int first, count;
  GfSpan gathered;
} Frames;

static gboolean run(GstGpuRetrieve *self, Frames frames, GfJob job, GError **error) {
  GfElement *element = &self->parent;
  GfRawRetrieveParameters parameters = {self->parameters, 1};
  job.parameters = &parameters;
  job.frames = frames.count;
  job.in = frames.gathered;
  return job.in.block ? gf_task_run(&element->task, element->stream, job, error)
                      : gf_element_run_scaling(element, frames.input, frames.first, job,
                                               &parameters.scale, error);
}

/* Gives `label` the results as its memory, and pushes it. */
static gboolean retrieve(GstGpuRetrieve *self, Frames frames, GstBuffer *label, GError **error) {
  GfElement *element = &self->parent;
  gsize bytes = frames.count / self->spec.distances * gf_propagate_output_bytes(&self->spec.wave);
  g_autoptr(GfBlock) block = gf_element_take_output(element, bytes, error);
  if (!block)
    return FALSE;
  Reports *reports = reports_here(self);
  reports->turn = (reports->turn + 1) % REPORTS_A_DEVICE;
  self->latest = reports->blocks[reports->turn];
  GfJob job = {.out = gf_span(block, 0),
               .extra = {[GF_RETRIEVE_REPORT] = gf_span(self->latest, 0)}};
  if (!gf_table_locate(&self->support.table, element->stream, &job.extra[GF_RETRIEVE_SUPPORT],
                       error) ||
      !run(self, frames, job, error))
    return FALSE;
  self->parameters.follows_last = TRUE;
  GstBuffer *buffer = gf_element_wrap_output(element, g_steal_pointer(&block), bytes, error);
  if (!buffer)
    return FALSE;
  gst_buffer_copy_into(buffer, label, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  return gf_element_push(element, buffer);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuRetrieve *self = (GstGpuRetrieve *)element;
  int count = input->packing.frames;
  if (self->spec.distances == 1) {
    g_autoptr(GstBuffer) label = gst_buffer_new();
    gf_stamp(label, input, &element->in.frame, 0, count);
    return retrieve(self, (Frames){.input = input, .count = count}, label, error);
  }
  for (int done = 0; done < count;) {
    g_autoptr(GstBuffer) label = NULL;
    Frames group = {.input = input, .first = done, .count = self->spec.distances};
    if (!groups_take(&self->groups, element, input, &done, &group.gathered, &label, error) ||
        (label && !retrieve(self, group, label, error)))
      return FALSE;
  }
  return TRUE;
}

static void discard(GfElement *element) {
  GstGpuRetrieve *self = (GstGpuRetrieve *)element;
  groups_expect_jump(&self->groups, element);
  self->parameters.follows_last = FALSE;
}

static gboolean drain(GfElement *element, GfEnding ending, GError **error) {
  if (ending == GF_SEGMENT_ENDS)
    discard(element);
  else
    groups_end(&((GstGpuRetrieve *)element)->groups, element);
  return TRUE;
}

static void free_reports(gpointer data) {
  for (int i = 0; i < REPORTS_A_DEVICE; i++)
    g_clear_pointer(&((Reports *)data)->blocks[i], gf_block_unref);
  g_free(data);
}

static void release(GfElement *element) {
  GstGpuRetrieve *self = (GstGpuRetrieve *)element;
  self->past = sum_reports(self);
  self->latest = NULL;
  g_clear_list(&self->reports, free_reports);
  support_release(&self->support);
}

static void restart(GfElement *element) {
  GstGpuRetrieve *self = (GstGpuRetrieve *)element;
  self->groups = (Groups){0};
  self->past = (GfRetrieveReport){0};
  self->remarks = 0;
}

static void add_stats(GfElement *element, GstStructure *stats) {
  GfRetrieveReport report = sum_reports((GstGpuRetrieve *)element);
  gf_stats_add(stats, "normalized", report.normalized);
  gf_stats_add(stats, "outliers", report.outliers);
  gst_structure_set(stats, "residual", G_TYPE_DOUBLE,
                    report.moduli > 0 ? sqrt(report.misfit / report.moduli) : NAN, NULL);
}

static void gst_gpu_retrieve_class_init(GstGpuRetrieveClass *klass) {
  static const GfElementDetails details = {
      .title = "Phase retrieval",
      .category = "Filter/Effect/Video",
      .description = "Retrieves an object's field from its in-line holograms",
      .output_caps = GF_FLOAT_CAPS,
      .properties = retrieve_properties,
      .settings_size = sizeof(RetrieveSettings)};
  gf_element_class_describe(klass, &details);
  klass->check = check;
  klass->accepts = accepts;
  klass->configure = configure;
  klass->process = process;
  klass->drain = drain;
  klass->discard = discard;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_stats;
  klass->left_out_as = "dropped";
}

static void gst_gpu_retrieve_init(GstGpuRetrieve *self) {}
