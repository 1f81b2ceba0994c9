/* The DECTRIS legacy stream (SIMPLON 1.x): JSON parts known by their `htype`, and binary parts
 * known by their place. */
#include "plugins/sciio/streams/cbor-tree.h"
#include "plugins/sciio/streams/dectris.h"
#include "plugins/sciio/streams/json-fields.h"

typedef enum { ANYTHING, CONFIGURATION, DESCRIPTION, PIXELS, MASK, UNUSED_BYTES } Expected;

typedef struct {
  GfDectrisParser parent;
  Expected expected;
  JsonObject *header;   /* while its configuration is expected */
  GfDectrisImage image; /* or the mask */
  gboolean continues_message;
  gboolean may_be_appendix; /* some simulators send each part as a message of its own */
} Parser;

static const struct {
  const char *name;
  GfCodec codec;
  gsize element_size;
} encodings[] = {{"<", GF_CODEC_NONE, 0},
                 {"lz4<", GF_CODEC_LZ4_BLOCK, 0},
                 {"bs8-lz4<", GF_CODEC_BITSHUFFLE_LZ4, 1},
                 {"bs16-lz4<", GF_CODEC_BITSHUFFLE_LZ4, 2},
                 {"bs32-lz4<", GF_CODEC_BITSHUFFLE_LZ4, 4}};

static gint64 count_images(JsonObject *configuration) {
  /* In these modes each trigger gives one image, whatever nimages says. */
  const char *mode = gf_json_text(configuration, "trigger_mode", "");
  gboolean is_enable_mode = g_str_equal(mode, "inte") || g_str_equal(mode, "exte");
  gint64 images = is_enable_mode ? 1 : gf_json_count(configuration, "nimages", 0);
  gint64 triggers = gf_json_count(configuration, "ntrigger", 1);
  return images > 0 && triggers > 0 && triggers < GF_MAX_NUMBER / images ? images * triggers
                                                                         : GF_UNKNOWN_NUMBER;
}

/* `configuration` may be NULL. */
static void start_series(Parser *self, JsonObject *configuration) {
  g_autoptr(JsonObject) header = g_steal_pointer(&self->header);
  GstStructure *metadata = gf_metadata_new();
  gf_json_add_to_metadata(header, metadata);
  if (configuration)
    gf_json_add_to_metadata(configuration, metadata);
  gst_structure_remove_field(metadata, "htype");
  JsonObject *fields = configuration ? configuration : header;
  GfDectrisSeries series = {.announced = count_images(fields),
                            .pixel_size_x = gf_json_number(fields, "x_pixel_size", 0),
                            .pixel_size_y = gf_json_number(fields, "y_pixel_size", 0),
                            .saturation = gf_json_number(fields, GF_DECTRIS_OLD_SATURATION, 0)};
  gf_dectris_start_series(&self->parent, metadata, &series);
}

static gboolean read_layout(GfDectrisImage *image, JsonObject *fields, GError **error) {
  if (!gf_json_pair(fields, "shape", &image->width, &image->height))
    return gf_fail(error, GF_ERROR_INPUT, "its shape is not two numbers");
  const char *type = gf_json_text(fields, "type", "");
  int format = gf_name_index(gf_format_names, type);
  if (format == GF_UNSTATED || gf_format_size(format) > 4)
    return gf_fail(error, GF_ERROR_INPUT, "its type, \"%.20s\", is unknown", type);
  image->format = format;
  return TRUE;
}

static gboolean read_description(GfDectrisImage *image, JsonObject *fields, GError **error) {
  if (!read_layout(image, fields, error))
    return FALSE;
  const char *encoding = gf_json_text(fields, "encoding", "");
  for (gsize i = 0; i < G_N_ELEMENTS(encodings); i++)
    if (g_str_equal(encoding, encodings[i].name)) {
      image->encoded =
          (GfEncoded){.codec = encodings[i].codec, .element_size = encodings[i].element_size};
      return TRUE;
    }
  return gf_fail(error, GF_ERROR_INPUT, "its encoding, \"%.20s\", is unknown", encoding);
}

static void skip_image(Parser *self, const char *why) {
  gf_parser_emit(&self->parent.parent,
                 gf_event_new_text(GF_EVENT_MALFORMED, "image %" G_GINT64_FORMAT ": %s",
                                   self->image.number, why));
}

/* What was expected is not coming. */
static void stop_expecting(Parser *self) {
  if (self->expected == CONFIGURATION)
    start_series(self, NULL);
  else if (self->expected == DESCRIPTION || self->expected == PIXELS)
    skip_image(self, "it lacks a part");
  else if (self->expected == MASK)
    gf_dectris_refuse_mask(&self->parent, "it lacks a part");
  self->expected = ANYTHING;
}

static gboolean is_stream_v2(GBytes *bytes) {
  g_autofree GfCbor *root = gf_cbor_parse(bytes, NULL);
  return gf_cbor_member(gf_cbor_is(root, GF_CBOR_TAG) ? root + 1 : root, "series_id") != NULL;
}

static gboolean read_first_part(Parser *self, const char *type, JsonObject *fields,
                                const GfMessagePart *part, GError **error) {
  if (g_str_has_prefix(type, "dseries_end-")) {
    gf_parser_end_series(&self->parent.parent, FALSE);
    self->may_be_appendix = FALSE;
  } else if (g_str_has_prefix(type, "dheader-")) {
    self->header = json_object_ref(fields);
    self->expected = CONFIGURATION;
    self->may_be_appendix = !part->has_more;
    if (g_str_equal(gf_json_text(fields, "header_detail", ""), "none"))
      stop_expecting(self);
  } else {
    self->image = (GfDectrisImage){.series_id = gf_json_count(fields, "series", GF_UNKNOWN_NUMBER),
                                   .number = gf_json_count(fields, "frame", GF_UNKNOWN_NUMBER),
                                   .time = NAN};
    if (self->image.number == GF_UNKNOWN_NUMBER)
      return gf_fail(error, GF_ERROR_INPUT, "an image has no frame number");
    self->expected = DESCRIPTION;
    self->may_be_appendix = !part->has_more;
  }
  return TRUE;
}

/* Tables, times and appendices, which are not used. */
static gboolean pass_over(Parser *self, const char *type, const GError *json_error,
                          const GfMessagePart *part, GError **error) {
  if (strstr(type, "flatfield-") || strstr(type, "pixelmask-") || strstr(type, "countrate_table-"))
    self->expected = UNUSED_BYTES;
  else if (self->continues_message || g_str_has_prefix(type, "dconfig-"))
    return TRUE;
  else if (self->may_be_appendix)
    self->may_be_appendix = FALSE;
  else if (is_stream_v2(part->bytes))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The detector sends stream V2, not the legacy stream. Set protocol=v2");
  else
    return gf_fail(error, GF_ERROR_INPUT, "its first part has no known htype%s%s",
                   json_error ? ": " : "", json_error ? json_error->message : "");
  return TRUE;
}

static void expect_mask(Parser *self, JsonObject *fields) {
  g_autoptr(GError) error = NULL;
  stop_expecting(self);
  self->image = (GfDectrisImage){.encoded.codec = GF_CODEC_NONE};
  self->expected = read_layout(&self->image, fields, &error) ? MASK : UNUSED_BYTES;
  if (error)
    gf_dectris_refuse_mask(&self->parent, error->message);
}

static void read_json_part(Parser *self, const GfMessagePart *part) {
  g_autoptr(GError) error = NULL, json_error = NULL;
  g_autoptr(JsonObject) fields = gf_json_parse(part->bytes, &json_error);
  const char *type = fields ? gf_json_text(fields, "htype", "") : "";
  if (self->expected == CONFIGURATION && !*type) {
    start_series(self, fields);
    self->expected = ANYTHING;
  } else if (self->expected == DESCRIPTION && g_str_has_prefix(type, "dimage_d-")) {
    self->expected = read_description(&self->image, fields, &error) ? PIXELS : UNUSED_BYTES;
    if (error)
      skip_image(self, error->message);
  } else if (self->parent.reads_mask && g_str_has_prefix(type, "dpixelmask-")) {
    expect_mask(self, fields);
  } else {
    stop_expecting(self);
    gboolean is_first = g_str_has_prefix(type, "dheader-") || g_str_has_prefix(type, "dimage-") ||
                        g_str_has_prefix(type, "dseries_end-");
    if (is_first ? !read_first_part(self, type, fields, part, &error)
                 : !pass_over(self, type, json_error, part, &error))
      gf_parser_skip(&self->parent.parent, error);
  }
}

static void feed(GfParser *parser, const GfMessagePart *part) {
  Parser *self = (Parser *)parser;
  if (self->expected == PIXELS) {
    g_autoptr(GError) error = NULL;
    self->image.encoded.data = g_bytes_get_data(part->bytes, &self->image.encoded.bytes);
    if (!gf_dectris_emit_image(&self->parent, &self->image, part->bytes, &error))
      skip_image(self, error->message);
    self->expected = ANYTHING;
  } else if (self->expected == MASK) {
    self->image.encoded.data = g_bytes_get_data(part->bytes, &self->image.encoded.bytes);
    gf_dectris_set_mask(&self->parent, &self->image);
    self->expected = ANYTHING;
  } else if (self->expected == UNUSED_BYTES) {
    self->expected = ANYTHING;
  } else {
    read_json_part(self, part);
  }
  if (self->continues_message && !part->has_more)
    stop_expecting(self);
  self->continues_message = part->has_more;
}

static void note_disconnection(GfParser *parser, int port) {
  stop_expecting((Parser *)parser);
}

static void clear(GfParser *parser) {
  Parser *self = (Parser *)parser;
  gf_dectris_clear(&self->parent);
  g_clear_pointer(&self->header, json_object_unref);
}

GfParser *gf_dectris_legacy_parser_new(gboolean reads_mask) {
  Parser *self = g_new0(Parser, 1);
  self->parent.parent =
      (GfParser){.feed = feed, .note_disconnection = note_disconnection, .clear = clear};
  self->parent.reads_mask = reads_mask;
  return &self->parent.parent;
}
