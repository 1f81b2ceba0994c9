/* Lines for people. Names and metadata come from files, so control characters are left out. */
#pragma once

#include <gst/gst.h>
#include <json-glib/json-glib.h>
#include <stdio.h>

/* Adds the newline, and first clears a progress bar. */
void tell(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* On the standard error, in place of the last. "" clears it. */
void tell_progress(const char *line);
void tell_json(JsonObject *object);

/* A file's name need not be UTF-8, but JSON must. */
JsonNode *json_of_text(const char *text);
/* Its numbers, booleans, texts and arrays as such, and anything else as GStreamer writes it. */
JsonObject *json_of_structure(const GstStructure *fields);
