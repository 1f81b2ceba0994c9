/* A CBOR message as a tree that points into its bytes. libcbor's own tree would copy the pixels,
 * and allocate whatever length a message claims. */
#pragma once

#include <json-glib/json-glib.h>

typedef enum {
  GF_CBOR_OTHER,
  GF_CBOR_UNSIGNED,
  GF_CBOR_NEGATIVE, /* -1 - `whole` */
  GF_CBOR_FLOAT,
  GF_CBOR_BOOLEAN,
  GF_CBOR_BYTES,
  GF_CBOR_TEXT,
  GF_CBOR_ARRAY,
  GF_CBOR_MAP, /* its children are keys and values in turn */
  GF_CBOR_TAG  /* number `whole`, with one child */
} GfCborKind;

/* Items lie in one array, each followed by its descendants. */
typedef struct {
  GfCborKind kind;
  guint children, descendants;
  guint64 whole; /* also the length of `data` */
  double real;
  const guint8 *data;
} GfCbor;

/* Free it with g_free. */
GfCbor *gf_cbor_parse(GBytes *bytes, GError **error);

/* All of these take NULL, and give NULL or FALSE where the item is not what they want. */
gboolean gf_cbor_is(const GfCbor *item, GfCborKind kind);
gboolean gf_cbor_is_text(const GfCbor *item, const char *text);
const GfCbor *gf_cbor_child(const GfCbor *item, GfCborKind kind, guint index);
const GfCbor *gf_cbor_member(const GfCbor *map, const char *key);
const GfCbor *gf_cbor_tagged(const GfCbor *item, guint64 tag);
/* A whole number under GF_MAX_NUMBER, else GF_UNKNOWN_NUMBER. */
gint64 gf_cbor_count(const GfCbor *item);

/* A map without its byte strings, typed arrays and long lists. */
JsonObject *gf_cbor_to_json(const GfCbor *map);
