#include "command/tell.h"

#include <math.h>

#define CLEAR_LINE "\r\033[K"

static gboolean shows_progress;

void tell_progress(const char *line) {
  if (shows_progress || *line)
    (void)fprintf(stderr, CLEAR_LINE "%s", line);
  shows_progress = *line != '\0';
}

void tell(FILE *stream, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  for (char *at = text; *at; at++)
    if (g_ascii_iscntrl(*at) && *at != '\n')
      *at = ' ';
  tell_progress("");
  (void)fprintf(stream, "%s\n", text);
  (void)fflush(stream);
}

void tell_json(JsonObject *object) {
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), object);
  g_autofree char *text = json_to_string(root, TRUE);
  tell_progress("");
  puts(text);
}

JsonNode *json_of_text(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return json_node_init_string(json_node_alloc(), valid);
}

static JsonNode *json_of_value(const GValue *value) {
  if (G_VALUE_HOLDS_STRING(value))
    return json_of_text(g_value_get_string(value) ? g_value_get_string(value) : "");
  if (G_VALUE_HOLDS_BOOLEAN(value))
    return json_node_init_boolean(json_node_alloc(), g_value_get_boolean(value));
  if (G_VALUE_HOLDS_INT(value))
    return json_node_init_int(json_node_alloc(), g_value_get_int(value));
  if (G_VALUE_HOLDS_UINT64(value))
    return json_node_init_int(json_node_alloc(), (gint64)g_value_get_uint64(value));
  if (G_VALUE_HOLDS_DOUBLE(value))
    return isfinite(g_value_get_double(value))
               ? json_node_init_double(json_node_alloc(), g_value_get_double(value))
               : json_node_new(JSON_NODE_NULL);
  if (GST_VALUE_HOLDS_ARRAY(value)) {
    g_autoptr(JsonArray) items = json_array_new();
    for (guint i = 0; i < gst_value_array_get_size(value); i++)
      json_array_add_element(items, json_of_value(gst_value_array_get_value(value, i)));
    return json_node_init_array(json_node_alloc(), items);
  }
  g_autofree char *text = gst_value_serialize(value);
  return json_of_text(text ? text : "");
}

JsonObject *json_of_structure(const GstStructure *fields) {
  JsonObject *object = json_object_new();
  for (int i = 0; i < gst_structure_n_fields(fields); i++) {
    const char *name = gst_structure_nth_field_name(fields, i);
    json_object_set_member(object, name, json_of_value(gst_structure_get_value(fields, name)));
  }
  return object;
}
