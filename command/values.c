#include "command/values.h"

#include "command/names.h"

#include <math.h>
#include <string.h>

typedef struct {
  const char *name;
  double factor;
} Unit;

typedef struct {
  const char *settings, *listed;
  Unit units[12]; /* the first is that of plain numbers */
} Quantity;

/* A name means the same on every element. Keyboards give both the micro sign and the Greek mu, and
 * two forms of the angstrom. */
static const Quantity quantities[] = {
    {"wavelength pixel-size pixel-size-y distance distances source-distance step focus-min "
     "focus-max",
     "m, cm, mm, um, nm, A or pm",
     {{"m", 1},
      {"cm", 1e-2},
      {"mm", 1e-3},
      {"um", 1e-6},
      {"\u00b5m", 1e-6},
      {"\u03bcm", 1e-6},
      {"nm", 1e-9},
      {"A", 1e-10},
      {"\u00c5", 1e-10},
      {"\u212b", 1e-10},
      {"pm", 1e-12}}},
    {"energy", "eV, keV or MeV", {{"eV", 1}, {"keV", 1e3}, {"MeV", 1e6}}},
    {"framerate low high max-rate play-rate",
     "Hz, kHz or MHz",
     {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {"fps", 1}}},
    {"timeout", "ms, s, min or h", {{"s", 1}, {"ms", 1e-3}, {"min", 60}, {"h", 3600}}},
};

static const Quantity *quantity_of(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(quantities); i++)
    if (names_hold(quantities[i].settings, name))
      return &quantities[i];
  return NULL;
}

const char *unit_of_setting(const char *name) {
  const Quantity *quantity = quantity_of(name);
  return quantity ? quantity->units[0].name : NULL;
}

double to_fifteen_digits(double number) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", number), NULL);
}

static gboolean parse_number(const char *name, const char *text, const Quantity *quantity,
                             double *number, GError **error) {
  g_autoptr(GString) plain = g_string_new(text);
  g_string_replace(plain, "\u2212", "-", 0); /* the minus of typeset text */
  char *unit = NULL;
  *number = g_ascii_strtod(plain->str, &unit);
  if (unit == plain->str || isnan(*number))
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s is not a number", name, text);
  if (!*g_strstrip(unit))
    return TRUE;
  if (*unit == ',')
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s has a comma. Write one number, with a point",
                   name, text);
  if (!quantity)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s must be a plain number, with no unit", name,
                   text);
  for (const Unit *known = quantity->units; known->name; known++)
    if (g_str_equal(known->name, unit)) {
      *number = to_fifteen_digits(*number * known->factor);
      return TRUE;
    }
  return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s has an unknown unit. Write %s", name, text,
                 quantity->listed);
}

gboolean quantity_parse(const char *name, const char *text, double *number, GError **error) {
  return parse_number(name, text, quantity_of(name), number, error);
}

char *length_to_text(double metres) {
  static const Unit units[] = {{"m", 1}, {"mm", 1e-3}, {"um", 1e-6}, {"nm", 1e-9}};
  gsize i = 0;
  while (metres != 0 && i + 1 < G_N_ELEMENTS(units) && fabs(metres) < units[i].factor)
    i++;
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strconcat(g_ascii_formatd(text, sizeof text, "%.4g", metres / units[i].factor),
                     units[i].name, NULL);
}

static gboolean parse_int(const char *name, const char *text, GValue *value, GError **error) {
  double number = 0;
  if (!parse_number(name, text, NULL, &number, error))
    return FALSE;
  if (number != floor(number) || fabs(number) > G_MAXINT)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s must be a whole number, of at most %d", name,
                   text, G_MAXINT);
  g_value_set_int(value, (int)number);
  return TRUE;
}

static gboolean parse_real(const char *name, const char *text, GValue *value, GError **error) {
  double number = 0;
  if (!quantity_parse(name, text, &number, error))
    return FALSE;
  if (G_VALUE_HOLDS_DOUBLE(value)) {
    g_value_set_double(value, number);
    return TRUE;
  }
  if (number < 0 || number > G_MAXINT)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s is out of range", name, text);
  int numerator = 0, denominator = 1;
  gst_util_double_to_fraction(number, &numerator, &denominator);
  gst_value_set_fraction(value, numerator, denominator);
  return TRUE;
}

/* Such as distances=2mm,3mm, which the element takes as text. */
static gboolean parse_list(const char *name, const char *text, GValue *value, GError **error) {
  g_auto(GStrv) items = g_strsplit(text, ",", -1);
  for (char **item = items; *item; item++) {
    double number = 0;
    if (!quantity_parse(name, *item, &number, error))
      return FALSE;
    g_free(*item);
    *item = g_strdup(gf_number(number).text);
  }
  g_value_take_string(value, g_strjoinv(",", items));
  return TRUE;
}

GStrv value_list_choices(GParamSpec *spec) {
  g_autoptr(GStrvBuilder) choices = g_strv_builder_new();
  if (G_IS_PARAM_SPEC_BOOLEAN(spec))
    g_strv_builder_add_many(choices, "true", "false", NULL);
  if (G_IS_PARAM_SPEC_ENUM(spec))
    for (const GEnumValue *one = G_PARAM_SPEC_ENUM(spec)->enum_class->values; one->value_nick;
         one++)
      g_strv_builder_add(choices, one->value_nick);
  return g_strv_builder_end(choices);
}

static gboolean parse_choice(GParamSpec *spec, const char *text, GValue *value, GError **error) {
  g_auto(GStrv) choices = value_list_choices(spec);
  /* GStreamer would take any number for a choice. */
  gboolean may_be = !G_IS_PARAM_SPEC_ENUM(spec) || g_strv_contains((const char **)choices, text);
  if (may_be && gst_value_deserialize(value, text))
    return TRUE;
  if (!*choices)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s is no %s", spec->name, text,
                   g_type_name(spec->value_type));
  g_autofree char *listed = g_strjoinv(", ", choices), *hint = names_suggest(choices, text);
  return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s must be one of %s.%s", spec->name, text, listed,
                 hint);
}

static gboolean parse_by_type(GParamSpec *spec, const char *text, GValue *value, GError **error) {
  if (G_VALUE_HOLDS_INT(value))
    return parse_int(spec->name, text, value, error);
  if (G_VALUE_HOLDS_DOUBLE(value) || (GST_VALUE_HOLDS_FRACTION(value) && !strchr(text, '/')))
    return parse_real(spec->name, text, value, error);
  if (!G_VALUE_HOLDS_STRING(value))
    return parse_choice(spec, text, value, error);
  if (quantity_of(spec->name))
    return parse_list(spec->name, text, value, error);
  g_value_set_string(value, text);
  return TRUE;
}

gboolean value_parse(GParamSpec *spec, const char *text, GValue *value, GError **error) {
  g_value_init(value, spec->value_type);
  /* dark=$DARK, with the variable unset, must not pass for a correction. */
  if (!*text)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s= has no value. Write it with no space after the =", spec->name);
  return parse_by_type(spec, text, value, error) &&
         (!g_param_value_validate(spec, value) ||
          gf_fail(error, GF_ERROR_SETTINGS, "%s=%s is out of range", spec->name, text));
}

static gboolean shorten_number(const GMatchInfo *match, GString *text, gpointer unused) {
  g_autofree char *digits = g_match_info_fetch(match, 0);
  g_string_append(text, gf_number(g_ascii_strtod(digits, NULL)).text);
  return FALSE;
}

/* GStreamer writes 1e-6 as 9.9999999999999995e-07. */
static char *caps_to_text(const GstCaps *caps) {
  g_autofree char *text = gst_caps_to_string(caps);
  g_autoptr(GRegex) number = g_regex_new("(?<=\\(double\\))[-+.e0-9]+", 0, 0, NULL);
  return g_regex_replace_eval(number, text, -1, 0, 0, shorten_number, NULL, NULL);
}

char *value_to_text(const GValue *value) {
  if (G_VALUE_HOLDS_STRING(value))
    return g_value_dup_string(value);
  if (G_VALUE_HOLDS_DOUBLE(value))
    return g_strdup(gf_number(g_value_get_double(value)).text);
  if (GST_VALUE_HOLDS_CAPS(value))
    return caps_to_text(gst_value_get_caps(value));
  return gst_value_serialize(value);
}
