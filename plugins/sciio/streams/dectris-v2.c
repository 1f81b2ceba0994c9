/* DECTRIS stream V2: one CBOR map a message. */
#include "plugins/sciio/streams/cbor-tree.h"
#include "plugins/sciio/streams/dectris.h"
#include "plugins/sciio/streams/json-fields.h"

enum { TAG_SHAPED_ARRAY = 40, TAG_SELF_DESCRIBED = 55799, TAG_COMPRESSED = 56500 };

static const struct {
  guint64 tag;
  GfFormat format;
} typed_arrays[] = {{64, GF_UINT8}, {69, GF_UINT16}, {70, GF_UINT32}, {85, GF_FLOAT32}};

typedef struct {
  GfDectrisParser parent;
  char *channel;
} Parser;

static const GfCbor *element(const GfCbor *array, guint index) {
  return gf_cbor_child(array, GF_CBOR_ARRAY, index);
}

static gboolean read_samples(const GfCbor *bytes, GfEncoded *encoded, GError **error) {
  const GfCbor *compressed = gf_cbor_tagged(bytes, TAG_COMPRESSED);
  if (compressed) {
    if (gf_cbor_is_text(element(compressed, 0), "bslz4"))
      encoded->codec = GF_CODEC_BITSHUFFLE_LZ4;
    else if (gf_cbor_is_text(element(compressed, 0), "lz4"))
      encoded->codec = GF_CODEC_LZ4_FRAMED;
    else
      return gf_fail(error, GF_ERROR_INPUT, "its compression is neither bslz4 nor lz4");
    encoded->element_size = MAX(gf_cbor_count(element(compressed, 1)), 0);
    bytes = element(compressed, 2);
  }
  if (!gf_cbor_is(bytes, GF_CBOR_BYTES))
    return gf_fail(error, GF_ERROR_INPUT, "its samples are not one byte string");
  encoded->data = bytes->data;
  encoded->bytes = bytes->whole;
  return TRUE;
}

static gboolean read_array(const GfCbor *tagged, GfDectrisImage *image, GError **error) {
  const GfCbor *array = gf_cbor_tagged(tagged, TAG_SHAPED_ARRAY), *shape = element(array, 0);
  image->height = gf_cbor_count(element(shape, 0));
  image->width = gf_cbor_count(element(shape, 1));
  if (image->height < 0 || image->width < 0 || element(shape, 2))
    return gf_fail(error, GF_ERROR_INPUT, "its data is not an array of two dimensions");
  for (gsize i = 0; i < G_N_ELEMENTS(typed_arrays); i++) {
    const GfCbor *bytes = gf_cbor_tagged(element(array, 1), typed_arrays[i].tag);
    image->format = typed_arrays[i].format;
    if (bytes)
      return read_samples(bytes, &image->encoded, error);
  }
  return gf_fail(error, GF_ERROR_INPUT,
                 "its samples are not little-endian uint8, uint16, uint32 or float32");
}

/* Images have their channels in the order that the start message lists them. */
static const GfCbor *find_mask(const Parser *self, const GfCbor *start) {
  const GfCbor *masks = gf_cbor_member(start, "pixel_mask");
  if (self->channel)
    return gf_cbor_member(masks, self->channel);
  const GfCbor *first = element(gf_cbor_member(start, "channels"), 0);
  if (!gf_cbor_is(first, GF_CBOR_TEXT))
    return gf_cbor_child(masks, GF_CBOR_MAP, 1);
  g_autofree char *name = g_strndup((const char *)first->data, first->whole);
  return gf_cbor_member(masks, name);
}

static void read_mask(Parser *self, const GfCbor *array) {
  g_autoptr(GError) error = NULL;
  GfDectrisImage flags = {0};
  if (read_array(array, &flags, &error))
    gf_dectris_set_mask(&self->parent, &flags);
  else
    gf_dectris_refuse_mask(&self->parent, error->message);
}

static void read_start(Parser *self, const GfCbor *map) {
  g_autoptr(JsonObject) fields = gf_cbor_to_json(map);
  GstStructure *metadata = gf_metadata_new();
  gf_json_add_to_metadata(fields, metadata);
  gst_structure_remove_fields(metadata, "type", "flatfield", "pixel_mask", NULL);
  GfDectrisSeries series = {.announced =
                                gf_json_count(fields, "number_of_images", GF_UNKNOWN_NUMBER),
                            .pixel_size_x = gf_json_number(fields, "pixel_size_x", 0),
                            .pixel_size_y = gf_json_number(fields, "pixel_size_y", 0),
                            .saturation = gf_json_number(fields, "saturation_value", 0)};
  gf_dectris_start_series(&self->parent, metadata, &series);
  const GfCbor *mask = self->parent.reads_mask ? find_mask(self, map) : NULL;
  if (mask)
    read_mask(self, mask);
}

static gboolean refuse_channel(const Parser *self, const GfCbor *channels, GError **error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (guint i = 0; i < MIN(channels->children, 16); i += 2) {
    const GfCbor *name = gf_cbor_child(channels, GF_CBOR_MAP, i);
    if (gf_cbor_is(name, GF_CBOR_TEXT))
      g_string_append_printf(names, "%s%.*s", names->len ? ", " : "", (int)MIN(name->whole, 64),
                             (const char *)name->data);
  }
  return gf_fail(error, GF_ERROR_SETTINGS, "channel=%s is not in the stream. Set it to one of: %s",
                 self->channel, names->str);
}

/* A time is a numerator and a denominator. Else NAN. */
static double read_seconds(const GfCbor *time) {
  gint64 ticks = gf_cbor_count(element(time, 0)), in_a_second = gf_cbor_count(element(time, 1));
  return ticks >= 0 && in_a_second > 0 ? (double)ticks / (double)in_a_second : NAN;
}

static gboolean read_image(Parser *self, const GfCbor *map, GBytes *message, GError **error) {
  GfDectrisImage image = {.series_id = gf_cbor_count(gf_cbor_member(map, "series_id")),
                          .number = gf_cbor_count(gf_cbor_member(map, "image_id")),
                          .time = read_seconds(gf_cbor_member(map, "start_time"))};
  const GfCbor *channels = gf_cbor_member(map, "data");
  const GfCbor *array = gf_cbor_child(channels, GF_CBOR_MAP, 1);
  if (image.number == GF_UNKNOWN_NUMBER || !array)
    return gf_fail(error, GF_ERROR_INPUT, "an image has no image_id, or no data");
  if (self->channel)
    array = gf_cbor_member(channels, self->channel);
  if (!array)
    return refuse_channel(self, channels, error);
  if (read_array(array, &image, error) &&
      gf_dectris_emit_image(&self->parent, &image, message, error))
    return TRUE;
  g_prefix_error(error, "image %" G_GINT64_FORMAT ": ", image.number);
  return FALSE;
}

static gboolean read_message(Parser *self, GBytes *message, GError **error) {
  g_autofree GfCbor *root = gf_cbor_parse(message, error);
  if (!root) {
    g_autoptr(JsonObject) json = gf_json_parse(message, NULL);
    if (!json || !json_object_has_member(json, "htype"))
      return FALSE;
    g_clear_error(error);
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The detector sends the legacy stream, not V2. Set protocol=legacy");
  }
  const GfCbor *map = gf_cbor_tagged(root, TAG_SELF_DESCRIBED) ? root + 1 : root;
  const GfCbor *type = gf_cbor_member(map, "type");
  if (!gf_cbor_is(type, GF_CBOR_TEXT))
    return gf_fail(error, GF_ERROR_INPUT, "it is not a map with a type");
  if (gf_cbor_is_text(type, "image"))
    return read_image(self, map, message, error);
  if (gf_cbor_is_text(type, "start"))
    read_start(self, map);
  else if (gf_cbor_is_text(type, "end"))
    gf_parser_end_series(&self->parent.parent, FALSE);
  else
    return gf_fail(error, GF_ERROR_INPUT, "its type is not start, image or end");
  return TRUE;
}

static void feed(GfParser *parser, const GfMessagePart *part) {
  g_autoptr(GError) error = NULL;
  if (!read_message((Parser *)parser, part->bytes, &error))
    gf_parser_skip(parser, error);
}

static void clear(GfParser *parser) {
  Parser *self = (Parser *)parser;
  gf_dectris_clear(&self->parent);
  g_free(self->channel);
}

GfParser *gf_dectris_v2_parser_new(const char *channel, gboolean reads_mask) {
  Parser *self = g_new0(Parser, 1);
  self->parent.parent = (GfParser){.feed = feed, .clear = clear};
  self->parent.reads_mask = reads_mask;
  self->channel = g_strdup(channel);
  return &self->parent.parent;
}
