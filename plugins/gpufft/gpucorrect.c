/* gpucorrect: raw counts to physical values, (x - dark) / (flat - dark) or (x - dark) / gain.
 *
 *   gst-launch-1.0 frametestsrc pattern=darks num-buffers=2000 \
 *     ! video/x-sciframe,width=256,height=128 ! gpucorrect pedestal-frames=1000 track=3 \
 *     ! pixelhist bins=200 min=-100 max=100 ! stacksink location=noise-peaks.npy
 */
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/joining.h"
#include "plugins/gpufft/correction-maps.h"
#include "plugins/gpufft/detector-steps.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/pedestal.h"

typedef enum { ENCODING_PLAIN, ENCODING_JUNGFRAU } Encoding;

typedef struct {
  char *files[GF_N_MAPS];
  int masked, encoding, pedestal_frames, background, background_frames, precision;
  double max_valid, track, threshold;
  gboolean skips_neighbors;
  GfDetectorSettings detector;
} Settings;

static const char *const masked_names[] = {"zero", "nan", "neighbors", NULL};
static const char *const encoding_names[] = {"plain", "jungfrau", NULL};
static const char *const background_names[] = {"none",  "subtract",  "divide",
                                               "plane", "quadratic", NULL};

static const GfProperty properties[] = {
    GF_INPUT_FILE("dark", files[GF_MAP_DARK], "A file of the pedestal; a stack is averaged"),
    GF_INPUT_FILE("flat", files[GF_MAP_FLAT], "A file of a flat field: divide by flat - dark"),
    GF_INPUT_FILE("gain", files[GF_MAP_GAIN],
                  "A file of the gain, or the gainMaps_*.bin of each module: divide by it"),
    GF_INPUT_FILE("mask", files[GF_MAP_MASK], "A file that is not 0 at bad pixels"),
    GF_NUMBER("max-valid", max_valid,
              "A larger sample is masked, as is one over the caps' max-valid", GF_FINITE,
              .initial = INFINITY),
    GF_AUTO_CHOICE("masked", masked, "What a sample with no data becomes; auto is nan",
                   .names = masked_names),
    GF_CHOICE("encoding", encoding,
              "jungfrau: a sample's top two bits choose one of three frames of dark and gain",
              .names = encoding_names),
    GF_INT("pedestal-frames", pedestal_frames,
           "Learn the pedestal and its noise from so many frames, which are not output", .min = 0,
           .max = G_MAXINT),
    GF_NUMBER("track", track,
              "Follow drift: a sample within so many sigma moves the learned pedestal (0: never)",
              .min = 0, .max = G_MAXDOUBLE),
    GF_BOOLEAN("track-skips-neighbors", skips_neighbors,
               "Tracking also leaves out the eight pixels round a photon, which share its charge",
               .initial = TRUE),
    GF_CHOICE("common-mode", detector.common_mode,
              "Subtract the median of each row, column or whole of a block",
              .names = gf_common_mode_names),
    GF_PROPERTY(GF_PROPERTY_STRING, "common-mode-block", detector.block,
                "That block's width,height", .initial_text = "256,256"),
    GF_NUMBER("common-mode-limit", detector.limit,
              "Only samples so near to 0 count for that median", GF_POSITIVE, .initial = INFINITY),
    GF_CHOICE("background", background,
              "subtract or divide by the mean of the last frames, or subtract a plane or a "
              "quadratic that is fitted to the medium between each frame's objects",
              .names = background_names),
    GF_INT("background-frames", background_frames,
           "Frames in that mean, this one included (0: the frame's own mean)", .min = 0,
           .max = 1 << 30),
    GF_NUMBER("threshold", threshold, "Results under it become 0", GF_FINITE, .initial = -INFINITY),
    GF_CHOICE("geometry", detector.geometry,
              "Spread the large pixels between chips, so that a module is 1030x514",
              .names = gf_geometry_names),
    GF_PRECISION_PROPERTY,
    {0}};

/* What a pedestal is learned for: a change starts it afresh. */
typedef struct {
  GfFormat format;
  int width, height, encoding, frames;
} PedestalKey;

typedef struct {
  GfElement parent;
  GfCorrectSpec spec;
  GfCorrectParameters parameters;
  GfCorrectionMaps maps;
  GfPedestal pedestal;
  PedestalKey learned_for;
  GfBlock *history;
  gsize output_frame_bytes;
  double caps_max_valid; /* INFINITY until they come */
  gboolean defers;       /* the next element takes the raw frames */
} GstGpuCorrect;
typedef GfElementClass GstGpuCorrectClass;
GF_DEFINE_ELEMENT(gpucorrect, GstGpuCorrect, gst_gpu_correct, GF_TYPE_ELEMENT)

static const char *contradiction(const Settings *settings) {
  gboolean has[GF_N_MAPS], is_jungfrau = settings->encoding == ENCODING_JUNGFRAU;
  for (int i = 0; i < GF_N_MAPS; i++)
    has[i] = gf_is_set(settings->files[i]);
  if (has[GF_MAP_FLAT] && has[GF_MAP_GAIN])
    return "flat and gain both give the divisor. Set one of them";
  if (has[GF_MAP_FLAT] && is_jungfrau)
    return "flat does not go with encoding=jungfrau, whose gains differ. Set gain instead";
  if (has[GF_MAP_DARK] && settings->pedestal_frames > 0 && !is_jungfrau)
    return "dark and pedestal-frames both give the pedestal. Set one of them";
  if (settings->track > 0 && settings->pedestal_frames < 2)
    return "track needs each pixel's noise, from 2 frames or more. Set pedestal-frames=1000, say";
  if (gf_background_is_fitted(settings->background) && settings->background_frames > 0)
    return "background=plane and quadratic fit each frame by itself. Set background-frames=0, or "
           "take the mean of the last frames in a second gpucorrect";
  return NULL;
}

static gboolean read_files(GstGpuCorrect *self, GError **error) {
  const Settings *settings = self->parent.settings;
  return gf_correction_maps_read(&self->maps, &self->parent, settings->files,
                                 settings->encoding == ENCODING_JUNGFRAU,
                                 fmin(settings->max_valid, self->caps_max_valid), error);
}

/* The files are read as the element starts, so that a live stream does not wait for them. */
static gboolean check(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  const char *problem = contradiction(settings);
  if (problem)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s", problem);
  return gf_detector_settings_check(&settings->detector, error) &&
         read_files((GstGpuCorrect *)element, error);
}

static gboolean check_input(const Settings *settings, const GfFrameInfo *in, GError **error) {
  if (settings->encoding == ENCODING_JUNGFRAU && in->format != GF_UINT16)
    return gf_fail(error, GF_ERROR_INPUT,
                   "encoding=jungfrau takes raw uint16 samples, and these are %s. Use "
                   "encoding=plain",
                   gf_format_names[in->format]);
  return gf_check_real(in->format, "gpucorrect", error);
}

static void warn_of_unfinished_learning(GstGpuCorrect *self, const char *cause) {
  const GfPedestal *pedestal = &self->pedestal;
  if (gf_pedestal_is_learning(pedestal) && pedestal->frames > 0)
    gf_post_warning(self,
                    "%s after %d of pedestal-frames=%d, so none of those frames was corrected",
                    cause, pedestal->frames, pedestal->frames_wanted);
}

static gboolean prepare_pedestal(GstGpuCorrect *self, GError **error) {
  const Settings *settings = self->parent.settings;
  const GfFrameInfo *in = &self->parent.in.frame;
  PedestalKey key = {in->format, in->width, in->height, settings->encoding,
                     settings->pedestal_frames};
  if (memcmp(&key, &self->learned_for, sizeof key) == 0)
    return TRUE;
  warn_of_unfinished_learning(self, "The frames or the settings changed");
  self->learned_for = key;
  self->maps.are_stale = TRUE;
  return gf_pedestal_start(&self->pedestal, key.frames, error);
}

static gboolean forget_history(GstGpuCorrect *self, GError **error) {
  self->parameters.history_frames = 0;
  return !self->history || gf_stream_clear(self->parent.stream, gf_span(self->history, 0),
                                           self->history->size, error);
}

static gboolean prepare_history(GstGpuCorrect *self, const GfCorrectSpec *spec, GError **error) {
  const GfShape *old = &self->spec.shape, *shape = &spec->shape;
  if (spec->background_frames == self->spec.background_frames && shape->width == old->width &&
      shape->height == old->height && shape->precision == old->precision)
    return TRUE;
  g_clear_pointer(&self->history, gf_block_unref);
  if (spec->background_frames == 0)
    return TRUE;
  self->history =
      gf_block_new(self->parent.device, GF_MEMORY_DEVICE, gf_history_bytes(spec), error);
  if (!self->history && error && gf_is_shortage(*error))
    g_prefix_error(error, "background-frames=%d is too many: ", spec->background_frames);
  return self->history && forget_history(self, error);
}

static gboolean prepare_maps(GstGpuCorrect *self, GError **error) {
  return gf_pedestal_is_learning(&self->pedestal) ||
         gf_correction_maps_place(&self->maps, &self->parent, &self->spec.shape,
                                  self->pedestal.dark.block, &self->parameters, error);
}

static void set_numbers(GfCorrectParameters *parameters, const Settings *settings,
                        const GfFrameInfo *in) {
  parameters->max_valid = fmin(settings->max_valid, in->max_valid);
  parameters->first_gain_max = settings->encoding == ENCODING_JUNGFRAU
                                   ? MIN(parameters->max_valid, GF_JUNGFRAU_LARGEST_VALUE)
                                   : parameters->max_valid;
  parameters->track = settings->track;
  parameters->track_rate = 1.0 / MAX(settings->pedestal_frames, 1);
  parameters->threshold = settings->threshold;
}

static gboolean is_just_a_flat_field(const Settings *settings, const GfCorrectDetectorSpec *spec) {
  const GfCorrectSpec *correct = &spec->correct;
  return correct->shape.precision == GF_SINGLE && gf_flat_field_takes(correct->shape.format) &&
         settings->encoding == ENCODING_PLAIN && settings->pedestal_frames == 0 &&
         correct->background == GF_BACKGROUND_NONE && correct->masked != GF_MASKED_NEIGHBORS &&
         !gf_has_detector_steps(spec);
}

/* A transform's loads have no steps after the flat field. */
static gboolean prepare_task(GstGpuCorrect *self, const GfCorrectDetectorSpec *spec,
                             GError **error) {
  GfElement *element = &self->parent;
  gboolean is_flat_field = self->maps.flat_field.block != NULL;
  gboolean can_ride = is_flat_field && spec->correct.masked == GF_MASKED_NAN &&
                      self->parameters.threshold == -INFINITY;
  self->defers = gf_element_offer_raw_frames(element, can_ride ? (int)spec->correct.shape.format
                                                               : GF_UNSTATED);
  const GfOperation *operation = is_flat_field                 ? &gf_op_flat_field
                                 : gf_has_detector_steps(spec) ? &gf_op_correct_detector
                                                               : &gf_op_correct;
  return gf_task_prepare(&element->task, element->device, operation, spec, error);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuCorrect *self = (GstGpuCorrect *)element;
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfCorrectSpec spec = {
      gf_element_shape(element, settings->precision),
      settings->masked == GF_UNSTATED ? GF_MASKED_NAN : (GfMasked)settings->masked,
      settings->background,
      settings->background == GF_BACKGROUND_NONE ? 0 : settings->background_frames,
      settings->skips_neighbors && settings->track > 0};
  GfFrameInfo out = gf_frame_info_revalued(in, gf_real_format(spec.shape.precision));
  GfCorrectDetectorSpec whole = {.correct = spec};
  self->caps_max_valid = in->max_valid;
  element->remembers_frames = settings->pedestal_frames > 0;
  if (settings->track > 0 || spec.background_frames > 0)
    gf_element_stay(element, settings->track > 0 ? "track" : "background-frames");
  if (!check_input(settings, in, error) || !read_files(self, error) ||
      !gf_correction_maps_fit(&self->maps, &spec.shape, error) || !prepare_pedestal(self, error) ||
      !prepare_history(self, &spec, error) ||
      !gf_detector_settings_apply(&settings->detector, &whole, &out, error))
    return NULL;
  self->maps.are_stale |= spec.shape.precision != self->spec.shape.precision;
  self->spec = spec;
  self->output_frame_bytes = gf_frame_bytes(&out);
  set_numbers(&self->parameters, settings, in);
  gf_correction_maps_want_flat_field(&self->maps, is_just_a_flat_field(settings, &whole));
  return prepare_maps(self, error) && prepare_task(self, &whole, error)
             ? gf_frame_info_to_caps(&out)
             : NULL;
}

/* Fills in `parameters`, which suit either operation and must last as long as the job. */
static gboolean make_job(GstGpuCorrect *self, GfCorrectDetectorParameters *parameters, GfJob *job,
                         GError **error) {
  GfStream *stream = self->parent.stream;
  GfPedestal *pedestal = &self->pedestal;
  const Settings *settings = self->parent.settings;
  *parameters = (GfCorrectDetectorParameters){self->parameters, settings->detector.limit};
  *job = (GfJob){.extra = {[GF_CORRECT_HISTORY] = gf_span(self->history, 0)},
                 .parameters = parameters};
  /* Tracking writes to the dark, which would outdate its copies. */
  if (self->parameters.track > 0 &&
      !(gf_table_move(&pedestal->dark, stream, error) &&
        gf_table_locate(&pedestal->noise, stream, &job->extra[GF_CORRECT_NOISE], error)))
    return FALSE;
  return gf_correction_maps_enter(&self->maps, stream, &pedestal->dark, job, error);
}

static gboolean choose_flat(GstGpuCorrect *self, double position, GError **error) {
  return gf_correction_maps_move_to(&self->maps, position, error) && prepare_maps(self, error);
}

/* Each frame has a flat of its own, and so a run of its own. */
static gboolean correct_along_scan(GstGpuCorrect *self, GfInput *input, const GfFrameFacts *facts,
                                   int first, GError **error) {
  GfElement *element = &self->parent;
  int count = input->packing.frames - first;
  gsize bytes = self->output_frame_bytes;
  g_autoptr(GfBlock) block = gf_element_take_output(element, count * bytes, error);
  if (!block)
    return FALSE;
  for (int i = 0; i < count; i++) {
    GfCorrectDetectorParameters parameters;
    GfJob job;
    if (!choose_flat(self, facts[first + i].position, error) ||
        !make_job(self, &parameters, &job, error))
      return FALSE;
    job.out = gf_span(block, i * bytes);
    job.frames = 1;
    if (!gf_intake_fetch(element->intake, input, first + i, 1, &job.in, error) ||
        !gf_task_run(&element->task, element->stream, job, error))
      return FALSE;
    self->parameters.history_frames++;
  }
  GstBuffer *buffer =
      gf_element_wrap_output(element, g_steal_pointer(&block), count * bytes, error);
  if (!buffer)
    return FALSE;
  gf_stamp(buffer, input, &element->in.frame, first, count);
  return gf_element_push(element, buffer);
}

static gboolean apply_flat_field(GstGpuCorrect *self, GfInput *input, GError **error) {
  GfElement *element = &self->parent;
  GfFlatFieldParameters parameters = {gf_limit(self->parameters.max_valid).as_float,
                                      self->spec.masked == GF_MASKED_ZERO ? 0 : NAN,
                                      (float)self->parameters.threshold};
  GfOrder order = {.operation = &gf_op_flat_field,
                   .spec = &self->spec.shape,
                   .job.parameters = &parameters,
                   .parameter_bytes = sizeof parameters};
  gsize bytes = self->output_frame_bytes;
  if (!gf_table_locate(&self->maps.flat_field, element->stream, &order.job.flat_field, error))
    return FALSE;
  return self->defers ? gf_element_transform_later(element, input, bytes, order, error)
                      : gf_element_transform(element, input, 0, input->packing.frames, bytes,
                                             order.job, error);
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuCorrect *self = (GstGpuCorrect *)element;
  if (self->maps.flat_field.block)
    return apply_flat_field(self, input, error);
  int learned = 0;
  if (gf_pedestal_is_learning(&self->pedestal) &&
      !(gf_pedestal_learn(&self->pedestal, input, self->parameters.first_gain_max, &learned,
                          error) &&
        prepare_maps(self, error)))
    return FALSE;
  element->frames_left_out += learned;
  int count = input->packing.frames - learned;
  if (count == 0)
    return TRUE;
  const GfFrameFacts *facts = gf_buffer_get_facts(input->buffer, input->packing.frames);
  if (facts &&
      gf_correction_maps_follow_scan(&self->maps, gf_buffer_get_acquisition(input->buffer)->scan))
    return correct_along_scan(self, input, facts, learned, error);
  if (self->maps.interpolated.planes > 0 && !choose_flat(self, NAN, error))
    return FALSE;
  GfCorrectDetectorParameters parameters;
  GfJob job;
  if (!make_job(self, &parameters, &job, error))
    return FALSE;
  self->parameters.history_frames += count;
  return gf_element_transform(element, input, learned, count, self->output_frame_bytes, job, error);
}

static gboolean check_ending(GfElement *element, GError **error) {
  const GfPedestal *pedestal = &((GstGpuCorrect *)element)->pedestal;
  return !gf_pedestal_is_learning(pedestal) || pedestal->frames == 0 ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The stream ended after %d of pedestal-frames=%d, so no frame was corrected. "
                 "Lower pedestal-frames, or take more frames",
                 pedestal->frames, pedestal->frames_wanted);
}

/* After a seek the last frames are others, but the detector is the same. */
static void discard(GfElement *element) {
  forget_history((GstGpuCorrect *)element, NULL);
}

static void release(GfElement *element) {
  GstGpuCorrect *self = (GstGpuCorrect *)element;
  gf_correction_maps_clear(&self->maps);
  gf_pedestal_clear(&self->pedestal);
  g_clear_pointer(&self->history, gf_block_unref);
  self->spec = (GfCorrectSpec){0};
  self->parameters = (GfCorrectParameters){0};
  self->learned_for = (PedestalKey){0};
}

static void restart(GfElement *element) {
  GstGpuCorrect *self = (GstGpuCorrect *)element;
  gf_correction_maps_clear(&self->maps);
  self->caps_max_valid = INFINITY;
}

/* A copy on the device, which is downloaded when the caller maps it. The element is locked. */
static GstSample *sample_of(GfElement *element, GfBlock *map) {
  const PedestalKey *size = &((GstGpuCorrect *)element)->learned_for;
  GfFrameInfo info = gf_frame_info(GF_FLOAT64, size->width, size->height);
  gsize bytes = gf_frame_bytes(&info);
  g_autoptr(GError) error = NULL;
  g_autoptr(GfAllocator) allocator = gf_allocator_new(element->device, GF_MEMORY_DEVICE);
  g_autoptr(GfBlock) copy = gf_allocator_take(allocator, bytes, &error);
  if (!copy || !gf_stream_copy(element->stream, gf_span(copy, 0), gf_span(map, 0), bytes, &error)) {
    gf_post_warning(element, "The map cannot be read out. %s", error->message);
    return NULL;
  }
  g_autoptr(GstBuffer) buffer = gf_allocator_wrap(allocator, copy, bytes);
  g_autoptr(GstCaps) caps = gf_frame_info_to_caps(&info);
  return gst_sample_new(buffer, caps, NULL, NULL);
}

static GstSample *get_map(GstGpuCorrect *self, gboolean is_noise) {
  gf_element_lock(&self->parent);
  GfBlock *map = is_noise ? self->pedestal.noise.block : self->pedestal.dark.block;
  GstSample *sample = map ? sample_of(&self->parent, map) : NULL;
  gf_element_unlock(&self->parent);
  return sample;
}

static GstSample *get_dark(GstGpuCorrect *self) {
  return get_map(self, FALSE);
}

static GstSample *get_noise(GstGpuCorrect *self) {
  return get_map(self, TRUE);
}

static void finalize(GObject *object) {
  gf_correction_maps_clear(&((GstGpuCorrect *)object)->maps);
  G_OBJECT_CLASS(gst_gpu_correct_parent_class)->finalize(object);
}

static void gst_gpu_correct_class_init(GstGpuCorrectClass *klass) {
  static const GfElementDetails details = {
      .title = "Detector correction",
      .category = "Filter/Effect/Video",
      .description = "Takes pedestals, gains, bad pixels and backgrounds out of frames",
      .output_caps = GF_FRAME_CAPS_OF("{float32,float64}"),
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->check = check;
  klass->configure = configure;
  klass->process = process;
  klass->check_ending = check_ending;
  klass->discard = discard;
  klass->release = release;
  klass->restart = restart;
  klass->left_out_as = "learned";
  GF_ADD_ACTION(klass, "get-dark", get_dark, GST_TYPE_SAMPLE, 0);
  GF_ADD_ACTION(klass, "get-noise", get_noise, GST_TYPE_SAMPLE, 0);
}

static void gst_gpu_correct_init(GstGpuCorrect *self) {
  gf_pedestal_init(&self->pedestal, &self->parent);
}
