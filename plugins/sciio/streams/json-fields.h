/* The members of a JSON header, read without trusting their types. */
#pragma once

#include <gst/gst.h>
#include <json-glib/json-glib.h>

/* NULL unless the bytes are one JSON object. Quick on pixels. */
JsonObject *gf_json_parse(GBytes *bytes, GError **error);

/* These give `absent` where the member is missing or of another type. A count is a whole number
 * from 0 and under GF_MAX_NUMBER. */
gint64 gf_json_count(JsonObject *object, const char *name, gint64 absent);
double gf_json_number(JsonObject *object, const char *name, double absent);
const char *gf_json_text(JsonObject *object, const char *name, const char *absent);
/* An array of two counts. */
gboolean gf_json_pair(JsonObject *object, const char *name, gint64 *first, gint64 *second);

/* Adds the members to a series' metadata. Maps and lists keep their nesting, and what is too large
 * for a message on the bus is left out. */
void gf_json_add_to_metadata(JsonObject *object, GstStructure *metadata);
GstStructure *gf_metadata_new(void);
#define GF_METADATA_MOST_MEMBERS 256
