/* One element of a chain, and which of its properties have been set. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

/* Its texts are the program's own, and last for good. */
typedef struct {
  const char *name;     /* as in picture.min=0. Several stages may share one */
  const char *factory;  /* NULL ends a table */
  const char *defaults; /* "name=value name=value", or NULL */
  /* The settings that it takes without its name, as "roi binning". NULL: all, if the element is
   * one of ours or a camera, and else none. */
  const char *takes;
  gboolean is_optional; /* left out, unless it gets a setting */
} Step;

typedef struct {
  Step step;
  GstElement *element; /* NULL if it is not installed, which chain_finish reports */
  GPtrArray *set;      /* of GParamSpec, in order */
  gboolean is_used;
} Stage;

Stage *stage_new(Step step);
/* With a new element, which has the same settings. */
Stage *stage_copy(const Stage *self);
void stage_free(Stage *self);

/* The user's text, with units. */
gboolean stage_set(Stage *self, const char *name, const char *text, GError **error);
/* The program's own values, of the property's type as for g_object_set. */
void stage_set_value(Stage *self, const char *name, ...);
/* Copies that property, if `from` has had it set. */
void stage_take_over(Stage *self, const Stage *from, const char *name);
/* Sets those of "name=value name=value" that are not set yet. Never for the user's text. */
void stage_default(Stage *self, const char *defaults);

/* These take NULL for a stage that the chain lacks. */
gboolean stage_has(const Stage *self, const char *name);
gboolean stage_is(const Stage *self, const char *name, const char *text);
/* Of an int or a double; 0 for no stage. */
double stage_number(const Stage *self, const char *name);

/* The properties that a user may set, as GParamSpec. */
GPtrArray *stage_list_properties(const Stage *self);
