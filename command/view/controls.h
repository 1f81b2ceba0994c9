/* The properties that the page may set: numbers, switches and choices of our own elements. No
 * text is among them, so nothing that comes from a browser can name a file. */
#pragma once

#include "command/view/processor.h"

#include <json-glib/json-glib.h>

typedef struct {
  char *id;    /* "gpufresnel.distance" */
  char *group; /* "gpufresnel", or "gpucorrect-2" for the second of its kind */
  Processor *processor;
  GstElement *element;
  GParamSpec *spec;
} Control;

GPtrArray *controls_new(void);
void controls_add(GPtrArray *controls, Processor *processor);
const Control *controls_find(const GPtrArray *controls, const char *id, GError **error);
/* Each with its present value. Any thread may call this. */
JsonArray *controls_describe(const GPtrArray *controls);

/* Reads a value as the command line has it, into a `value` that is all zero. The empty
 * text is the property's default. */
gboolean control_parse(const Control *self, const char *text, GValue *value, GError **error);
