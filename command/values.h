/* A property's value as people write it: 13mm, 20keV, 0120, yes. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

/* `value` is all zero, and gets the property's type. An error names the setting. */
gboolean value_parse(GParamSpec *spec, const char *text, GValue *value, GError **error);
/* As gst-launch-1.0 reads it, but not quoted. */
char *value_to_text(const GValue *value);
/* A choice's or a boolean's values; none for any other property. */
GStrv value_list_choices(GParamSpec *spec);

/* The unit of a setting's plain numbers: m, eV, Hz or s. NULL if it has none. */
const char *unit_of_setting(const char *name);
/* A number in that unit, or with one of its own. */
gboolean quantity_parse(const char *name, const char *text, double *number, GError **error);
/* Rounds off the error of a product, so that 3.45um is the very number 3.45e-6. */
double to_fifteen_digits(double number);
/* To four digits, as it can be typed again: -13.02mm. */
char *length_to_text(double metres);
