/* pixelhist: a histogram for every pixel, over all the frames: (height, width, bins).
 *
 *   gst-launch-1.0 frametestsrc pattern=photons num-buffers=1000 \
 *     ! video/x-sciframe,width=256,height=128 ! pixelhist bins=250 min=4000 max=6500 \
 *     ! stacksink location=spectra.npy
 */
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/tally.h"

typedef struct {
  int bins, counter, interval, batch;
  double min, max;
  gboolean cumulative;
  char *roi;
} Settings;

static const char *const counter_names[] = {"uint8",   "uint16", "uint32", "",       "",  "float32",
                                            "float64", "",       "",       "uint64", NULL};

static const GfProperty properties[] = {
    GF_INT("bins", bins, "Bins for each pixel", .initial = 256, .min = 1, .max = GF_MAX_BINS),
    GF_NUMBER("min", min, "The first bin's lower edge; required", GF_FINITE, .initial = -INFINITY),
    GF_NUMBER("max", max, "The last bin's upper edge, which is outside it; required", GF_FINITE,
              .initial = INFINITY),
    GF_CHOICE("counter", counter, "The type of the counts; a full counter stays full",
              .names = counter_names, .initial = GF_UINT32),
    GF_INT("interval", interval, "Output every so many frames, and at EOS (0: only at EOS)",
           .min = 0, .max = G_MAXINT),
    GF_BOOLEAN("cumulative", cumulative, "Count on after each output, rather than start afresh",
               .initial = TRUE),
    GF_INT("batch", batch, "Frames gathered for one fill (0: choose); never changes a result",
           .min = 0, .max = G_MAXINT),
    GF_STRING("roi", roi, "The pixels to count: x,y,width,height"),
    {0}};

/* The frames that the counts cover. */
typedef struct {
  guint64 first_frame, end_frame;
  GstClockTime start, end;
} Coverage;

typedef struct {
  GfElement parent;
  GfTally tally;
  GfHistogramInfo out;
  Coverage covered;
  guint64 new_frames; /* since the last output */
  gboolean warned_of_overflow;
} GstPixelHist;
typedef GfElementClass GstPixelHistClass;
G_DEFINE_TYPE(GstPixelHist, gst_pixel_hist, GF_TYPE_ELEMENT)

static gboolean check_range(const Settings *settings, GError **error) {
  if (!isfinite(settings->min) || !isfinite(settings->max))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s required, to give the histogram's range: min=0 max=4096, say",
                   isfinite(settings->min)   ? "max is"
                   : isfinite(settings->max) ? "min is"
                                             : "min and max are");
  double range = settings->max - settings->min;
  if (range > 0 && isfinite(range * settings->bins) && isfinite(settings->bins / range))
    return TRUE;
  return gf_fail(error, GF_ERROR_SETTINGS,
                 range > 0 ? "min=%s and max=%s give bins too wide or too narrow to compute"
                           : "min=%s must be under max=%s",
                 gf_number(settings->min).text, gf_number(settings->max).text);
}

static gboolean check(GfElement *element, GError **error) {
  return check_range(element->settings, error);
}

static void warn_of_overflow(GstPixelHist *self) {
  if (!self->tally.totals.overflowed || self->warned_of_overflow)
    return;
  self->warned_of_overflow = TRUE;
  gf_post_warning(self,
                  "A counter is full at %llu and stays there. Choose a larger one than counter=%s",
                  gf_counter_limit(self->out.counter), gf_format_names[self->out.counter]);
}

static gboolean update_totals(GstPixelHist *self, GError **error) {
  gboolean ok = gf_tally_update_totals(&self->tally, error);
  warn_of_overflow(self);
  return ok;
}

static GfBlock *current_counts(GstPixelHist *self, GError **error) {
  gboolean may_overflow = self->tally.frames_in_counts > gf_counter_limit(self->out.counter);
  if (may_overflow && !self->warned_of_overflow && !update_totals(self, error))
    return NULL;
  return gf_tally_counts(&self->tally, error);
}

static void stamp(const GstPixelHist *self, GstBuffer *buffer) {
  if (self->tally.frames_in_counts == 0)
    return;
  gf_set_times(buffer, self->covered.start, self->covered.end);
  GST_BUFFER_OFFSET(buffer) = self->covered.first_frame;
  GST_BUFFER_OFFSET_END(buffer) = self->covered.end_frame;
}

static GstBuffer *share_counts(GstPixelHist *self, GError **error) {
  GfBlock *counts = current_counts(self, error);
  if (!counts)
    return NULL;
  GstBuffer *buffer =
      gf_allocator_wrap(self->parent.allocator, counts, gf_histogram_bytes(&self->out));
  GST_MINI_OBJECT_FLAG_SET(gst_buffer_peek_memory(buffer, 0), GST_MEMORY_FLAG_READONLY);
  stamp(self, buffer);
  return buffer;
}

static gboolean output_what_is_new(GstPixelHist *self, GError **error) {
  if (self->new_frames == 0)
    return TRUE;
  g_autoptr(GstBuffer) buffer = share_counts(self, error);
  if (!buffer || (!((const Settings *)self->parent.settings)->cumulative &&
                  !gf_tally_zero_counts(&self->tally, error)))
    return FALSE;
  self->new_frames = 0;
  return gf_element_push(&self->parent, g_steal_pointer(&buffer));
}

static void cover(GstPixelHist *self, const GfInput *input, int first, int count) {
  const GfFrameInfo *in = &self->parent.in.frame;
  if (self->tally.frames_in_counts == 0)
    self->covered.first_frame = input->first_frame + first;
  /* Outputs follow each other in time, also where each holds the counts of those before it. */
  if (self->new_frames == 0 || !GST_CLOCK_TIME_IS_VALID(self->covered.start))
    self->covered.start = gf_input_time(input, in, first);
  self->covered.end_frame = input->first_frame + first + count;
  self->covered.end = gf_input_time(input, in, first + count);
  self->new_frames += count;
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstPixelHist *self = (GstPixelHist *)element;
  guint64 interval = self->out.interval > 0 ? (guint64)self->out.interval : G_MAXUINT64;
  for (int done = 0, count = 0; done < input->packing.frames; done += count) {
    guint64 until_output = self->new_frames < interval ? interval - self->new_frames : 1;
    count = (int)MIN((guint64)(input->packing.frames - done), until_output);
    cover(self, input, done, count);
    if (!gf_tally_add(&self->tally, input, done, count, error) ||
        (self->new_frames >= interval && !output_what_is_new(self, error)))
      return FALSE;
  }
  warn_of_overflow(self);
  return TRUE;
}

static gboolean is_counting_by(const GstPixelHist *self, const GfHistogramSpec *spec) {
  return gf_tally_is_open(&self->tally) &&
         gf_plan_matches(self->parent.task.plan, GF_OP_HISTOGRAM, spec, sizeof *spec);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstPixelHist *self = (GstPixelHist *)element;
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfHistogramSpec spec = {.shape = {in->format, in->width, in->height, G_MAXINT, GF_DOUBLE},
                          .bins = settings->bins,
                          .counter = settings->counter,
                          .min = settings->min,
                          .max = settings->max};
  gboolean roi_fits = gf_region_parse(settings->roi, in->width, in->height, &spec.roi, NULL);
  if (!roi_fits || !is_counting_by(self, &spec)) {
    /* What was counted goes out first, even if the new frames are then refused. */
    if (!output_what_is_new(self, error) ||
        !gf_region_parse(settings->roi, in->width, in->height, &spec.roi, error))
      return NULL;
    if (gf_format_is_complex(in->format)) {
      g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                  "pixelhist counts real samples, and these are %s. Put gpuconvert part=amplitude "
                  "before it",
                  gf_format_names[in->format]);
      return NULL;
    }
    if (!gf_tally_open(&self->tally, &spec, error))
      return NULL;
  }
  self->out = (GfHistogramInfo){spec.counter, spec.roi.width, spec.roi.height,   spec.bins,
                                spec.min,     spec.max,       settings->interval};
  return gf_tally_set_batch(&self->tally, settings->batch, error)
             ? gf_histogram_info_to_caps(&self->out)
             : NULL;
}

static gboolean drain(GfElement *element, GfEnding ending, GError **error) {
  GstPixelHist *self = (GstPixelHist *)element;
  if (ending == GF_STREAM_ENDS)
    return output_what_is_new(self, error);
  /* The counts go on, but a sink would clip a buffer with the times of another segment. */
  self->covered.start = self->covered.end = GST_CLOCK_TIME_NONE;
  return TRUE;
}

static void discard(GfElement *element) {
  GstPixelHist *self = (GstPixelHist *)element;
  if (self->new_frames > 0)
    gf_post_warning(self,
                    "The counts of %" G_GUINT64_FORMAT
                    " frames were never output: the stream " GF_STOPPED_WITHOUT_EOS,
                    self->new_frames);
  self->new_frames = 0;
  gf_tally_zero_counts(&self->tally, NULL);
}

static void release(GfElement *element) {
  gf_tally_close(&((GstPixelHist *)element)->tally);
}

static void restart(GfElement *element) {
  GstPixelHist *self = (GstPixelHist *)element;
  self->tally.samples = 0;
  self->tally.totals = (GfHistogramTotals){0};
  self->warned_of_overflow = FALSE;
}

/* Posts the error, if there is one. */
static void report(GstPixelHist *self, GError *error) {
  if (error)
    gf_element_fail(&self->parent, error);
  g_clear_error(&error);
}

static void add_stats(GfElement *element, GstStructure *stats) {
  GstPixelHist *self = (GstPixelHist *)element;
  GError *error = NULL;
  update_totals(self, &error);
  report(self, error);
  const GfHistogramTotals *totals = &self->tally.totals;
  gf_stats_add(stats, "counted", self->tally.samples - totals->under - totals->over - totals->nan);
  gf_stats_add(stats, "under", totals->under);
  gf_stats_add(stats, "over", totals->over);
  gf_stats_add(stats, "nan", totals->nan);
}

/* Takes `buffer`. */
static GstSample *new_sample(GstBuffer *buffer, const GfHistogramInfo *info) {
  g_autoptr(GstBuffer) taken = buffer;
  g_autoptr(GstCaps) caps = gf_histogram_info_to_caps(info);
  return taken ? gst_sample_new(taken, caps, NULL, NULL) : NULL;
}

/* Fills all of `buffer` with the counts from byte `offset` on. */
static gboolean read_counts(GstPixelHist *self, gsize offset, GstBuffer *buffer) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    return FALSE;
  GError *error = NULL;
  GfBlock *counts = current_counts(self, &error);
  gboolean ok = counts && gf_stream_read(self->parent.stream, map.data, gf_span(counts, offset),
                                         map.size, &error);
  gst_buffer_unmap(buffer, &map);
  report(self, error);
  return ok;
}

static GstSample *snapshot(GstPixelHist *self) {
  GError *error = NULL;
  GstSample *sample = NULL;
  gf_element_lock(&self->parent);
  if (gf_tally_is_open(&self->tally))
    sample = new_sample(share_counts(self, &error), &self->out);
  report(self, error);
  gf_element_unlock(&self->parent);
  return sample;
}

static gboolean snapshot_into(GstPixelHist *self, GstBuffer *buffer) {
  gf_element_lock(&self->parent);
  /* Mapping read-only memory would fill a copy, and not the caller's array. */
  gboolean ok = buffer && gf_tally_is_open(&self->tally) && gst_buffer_is_writable(buffer) &&
                gst_buffer_is_all_memory_writable(buffer) &&
                gst_buffer_get_size(buffer) == gf_histogram_bytes(&self->out) &&
                !GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(buffer, 0)) &&
                read_counts(self, 0, buffer);
  if (ok)
    stamp(self, buffer);
  gf_element_unlock(&self->parent);
  return ok;
}

static GstSample *get_pixel(GstPixelHist *self, int x, int y) {
  GstSample *sample = NULL;
  gf_element_lock(&self->parent);
  GfHistogramInfo pixel = self->out;
  if (gf_tally_is_open(&self->tally) && x >= 0 && y >= 0 && x < pixel.width && y < pixel.height) {
    gsize index = (gsize)y * pixel.width + x;
    pixel.width = pixel.height = 1;
    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, gf_histogram_bytes(&pixel), NULL);
    stamp(self, buffer);
    if (read_counts(self, index * gf_histogram_bytes(&pixel), buffer))
      sample = new_sample(g_steal_pointer(&buffer), &pixel);
  }
  gf_element_unlock(&self->parent);
  return sample;
}

static void reset(GstPixelHist *self) {
  GError *error = NULL;
  gf_element_lock(&self->parent);
  if (gf_tally_update_totals(&self->tally, &error))
    gf_tally_zero_counts(&self->tally, &error);
  self->new_frames = 0;
  restart(&self->parent);
  report(self, error);
  gf_element_unlock(&self->parent);
}

static GObjectGetPropertyFunc get_table_property;

/* `edges` and `centers`, which are empty while the settings give none. */
static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  if (gf_property_of(spec)) {
    get_table_property(object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK(object);
  Settings axis = *(const Settings *)gf_element_requested_settings((GfElement *)object);
  GST_OBJECT_UNLOCK(object);
  if (axis.bins < 1 || axis.bins > GF_MAX_BINS || !check_range(&axis, NULL))
    return;
  gboolean centers = g_str_equal(spec->name, "centers");
  for (int i = 0; i < axis.bins + !centers; i++) {
    double edge = gf_bin_edge(axis.min, axis.max, axis.bins, i);
    GValue item = G_VALUE_INIT;
    g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE),
                       centers ? (edge + gf_bin_edge(axis.min, axis.max, axis.bins, i + 1)) / 2
                               : edge);
    gst_value_array_append_and_take_value(value, &item);
  }
}

static void install_axis_property(GObjectClass *klass, guint id, const char *name,
                                  const char *blurb) {
  const GParamFlags flags = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamSpec *item = g_param_spec_double(name, name, blurb, -G_MAXDOUBLE, G_MAXDOUBLE, 0, flags);
  g_object_class_install_property(klass, id, gst_param_spec_array(name, name, blurb, item, flags));
}

#define ADD_ACTION(name, handler, ...)                                                             \
  g_signal_new_class_handler(name, G_TYPE_FROM_CLASS(klass), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,  \
                             G_CALLBACK(handler), NULL, NULL, NULL, __VA_ARGS__)

static void gst_pixel_hist_class_init(GstPixelHistClass *klass) {
  static const GfElementDetails details = {
      .title = "Per-pixel histogram",
      .category = "Filter/Analyzer/Video",
      .description = "Counts a histogram for every pixel, over all the frames",
      .output_caps = GF_HISTOGRAM_CAPS,
      .properties = properties,
      .settings_size = sizeof(Settings)};
  guint free_id = gf_element_class_describe(klass, &details);
  klass->check = check;
  klass->configure = configure;
  klass->process = process;
  klass->drain = drain;
  klass->discard = discard;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_stats;

  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  get_table_property = object_class->get_property;
  object_class->get_property = get_property;
  install_axis_property(object_class, free_id, "edges", "The edges of the bins");
  install_axis_property(object_class, free_id + 1, "centers", "The middles of the bins");

  ADD_ACTION("snapshot", snapshot, GST_TYPE_SAMPLE, 0);
  /* With a static scope the signal takes no reference, which would make the buffer read-only. */
  ADD_ACTION("snapshot-into", snapshot_into, G_TYPE_BOOLEAN, 1,
             GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE);
  ADD_ACTION("get-pixel", get_pixel, GST_TYPE_SAMPLE, 2, G_TYPE_INT, G_TYPE_INT);
  ADD_ACTION("reset", reset, G_TYPE_NONE, 0);
}

static void gst_pixel_hist_init(GstPixelHist *self) {
  self->tally.element = &self->parent;
}
