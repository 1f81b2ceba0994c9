/* Members that JSON-GLib would write as no browser reads them. */
#pragma once

#include <json-glib/json-glib.h>
#include <math.h>

/* null unless it is finite. */
static inline void json_put_number(JsonObject *object, const char *name, double number) {
  if (isfinite(number))
    json_object_set_double_member(object, name, number);
  else
    json_object_set_null_member(object, name);
}

/* `text` may be NULL, or a file's name in any encoding. */
static inline void json_put_text(JsonObject *object, const char *name, const char *text) {
  g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
  json_object_set_string_member(object, name, valid);
}

static inline char *json_to_text(JsonObject *object) {
  g_autoptr(JsonNode) node = json_node_init_object(json_node_alloc(), object);
  return json_to_string(node, FALSE);
}

static inline GBytes *json_to_bytes(JsonObject *object) {
  char *text = json_to_text(object);
  return g_bytes_new_take(text, strlen(text));
}
