#include "plugins/sciio/streams/cbor-tree.h"

#include "plugins/sciio/streams/json-fields.h"
#include "plugins/sciio/streams/parser.h"

#include <cbor.h>

#define MOST_ITEMS (1 << 20)
#define UNTIL_BREAK G_MAXUINT64
#define DATE_TAG 0

/* What one call of libcbor's decoder found. */
typedef struct {
  GfCbor item;
  guint64 children;
  gboolean is_break;
} Token;

#define CALLBACK(name, parameters, ...)                                                            \
  static void name parameters {                                                                    \
    *(Token *)token = (Token){__VA_ARGS__};                                                        \
  }
#define INTEGER_CALLBACKS(bits)                                                                    \
  CALLBACK(on_unsigned##bits, (void *token, uint##bits##_t value),                                 \
           .item = {GF_CBOR_UNSIGNED, .whole = value})                                             \
  CALLBACK(on_negative##bits, (void *token, uint##bits##_t value),                                 \
           .item = {GF_CBOR_NEGATIVE, .whole = value})

INTEGER_CALLBACKS(8)
INTEGER_CALLBACKS(16)
INTEGER_CALLBACKS(32)
INTEGER_CALLBACKS(64)
CALLBACK(on_float, (void *token, float value), .item = {GF_CBOR_FLOAT, .real = value})
CALLBACK(on_double, (void *token, double value), .item = {GF_CBOR_FLOAT, .real = value})
CALLBACK(on_boolean, (void *token, bool value), .item = {GF_CBOR_BOOLEAN, .whole = value})
CALLBACK(on_bytes, (void *token, cbor_data data, size_t length),
         .item = {GF_CBOR_BYTES, .whole = length, .data = data})
CALLBACK(on_text, (void *token, cbor_data data, size_t length),
         .item = {GF_CBOR_TEXT, .whole = length, .data = data})
CALLBACK(on_array, (void *token, size_t length), .item = {GF_CBOR_ARRAY},
         .children = MIN(length, MOST_ITEMS))
CALLBACK(on_map, (void *token, size_t length), .item = {GF_CBOR_MAP},
         .children = 2 * MIN(length, MOST_ITEMS))
CALLBACK(on_tag, (void *token, uint64_t tag), .item = {GF_CBOR_TAG, .whole = tag}, .children = 1)
CALLBACK(on_open_array, (void *token), .item = {GF_CBOR_ARRAY}, .children = UNTIL_BREAK)
CALLBACK(on_open_map, (void *token), .item = {GF_CBOR_MAP}, .children = UNTIL_BREAK)
CALLBACK(on_string_in_chunks, (void *token), .children = UNTIL_BREAK)
CALLBACK(on_nothing, (void *token), .children = 0)
CALLBACK(on_break, (void *token), .is_break = TRUE)

static const struct cbor_callbacks callbacks = {
    .uint8 = on_unsigned8,
    .uint16 = on_unsigned16,
    .uint32 = on_unsigned32,
    .uint64 = on_unsigned64,
    .negint8 = on_negative8,
    .negint16 = on_negative16,
    .negint32 = on_negative32,
    .negint64 = on_negative64,
    .byte_string_start = on_string_in_chunks,
    .byte_string = on_bytes,
    .string_start = on_string_in_chunks,
    .string = on_text,
    .indef_array_start = on_open_array,
    .array_start = on_array,
    .indef_map_start = on_open_map,
    .map_start = on_map,
    .tag = on_tag,
    .float2 = on_float,
    .float4 = on_float,
    .float8 = on_double,
    .undefined = on_nothing,
    .null = on_nothing,
    .boolean = on_boolean,
    .indef_break = on_break,
};

typedef struct {
  const guint8 *data;
  gsize length, at;
  GArray *items;
} Reader;

static gboolean refuse(const Reader *reader, GError **error) {
  return gf_fail(error, GF_ERROR_INPUT, "it is not CBOR, or is cut short (at byte %zu of %zu)",
                 reader->at, reader->length);
}

static gboolean read_token(Reader *reader, Token *token, GError **error) {
  gsize left = reader->length - reader->at;
  if (left == 0)
    return refuse(reader, error);
  struct cbor_decoder_result result =
      cbor_stream_decode(reader->data + reader->at, left, &callbacks, token);
  if (result.status != CBOR_DECODER_FINISHED || result.read > left ||
      (token->item.data && token->item.whole > left))
    return refuse(reader, error);
  reader->at += result.read;
  return TRUE;
}

static gboolean read_item(Reader *reader, const Token *token, int depth, GError **error) {
  if (token->is_break)
    return refuse(reader, error);
  if (depth > GF_MAX_NESTING || reader->items->len >= MOST_ITEMS)
    return gf_fail(error, GF_ERROR_INPUT, "it has over %d levels of nesting, or over %d items",
                   GF_MAX_NESTING, MOST_ITEMS);
  guint index = reader->items->len, children = 0;
  g_array_append_val(reader->items, token->item);
  for (; children < token->children; children++) {
    Token child = {0};
    if (!read_token(reader, &child, error))
      return FALSE;
    if (child.is_break && token->children == UNTIL_BREAK)
      break;
    if (!read_item(reader, &child, depth + 1, error))
      return FALSE;
  }
  GfCbor *item = &g_array_index(reader->items, GfCbor, index);
  item->children = children;
  item->descendants = reader->items->len - index - 1;
  return item->kind != GF_CBOR_MAP || children % 2 == 0 || refuse(reader, error);
}

GfCbor *gf_cbor_parse(GBytes *bytes, GError **error) {
  Reader reader = {.items = g_array_sized_new(FALSE, FALSE, sizeof(GfCbor), 64)};
  reader.data = g_bytes_get_data(bytes, &reader.length);
  Token root = {0};
  gboolean ok = read_token(&reader, &root, error) && read_item(&reader, &root, 0, error) &&
                (reader.at == reader.length || refuse(&reader, error));
  return (GfCbor *)g_array_free(reader.items, !ok);
}

static const GfCbor *next_sibling(const GfCbor *item) {
  return item + 1 + item->descendants;
}

gboolean gf_cbor_is(const GfCbor *item, GfCborKind kind) {
  return item && item->kind == kind;
}

gboolean gf_cbor_is_text(const GfCbor *item, const char *text) {
  return gf_cbor_is(item, GF_CBOR_TEXT) && item->whole == strlen(text) &&
         memcmp(item->data, text, item->whole) == 0;
}

const GfCbor *gf_cbor_child(const GfCbor *item, GfCborKind kind, guint index) {
  if (!gf_cbor_is(item, kind) || index >= item->children)
    return NULL;
  const GfCbor *child = item + 1;
  while (index--)
    child = next_sibling(child);
  return child;
}

const GfCbor *gf_cbor_member(const GfCbor *map, const char *key) {
  if (!gf_cbor_is(map, GF_CBOR_MAP))
    return NULL;
  for (const GfCbor *at = map + 1; at < next_sibling(map); at = next_sibling(next_sibling(at)))
    if (gf_cbor_is_text(at, key))
      return next_sibling(at);
  return NULL;
}

const GfCbor *gf_cbor_tagged(const GfCbor *item, guint64 tag) {
  return gf_cbor_is(item, GF_CBOR_TAG) && item->whole == tag ? item + 1 : NULL;
}

gint64 gf_cbor_count(const GfCbor *item) {
  return gf_cbor_is(item, GF_CBOR_UNSIGNED) && item->whole < GF_MAX_NUMBER ? (gint64)item->whole
                                                                           : GF_UNKNOWN_NUMBER;
}

static char *dup_text(const GfCbor *item) {
  return g_utf8_make_valid((const char *)item->data, (gssize)MIN(item->whole, 1 << 20));
}

static JsonNode *to_node(const GfCbor *item) {
  JsonNode *node = json_node_init_null(json_node_alloc());
  if (gf_cbor_tagged(item, DATE_TAG))
    item++;
  if ((item->kind == GF_CBOR_UNSIGNED || item->kind == GF_CBOR_NEGATIVE) &&
      item->whole <= G_MAXINT64) {
    gint64 whole = (gint64)item->whole;
    json_node_init_int(node, item->kind == GF_CBOR_NEGATIVE ? -1 - whole : whole);
  } else if (item->kind == GF_CBOR_FLOAT) {
    json_node_init_double(node, item->real);
  } else if (item->kind == GF_CBOR_BOOLEAN) {
    json_node_init_boolean(node, item->whole != 0);
  } else if (item->kind == GF_CBOR_TEXT) {
    g_autofree char *text = dup_text(item);
    json_node_init_string(node, text);
  } else if (item->kind == GF_CBOR_MAP) {
    g_autoptr(JsonObject) object = gf_cbor_to_json(item);
    json_node_init_object(node, object);
  } else if (item->kind == GF_CBOR_ARRAY && item->children <= GF_METADATA_MOST_MEMBERS) {
    g_autoptr(JsonArray) array = json_array_new();
    for (const GfCbor *at = item + 1; at < next_sibling(item); at = next_sibling(at))
      json_array_add_element(array, to_node(at));
    json_node_init_array(node, array);
  }
  return node;
}

JsonObject *gf_cbor_to_json(const GfCbor *map) {
  JsonObject *object = json_object_new();
  for (const GfCbor *at = map + 1; at < next_sibling(map); at = next_sibling(next_sibling(at))) {
    g_autofree char *name = at->kind == GF_CBOR_TEXT ? dup_text(at) : NULL;
    if (name && json_object_get_size(object) < GF_METADATA_MOST_MEMBERS &&
        !json_object_has_member(object, name))
      json_object_set_member(object, name, to_node(next_sibling(at)));
  }
  return object;
}
