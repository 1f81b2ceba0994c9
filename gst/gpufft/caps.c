#include "gst/gpufft/caps.h"

#include "core/operations/clusters.h"

/* The readers leave `value` alone where the field is absent. */

/* GStreamer's takes a lock of the whole process, and a program's every push reads caps. */
static gboolean has_field(const GstStructure *fields, const char *name) {
  for (int i = gst_structure_n_fields(fields); i-- > 0;)
    if (g_str_equal(gst_structure_nth_field_name(fields, i), name))
      return TRUE;
  return FALSE;
}

static gboolean refuse_field(const GstStructure *fields, const char *name, const char *wanted,
                             GError **error) {
  const GValue *value = gst_structure_get_value(fields, name);
  g_autofree char *text = gst_value_serialize(value);
  return gf_fail(error, GF_ERROR_INPUT, "The caps field %s=%s (a %s) must be %s", name, text,
                 G_VALUE_TYPE_NAME(value), wanted);
}

static gboolean read_int(const GstStructure *fields, const char *name, int least, int *value,
                         GError **error) {
  if (!has_field(fields, name) || (gst_structure_get_int(fields, name, value) && *value >= least))
    return TRUE;
  g_autofree char *wanted = g_strdup_printf("an int of at least %d", least);
  return refuse_field(fields, name, wanted, error);
}

static gboolean read_boolean(const GstStructure *fields, const char *name, gboolean *value,
                             GError **error) {
  return !has_field(fields, name) || gst_structure_get_boolean(fields, name, value) ||
         refuse_field(fields, name, "true or false", error);
}

static gboolean read_double(const GstStructure *fields, const char *name, double *value,
                            GError **error) {
  if (!has_field(fields, name) || (gst_structure_get_double(fields, name, value) && !isnan(*value)))
    return TRUE;
  return refuse_field(fields, name, "a double: write it with a decimal point, or after (double)",
                      error);
}

static gboolean read_length(const GstStructure *fields, const char *name, double *value,
                            GError **error) {
  if (!read_double(fields, name, value, error))
    return FALSE;
  if (!has_field(fields, name) || (*value > 0 && isfinite(*value)))
    return TRUE;
  return refuse_field(fields, name, "a length in metres, above 0", error);
}

static gboolean read_beam(const GstStructure *fields, GfBeam *beam, GError **error) {
  double x = INFINITY, y = INFINITY;
  if (!read_length(fields, "wavelength", &beam->wavelength, error) ||
      !read_length(fields, "distance", &beam->distance, error) ||
      !read_double(fields, "beam-center-x", &x, error) ||
      !read_double(fields, "beam-center-y", &y, error))
    return FALSE;
  beam->has_center = isfinite(x) && isfinite(y);
  beam->center_x = beam->has_center ? x : 0;
  beam->center_y = beam->has_center ? y : 0;
  return beam->has_center || (x == INFINITY && y == INFINITY) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The caps fields beam-center-x and beam-center-y go together. State both, in "
                 "pixels");
}

static gboolean read_choice(const GstStructure *fields, const char *name, const char *const *names,
                            int *value, GError **error) {
  if (!has_field(fields, name))
    return TRUE;
  const GValue *given = gst_structure_get_value(fields, name);
  /* In caps written by hand, axes=y parses as the boolean "yes". */
  gboolean is_bare_y = G_VALUE_HOLDS_BOOLEAN(given) && g_value_get_boolean(given);
  *value = gf_name_index(names, is_bare_y ? "y" : gst_structure_get_string(fields, name));
  if (*value != GF_UNSTATED)
    return TRUE;
  g_autofree char *list = g_strjoinv(", ", (char **)names);
  g_autofree char *wanted = g_strconcat("one of ", list, NULL);
  return refuse_field(fields, name, wanted, error);
}

static gboolean read_rate(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  if (!has_field(fields, "framerate") ||
      (gst_structure_get_fraction(fields, "framerate", &info->rate_numerator,
                                  &info->rate_denominator) &&
       info->rate_numerator >= 0))
    return TRUE;
  return refuse_field(fields, "framerate", "a fraction of at least 0/1, such as 25/1", error);
}

static gboolean read_source_rate(const GstStructure *fields, double *rate, GError **error) {
  if (!read_double(fields, "source-rate", rate, error))
    return FALSE;
  if (!has_field(fields, "source-rate") || (*rate > 0 && isfinite(*rate)))
    return TRUE;
  return refuse_field(fields, "source-rate", "a rate in hertz, above 0", error);
}

static gboolean require(const GstStructure *fields, const char *name, GError **error) {
  return has_field(fields, name) ||
         gf_fail(error, GF_ERROR_INPUT, "The caps lack the field %s", name);
}

/* The format, and the length of each axis of the kind that `info` has. */
static gboolean read_array(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  if (!require(fields, "format", error) ||
      !read_choice(fields, "format", gf_format_names, (int *)&info->format, error))
    return FALSE;
  const GfRecordTraits *traits = gf_record_traits(info);
  info->width = info->height = 1; /* of a kind that has no pixels */
  for (const GfRecordAxis *axis = traits->axes; axis < traits->axes + traits->rank; axis++)
    if (!require(fields, axis->name, error) ||
        !read_int(fields, axis->name, 1, G_STRUCT_MEMBER_P(info, axis->offset), error))
      return FALSE;
  return gf_check_frame_size(info->width, info->height, error);
}

/* What stock video may state too. */
static gboolean read_camera(const GstStructure *fields, GfFrameInfo *frame, GError **error) {
  return read_rate(fields, frame, error) &&
         read_length(fields, "pixel-size-x", &frame->pixel_size_x, error) &&
         read_length(fields, "pixel-size-y", &frame->pixel_size_y, error) &&
         read_boolean(fields, "resampled", &frame->resampled, error) &&
         read_beam(fields, &frame->beam, error) &&
         read_double(fields, "max-valid", &frame->max_valid, error);
}

static gboolean read_stock_video(GfInputInfo *info, const GstCaps *caps, GError **error) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  GfFrameInfo *frame = &info->frame;
  if (!read_int(fields, "width", 1, &frame->width, error) ||
      !read_int(fields, "height", 1, &frame->height, error) ||
      !gf_check_frame_size(frame->width, frame->height, error))
    return FALSE;
  if (!gst_video_info_from_caps(&info->video, caps)) {
    g_autofree char *text = gst_caps_to_string(caps);
    return gf_fail(error, GF_ERROR_INPUT, "These are not complete video caps: %s", text);
  }
  frame->format = GST_VIDEO_INFO_COMP_DEPTH(&info->video, 0) == 8 ? GF_UINT8 : GF_UINT16;
  frame->domain = GF_DOMAIN_SPACE;
  return read_camera(fields, frame, error);
}

static gboolean read_frame(const GstStructure *fields, GfFrameInfo *frame, GError **error) {
  if (frame->format == GF_UINT64)
    return refuse_field(fields, "format", "a format of frames; uint64 is for counters", error);
  return read_int(fields, "frames-per-buffer", 1, &frame->frames_per_buffer, error) &&
         read_choice(fields, "domain", gf_domain_names, (int *)&frame->domain, error) &&
         read_choice(fields, "layout", gf_layout_names, (int *)&frame->layout, error) &&
         read_choice(fields, "norm", gf_norm_names, (int *)&frame->norm, error) &&
         read_choice(fields, "axes", gf_axes_names, (int *)&frame->axes, error) &&
         read_int(fields, "full-width", 1, &frame->full_width, error) &&
         read_source_rate(fields, &frame->source_rate, error) && read_camera(fields, frame, error);
}

static gboolean read_clusters(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  if (info->format != GF_FLOAT32 && info->format != GF_FLOAT64)
    return refuse_field(fields, "format", "float32 or float64", error);
  if (!require(fields, "size", error) || !read_int(fields, "size", 1, &info->cluster_size, error))
    return FALSE;
  if (info->cluster_size % 2 == 0 || info->cluster_size > GF_LARGEST_CLUSTER)
    return refuse_field(fields, "size", "odd, and at most " G_STRINGIFY(GF_LARGEST_CLUSTER), error);
  return read_frame(fields, info, error);
}

static gboolean read_bins(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  if (info->bins.count > GF_MAX_BINS)
    return gf_fail(error, GF_ERROR_INPUT, "The caps give bins=%d, which must be from 1 to %d",
                   info->bins.count, GF_MAX_BINS);
  return read_double(fields, "min", &info->bins.min, error) &&
         read_double(fields, "max", &info->bins.max, error);
}

static gboolean read_histogram(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  return read_bins(fields, info, error) && read_int(fields, "interval", 0, &info->interval, error);
}

static gboolean read_profile(const GstStructure *fields, GfFrameInfo *info, GError **error) {
  if (info->format != GF_FLOAT32 && info->format != GF_FLOAT64)
    return refuse_field(fields, "format", "float32 or float64, for a profile", error);
  info->bins.max = info->bins.count;
  return read_bins(fields, info, error) &&
         read_choice(fields, "unit", gf_unit_names, (int *)&info->unit, error) &&
         read_int(fields, "frames-per-buffer", 1, &info->frames_per_buffer, error) &&
         read_rate(fields, info, error) &&
         read_length(fields, "wavelength", &info->beam.wavelength, error);
}

static void write_choice(GstCaps *caps, const char *name, const char *const *names, int value) {
  if (value != GF_UNSTATED)
    gst_caps_set_simple(caps, name, G_TYPE_STRING, names[value], NULL);
}

static void write_default(GstCaps *caps, const char *name, gboolean is_known, double value) {
  if (is_known && !gst_structure_has_field(gst_caps_get_structure(caps, 0), name))
    gst_caps_set_simple(caps, name, G_TYPE_DOUBLE, value, NULL);
}

void gf_caps_default_to_beam(GstCaps *caps, const GfBeam *beam) {
  write_default(caps, "wavelength", beam->wavelength > 0, beam->wavelength);
  write_default(caps, "distance", beam->distance > 0, beam->distance);
  write_default(caps, "beam-center-x", beam->has_center, beam->center_x);
  write_default(caps, "beam-center-y", beam->has_center, beam->center_y);
}

void gf_caps_remove_beam(GstCaps *caps) {
  gst_structure_remove_fields(gst_caps_get_structure(caps, 0), "wavelength", "distance",
                              "beam-center-x", "beam-center-y", NULL);
}

void gf_caps_default_to_pixel_size(GstCaps *caps, const GfFrameInfo *info) {
  if (gst_structure_has_field(gst_caps_get_structure(caps, 0), "pixel-size-x"))
    return;
  write_default(caps, "pixel-size-x", info->pixel_size_x > 0, info->pixel_size_x);
  write_default(caps, "pixel-size-y", info->pixel_size_y > 0, info->pixel_size_y);
}

void gf_caps_remove_pixel_size(GstCaps *caps) {
  gst_structure_remove_fields(gst_caps_get_structure(caps, 0), "pixel-size-x", "pixel-size-y",
                              NULL);
}

static void write_frame(GstCaps *caps, const GfFrameInfo *info) {
  gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, info->rate_numerator,
                      info->rate_denominator, "frames-per-buffer", G_TYPE_INT,
                      info->frames_per_buffer, NULL);
  write_default(caps, "source-rate", info->source_rate > 0, info->source_rate);
  write_choice(caps, "domain", gf_domain_names, info->domain);
  write_choice(caps, "layout", gf_layout_names, info->layout);
  write_choice(caps, "norm", gf_norm_names, info->norm);
  write_choice(caps, "axes", gf_axes_names, info->axes);
  if (info->full_width > 0)
    gst_caps_set_simple(caps, "full-width", G_TYPE_INT, info->full_width, NULL);
  gf_caps_default_to_pixel_size(caps, info);
  if (info->resampled)
    gst_caps_set_simple(caps, "resampled", G_TYPE_BOOLEAN, TRUE, NULL);
  gf_caps_default_to_beam(caps, &info->beam);
  if (info->max_valid < INFINITY)
    gst_caps_set_simple(caps, "max-valid", G_TYPE_DOUBLE, info->max_valid, NULL);
}

static void write_clusters(GstCaps *caps, const GfFrameInfo *info) {
  gst_caps_set_simple(caps, "size", G_TYPE_INT, info->cluster_size, NULL);
  write_frame(caps, info);
}

static void write_histogram(GstCaps *caps, const GfFrameInfo *info) {
  gst_caps_set_simple(caps, "bins", G_TYPE_INT, info->bins.count, "min", G_TYPE_DOUBLE,
                      info->bins.min, "max", G_TYPE_DOUBLE, info->bins.max, "interval", G_TYPE_INT,
                      info->interval, NULL);
}

static void write_profile(GstCaps *caps, const GfFrameInfo *info) {
  gst_structure_remove_fields(gst_caps_get_structure(caps, 0), "width", "height", NULL);
  gst_caps_set_simple(caps, "bins", G_TYPE_INT, info->bins.count, "min", G_TYPE_DOUBLE,
                      info->bins.min, "max", G_TYPE_DOUBLE, info->bins.max, "unit", G_TYPE_STRING,
                      gf_unit_names[info->unit], "framerate", GST_TYPE_FRACTION,
                      info->rate_numerator, info->rate_denominator, "frames-per-buffer", G_TYPE_INT,
                      info->frames_per_buffer, NULL);
  write_default(caps, "wavelength", info->beam.wavelength > 0, info->beam.wavelength);
}

static const struct {
  const char *media_type;
  gboolean (*read)(const GstStructure *fields, GfFrameInfo *info, GError **error);
  void (*write)(GstCaps *caps, const GfFrameInfo *info);
} kinds[GF_N_RECORD_KINDS] = {
    [GF_RECORD_FRAME] = {GF_FRAME_MEDIA_TYPE, read_frame, write_frame},
    [GF_RECORD_CLUSTERS] = {GF_CLUSTER_MEDIA_TYPE, read_clusters, write_clusters},
    [GF_RECORD_HISTOGRAM] = {GF_HISTOGRAM_MEDIA_TYPE, read_histogram, write_histogram},
    [GF_RECORD_PROFILE] = {GF_PROFILE_MEDIA_TYPE, read_profile, write_profile},
};

GstCaps *gf_frame_info_to_caps(const GfFrameInfo *info) {
  GstCaps *caps = gst_caps_new_simple(kinds[info->kind].media_type, "format", G_TYPE_STRING,
                                      gf_format_names[info->format], "width", G_TYPE_INT,
                                      info->width, "height", G_TYPE_INT, info->height, NULL);
  kinds[info->kind].write(caps, info);
  return caps;
}

gboolean gf_input_info_from_caps(GfInputInfo *info, const GstCaps *caps, GError **error) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  *info = (GfInputInfo){.frame = gf_frame_info(GF_UINT8, 0, 0),
                        .is_video = gst_structure_has_name(fields, "video/x-raw")};
  if (info->is_video)
    return read_stock_video(info, caps, error);
  GfFrameInfo *record = &info->frame;
  for (GfRecordKind kind = 0; kind < GF_N_RECORD_KINDS; kind++)
    if (gst_structure_has_name(fields, kinds[kind].media_type))
      record->kind = kind;
  return read_array(fields, record, error) && kinds[record->kind].read(fields, record, error);
}

gboolean gf_caps_are(const GstCaps *caps, const char *media_type) {
  return caps && gst_caps_is_fixed(caps) &&
         gst_structure_has_name(gst_caps_get_structure(caps, 0), media_type);
}

gboolean gf_caps_are_of_records(const GstCaps *caps) {
  for (GfRecordKind kind = 0; kind < GF_N_RECORD_KINDS; kind++)
    if (gf_caps_are(caps, kinds[kind].media_type))
      return TRUE;
  return FALSE;
}

gboolean gf_input_info_from_any_caps(GfInputInfo *info, const GstCaps *caps, GError **error) {
  if (gf_caps_are(caps, GF_FRAME_MEDIA_TYPE) || gf_caps_are(caps, "video/x-raw"))
    return gf_input_info_from_caps(info, caps, error);
  g_autofree char *text = gst_caps_to_string(caps);
  return gf_fail(error, GF_ERROR_INPUT,
                 "These are not fixed caps of " GF_FRAME_MEDIA_TYPE " or video/x-raw: %s", text);
}

void gf_add_pad_template(GstElementClass *klass, GstPadDirection direction, const char *caps_text) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(caps_text);
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  const char *name = direction == GST_PAD_SRC ? "src" : "sink";
  gst_element_class_add_pad_template(klass,
                                     gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
}
