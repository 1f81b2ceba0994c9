/* gpusideband: an off-axis hologram to its complex field. It keeps a disc of the spectrum round the
 * carrier, moves that to zero frequency and transforms back.
 *
 *   gst-launch-1.0 frametestsrc pattern=off-axis num-buffers=1 ! gpusideband \
 *     ! gpurender part=phase colormap=cyclic ! pngenc ! filesink location=phase.png
 *
 * A carrier that it finds is posted as the element message gpusideband-carrier, with the ints x
 * and y, and the doubles tilt-x and tilt-y. */
#include "gst/gpufft/joining.h"
#include "plugins/gpufft/elements.h"
#include "plugins/gpufft/off-axis.h"

typedef struct {
  char *carrier, *reference;
  double radius, edge, pixel_size, pixel_size_y;
  gboolean conjugate, crop, fill;
  int precision;
} Settings;

static const GfProperty properties[] = {
    GF_STRING("carrier", carrier,
              "kx,ky in whole cycles a frame. Unset, it is found in the reference or the first "
              "frame"),
    GF_BOOLEAN("conjugate", conjugate, "Take the twin, at -kx,-ky, whose phase has the other sign",
               .initial = FALSE),
    GF_NUMBER(
        "radius", radius,
        "Of the disc that is kept, in cycles a pixel (0: clear of the zero order and the twin)",
        .min = 0, .max = 0.5),
    GF_NUMBER("edge", edge,
              "The share of the radius over which the disc's rim falls, as a raised cosine",
              .min = 0, .max = 1),
    GF_INPUT_FILE("reference", reference,
                  "A file with an empty hologram, whose field is divided out"),
    GF_BOOLEAN("crop", crop,
               "Transform back only the disc's bounding box, for smaller frames of larger pixels",
               .initial = FALSE),
    GF_NUMBER("pixel-size", pixel_size, "The camera's, in metres, for the caps (0: as they state)",
              GF_POSITIVE),
    GF_NUMBER("pixel-size-y", pixel_size_y, "In metres, where it differs from pixel-size",
              GF_POSITIVE),
    GF_FILL_PROPERTY,
    GF_PRECISION_PROPERTY,
    {0}};

typedef struct {
  GfElement parent;
  GfFrameInfo out;
  GfSidebandParameters disc;
  Reference reference;
  int width, height; /* of the frames that `found` and `reference` are for */
  Fringes found;
  guint64 frames_without_carrier; /* since the last that gave a field */
} GstGpuSideband;
typedef GfElementClass GstGpuSidebandClass;
GF_DEFINE_ELEMENT(gpusideband, GstGpuSideband, gst_gpu_sideband, GF_TYPE_ELEMENT)

static gboolean parse_carrier(const char *text, GfCarrier *carrier, GError **error) {
  g_auto(GStrv) parts = g_strsplit(text, ",", 3);
  gint64 numbers[2] = {0};
  gboolean well_formed = g_strv_length(parts) == 2;
  for (int i = 0; well_formed && i < 2; i++)
    well_formed =
        g_ascii_string_to_signed(g_strstrip(parts[i]), 10, -G_MAXINT, G_MAXINT, &numbers[i], NULL);
  *carrier = (GfCarrier){(int)numbers[0], (int)numbers[1]};
  return well_formed ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "carrier=%s is not a carrier. Write kx,ky in whole cycles a frame, or leave it "
                 "out to have it found",
                 text);
}

static gboolean check(GfElement *element, GError **error) {
  const Settings *settings = element->settings;
  GfCarrier carrier;
  if (!gf_is_set(settings->carrier))
    return TRUE;
  return parse_carrier(settings->carrier, &carrier, error) &&
         (carrier.x != 0 || carrier.y != 0 || settings->radius > 0 ||
          gf_fail(error, GF_ERROR_SETTINGS,
                  "carrier=%s is zero frequency, where there is no sideband. Leave it out to have "
                  "it found, or set radius for a low-pass filter",
                  settings->carrier));
}

static void announce_carrier(GstGpuSideband *self) {
  GfCarrier carrier = self->found.carrier;
  GfTilt tilt = self->found.tilt;
  GstStructure *fields = gst_structure_new("gpusideband-carrier", "x", G_TYPE_INT, carrier.x, "y",
                                           G_TYPE_INT, carrier.y, "tilt-x", G_TYPE_DOUBLE, tilt.x,
                                           "tilt-y", G_TYPE_DOUBLE, tilt.y, NULL);
  gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), fields));
}

static gboolean lacks_carrier(const GstGpuSideband *self) {
  return !gf_is_set(((const Settings *)self->parent.settings)->carrier) && !self->found.are_found;
}

/* A carrier holds for one size of frame and one reference. */
static gboolean follow_reference(GstGpuSideband *self, GError **error) {
  GfElement *element = &self->parent;
  const Settings *settings = element->settings;
  const char *location = gf_is_set(settings->reference) ? settings->reference : NULL;
  const GfFrameInfo *in = &element->in.frame;
  if (in->width != self->width || in->height != self->height ||
      g_strcmp0(location, self->reference.location) != 0 ||
      (location && in->max_valid != self->reference.max_valid)) {
    self->width = in->width;
    self->height = in->height;
    self->found.are_found = FALSE;
    reference_clear(&self->reference);
    if (location && !reference_load(&self->reference, element, location, error))
      return FALSE;
  }
  if (!location || !lacks_carrier(self))
    return TRUE;
  if (!reference_find_carrier(&self->reference, element, &self->found, error))
    return FALSE;
  announce_carrier(self);
  return TRUE;
}

static gboolean settle_disc(GstGpuSideband *self, GError **error) {
  const Settings *settings = self->parent.settings;
  int width = self->width, height = self->height;
  /* Until one is found no frame is transformed, and only the radius counts. */
  GfCarrier carrier = self->found.are_found ? self->found.carrier : (GfCarrier){0, 0};
  if (gf_is_set(settings->carrier) && !parse_carrier(settings->carrier, &carrier, error))
    return FALSE;
  if (abs(carrier.x) > width / 2 || abs(carrier.y) > height / 2)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "carrier=%s lies outside the spectrum of %dx%d frames. It counts from zero "
                   "frequency, up to %d along x and %d along y, with either sign",
                   settings->carrier, width, height, width / 2, height / 2);
  self->disc = (GfSidebandParameters){
      .carrier = settings->conjugate ? (GfCarrier){-carrier.x, -carrier.y} : carrier,
      .radius = settings->radius > 0 ? settings->radius : gf_usual_radius(carrier, width, height),
      .edge = settings->edge};
  return self->disc.radius > 0 || lacks_carrier(self) ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "carrier=%d,%d is its own twin in %dx%d frames: fringes of two pixels hold no "
                 "phase. Make them wider, or set radius to keep both",
                 carrier.x, carrier.y, width, height);
}

static gboolean check_input(const GfFrameInfo *in, GError **error) {
  if (gf_frame_is_spectrum(in))
    return gf_fail(
        error, GF_ERROR_INPUT,
        "The input is a spectrum (domain=frequency), but gpusideband takes holograms and "
        "transforms them itself. Leave gpufft out");
  return in->width > 2 || in->height > 2 ||
         gf_fail(error, GF_ERROR_INPUT,
                 "Frames of %dx%d pixels hold no fringes: a side must have 3 or more", in->width,
                 in->height);
}

static gboolean size_awaits_carrier(const GstGpuSideband *self) {
  const Settings *settings = self->parent.settings;
  return settings->crop && settings->radius == 0 && lacks_carrier(self);
}

/* Real fringes seldom fit the frame, so that is planned for until the carrier is found. One that is
 * given is taken at its word. */
static gboolean may_be_tilted(const GstGpuSideband *self) {
  return !gf_is_set(((const Settings *)self->parent.settings)->carrier) &&
         (!self->found.are_found || self->found.tilt.x != 0 || self->found.tilt.y != 0);
}

static gboolean make_divisor(GstGpuSideband *self, GfSidebandSpec spec, GError **error) {
  const Settings *settings = self->parent.settings;
  const Fringes *found = &self->found;
  double sign = settings->conjugate ? -1 : 1;
  if (!gf_is_set(settings->reference) &&
      !reference_make_wave(&self->reference, &self->parent,
                           sign * (found->carrier.x + found->tilt.x),
                           sign * (found->carrier.y + found->tilt.y), error))
    return FALSE;
  return reference_make_field(&self->reference, &self->parent, spec, self->disc, error);
}

static GstCaps *configure(GfElement *element, GError **error) {
  GstGpuSideband *self = (GstGpuSideband *)element;
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  GfFrameInfo camera = *in;
  element->remembers_frames = TRUE;
  if (!check_input(in, error) ||
      !gf_frame_info_state_pixel_size(&camera, settings->pixel_size, settings->pixel_size_y, error))
    return NULL;
  if (!follow_reference(self, error) || size_awaits_carrier(self) || !settle_disc(self, error))
    return NULL;
  GfSidebandSpec spec = {gf_element_shape(element, settings->precision),
                         settings->crop ? gf_disc_side(self->disc.radius, in->width) : in->width,
                         settings->crop ? gf_disc_side(self->disc.radius, in->height) : in->height,
                         gf_is_set(settings->reference) || may_be_tilted(self), settings->edge > 0};
  if ((spec.divides && !lacks_carrier(self) && !make_divisor(self, spec, error)) ||
      !gf_element_prepare_joined(element, frames_to_fill(element, settings->fill), &gf_op_sideband,
                                 &spec, error))
    return NULL;

  self->out =
      gf_frame_info_derived(&camera, gf_complex_format(spec.shape.precision), GF_DOMAIN_SPACE);
  self->out.width = spec.field_width;
  self->out.height = spec.field_height;
  gf_frame_info_scale_pixels(&self->out, (double)in->width / spec.field_width,
                             (double)in->height / spec.field_height);
  return gf_frame_info_to_caps(&self->out);
}

static gboolean seek_carrier(GstGpuSideband *self, GfInput *input, GError **error) {
  if (!find_carrier_in_input(&self->parent, input, ((const Settings *)self->parent.settings)->fill,
                             &self->found, error))
    return FALSE;
  if (!self->found.are_found)
    return TRUE;
  announce_carrier(self);
  return gf_element_configure(&self->parent, error);
}

static gboolean push_fields_with_no_data(GstGpuSideband *self, GfInput *input, GError **error) {
  GfElement *element = &self->parent;
  gsize bytes = input->packing.frames * gf_frame_bytes(&self->out);
  g_autoptr(GfBlock) block = gf_element_take_output(element, bytes, error);
  if (!block)
    return FALSE;
  /* With all its bits set, a number of either precision is NaN. */
  g_autofree guint8 *nans = memset(g_malloc(bytes), 0xff, bytes);
  if (!gf_stream_copy(element->stream, gf_span(block, 0), gf_host_span(nans), bytes, error) ||
      !gf_stream_finish(element->stream, error))
    return FALSE;
  GstBuffer *buffer = gf_element_wrap_output(element, g_steal_pointer(&block), bytes, error);
  if (!buffer)
    return FALSE;
  gf_stamp(buffer, input, &element->in.frame, 0, input->packing.frames);
  return gf_element_push(element, buffer);
}

/* The shutter may yet open, so the stream goes on. It fails at its end if no fringes came. */
static gboolean pass_over(GstGpuSideband *self, GfInput *input, GError **error) {
  gboolean drops = size_awaits_carrier(self);
  if (self->frames_without_carrier == 0)
    gf_post_warning(self,
                    "Frame %" G_GUINT64_FORMAT " has no carrier: no peak stands out in its "
                    "spectrum. Until one has, frames %s. If the fringes are faint, set carrier",
                    input->first_frame, drops ? "are dropped" : "come out as NaN");
  self->frames_without_carrier += input->packing.frames;
  if (!drops)
    return push_fields_with_no_data(self, input, error);
  self->parent.frames_left_out += input->packing.frames;
  return TRUE;
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  GstGpuSideband *self = (GstGpuSideband *)element;
  if (lacks_carrier(self) && !seek_carrier(self, input, error))
    return FALSE;
  if (lacks_carrier(self))
    return pass_over(self, input, error);
  self->frames_without_carrier = 0;
  GfJob job = {.parameters = &self->disc};
  return gf_table_locate(&self->reference.field, element->stream, &job.extra[GF_SIDEBAND_REFERENCE],
                         error) &&
         gf_element_transform(element, input, 0, input->packing.frames, gf_frame_bytes(&self->out),
                              job, error);
}

static gboolean drain(GfElement *element, GfEnding ending, GError **error) {
  guint64 frames = ((GstGpuSideband *)element)->frames_without_carrier;
  return ending != GF_STREAM_ENDS || frames == 0 ||
         gf_fail(error, GF_ERROR_INPUT,
                 "No carrier was found in %" G_GUINT64_FORMAT " frame%s: no peak stands out in the "
                 "spectrum. If these are off-axis holograms, set carrier=kx,ky or reference; "
                 "gpufft ! gpurender shows the spectrum. An in-line hologram needs no gpusideband",
                 frames, frames == 1 ? "" : "s");
}

static void release(GfElement *element) {
  reference_clear(&((GstGpuSideband *)element)->reference);
}

static void restart(GfElement *element) {
  GstGpuSideband *self = (GstGpuSideband *)element;
  self->found.are_found = FALSE;
  self->frames_without_carrier = 0;
}

static void gst_gpu_sideband_class_init(GstGpuSidebandClass *klass) {
  static const GfElementDetails details = {
      .title = "Off-axis demodulation",
      .category = "Filter/Effect/Video",
      .description = "Takes the complex field out of off-axis holograms",
      .output_caps = GF_FRAME_CAPS_OF("{complex64,complex128}"),
      .properties = properties,
      .settings_size = sizeof(Settings)};
  gf_element_class_describe(klass, &details);
  klass->check = check;
  klass->accepts = gf_element_accepts_raw_frames;
  klass->configure = configure;
  klass->process = process;
  klass->drain = drain;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_filled_to_stats;
  klass->left_out_as = "dropped";
}

static void gst_gpu_sideband_init(GstGpuSideband *self) {}
