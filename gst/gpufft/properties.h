/* Properties declared as a table, and stored in a plain struct of settings.
 *
 * GLib ignores a value outside a property's range and runs on with the old one. So every number
 * is declared with its type's whole range, and gf_properties_check reports the real one. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

typedef enum {
  GF_PROPERTY_BOOLEAN, /* stored as gboolean */
  GF_PROPERTY_INT,     /* int */
  GF_PROPERTY_DOUBLE,  /* double */
  GF_PROPERTY_STRING,  /* char * */
  GF_PROPERTY_BUFFER,  /* GstBuffer *, NULL by default */
  GF_PROPERTY_CHOICE   /* int: an index in `names`, or GF_UNSTATED for "auto" */
} GfPropertyKind;

typedef struct {
  const char *name; /* NULL ends a table */
  const char *blurb;
  gsize offset;
  double initial;           /* always allowed, so it can stand for "not set" */
  const char *initial_text; /* of a string */
  double min, max;          /* of a number */
  const char *const *names; /* of a choice; NULL ends them, and "" leaves a value out */
  GfPropertyKind kind;
  gboolean has_auto;
  gboolean names_input; /* a string that names a file to read, which no sink may then replace */
  GParamFlags flags;    /* GST_PARAM_MUTABLE_*, GST_PARAM_CONTROLLABLE */
} GfProperty;

/* Rows of a table, for a struct type that the file has named `Settings`. */
#define GF_PROPERTY(kind_, name_, field, blurb_, ...)                                              \
  {.kind = kind_, .name = name_, .offset = offsetof(Settings, field), .blurb = blurb_, __VA_ARGS__}
#define GF_BOOLEAN(...) GF_PROPERTY(GF_PROPERTY_BOOLEAN, __VA_ARGS__)
#define GF_INT(...) GF_PROPERTY(GF_PROPERTY_INT, __VA_ARGS__)
#define GF_NUMBER(...) GF_PROPERTY(GF_PROPERTY_DOUBLE, __VA_ARGS__)
#define GF_STRING(name_, field, blurb_)                                                            \
  GF_PROPERTY(GF_PROPERTY_STRING, name_, field, blurb_, .initial = 0)
#define GF_INPUT_FILE(name_, field, blurb_)                                                        \
  GF_PROPERTY(GF_PROPERTY_STRING, name_, field, blurb_, .names_input = TRUE)
#define GF_BUFFER(name_, field, blurb_)                                                            \
  GF_PROPERTY(GF_PROPERTY_BUFFER, name_, field, blurb_, .initial = 0)
#define GF_CHOICE(...) GF_PROPERTY(GF_PROPERTY_CHOICE, __VA_ARGS__)
/* Ranges. */
#define GF_FINITE .min = -G_MAXDOUBLE, .max = G_MAXDOUBLE
#define GF_POSITIVE .min = G_MINDOUBLE, .max = G_MAXDOUBLE
/* A choice whose default is "auto". */
#define GF_AUTO_CHOICE(...) GF_CHOICE(__VA_ARGS__, .has_auto = TRUE, .initial = -1)

/* An empty string is as good as none. */
static inline gboolean gf_is_set(const char *text) {
  return text && *text;
}

/* Row i gets the id `first_id + i`; returns the next free id. `flags` are added to each row's. */
guint gf_properties_install(GObjectClass *klass, const GfProperty *table, guint first_id,
                            GParamFlags flags);

/* The row behind an installed property; NULL if no table made it. */
const GfProperty *gf_property_of(GParamSpec *spec);
/* The caller locks. Setting tells whether the value changed. */
gboolean gf_property_set(const GfProperty *property, gpointer settings, const GValue *value);
void gf_property_get(const GfProperty *property, gconstpointer settings, GValue *value);

void gf_properties_init(const GfProperty *table, gpointer settings);
/* `to` has been initialised. Tells whether it changed. */
gboolean gf_properties_copy(const GfProperty *table, gpointer to, gconstpointer from);
void gf_properties_clear(const GfProperty *table, gpointer settings);
/* Refuses the first number outside its range. */
gboolean gf_properties_check(const GfProperty *table, gconstpointer settings, GError **error);
