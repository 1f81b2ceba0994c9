#include "command/view/controls.h"

#include "command/values.h"
#include "command/view/json.h"
#include "gst/gpufft/element.h"

/* These say how the work is laid out, or when results leave, which is the view's own affair. */
static const char *const withheld[] = {"autofocus", "batch",    "counter", "cumulative", "interval",
                                       "margin",    "max-rate", "planes",  "play-rate",  "split",
                                       "step",      "timeout",  NULL};

/* A slip of the hand must not take the memory or the time that a recording needs. */
static double greatest_value(const GfProperty *row) {
  static const struct {
    const char *name;
    double most;
  } limits[] = {{"background-frames", 256}, {"bins", 4096}, {"frames", 512}, {"iterations", 1000}};
  for (gsize i = 0; i < G_N_ELEMENTS(limits); i++)
    if (g_str_equal(row->name, limits[i].name))
      return limits[i].most;
  return row->max;
}

static gboolean is_offered(GParamSpec *spec) {
  const GfProperty *row = gf_property_of(spec);
  return row && row->kind != GF_PROPERTY_STRING && row->kind != GF_PROPERTY_BUFFER &&
         spec->owner_type != GF_TYPE_ELEMENT && !g_strv_contains(withheld, spec->name);
}

static void free_control(gpointer data) {
  Control *control = data;
  g_free(control->id);
  g_free(control->group);
  g_free(control);
}

GPtrArray *controls_new(void) {
  return g_ptr_array_new_with_free_func(free_control);
}

static gboolean is_in_group(gconstpointer control, gconstpointer group) {
  return g_str_equal(((const Control *)control)->group, group);
}

static char *name_group(GPtrArray *controls, GstElement *element) {
  const char *factory = GST_OBJECT_NAME(gst_element_get_factory(element));
  char *group = g_strdup(factory);
  for (int n = 2; g_ptr_array_find_with_equal_func(controls, group, is_in_group, NULL); n++) {
    g_free(group);
    group = g_strdup_printf("%s-%d", factory, n);
  }
  return group;
}

void controls_add(GPtrArray *controls, Processor *processor) {
  const GPtrArray *elements = processor_elements(processor);
  for (guint i = 0; i < elements->len; i++) {
    GstElement *element = elements->pdata[i];
    g_autofree char *group = name_group(controls, element);
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), NULL);
    for (GParamSpec **spec = specs; *spec; spec++) {
      if (!is_offered(*spec))
        continue;
      Control control = {g_strconcat(group, ".", (*spec)->name, NULL), g_strdup(group), processor,
                         element, *spec};
      g_ptr_array_add(controls, g_memdup2(&control, sizeof control));
    }
  }
}

const Control *controls_find(const GPtrArray *controls, const char *id, GError **error) {
  for (guint i = 0; i < controls->len; i++)
    if (g_strcmp0(((const Control *)controls->pdata[i])->id, id) == 0)
      return controls->pdata[i];
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "The page has no such control");
  return NULL;
}

static void describe_choice(JsonObject *to, GParamSpec *spec, const GValue *value) {
  GEnumClass *choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
  JsonArray *names = json_array_new();
  for (guint i = 0; i < choices->n_values; i++)
    json_array_add_string_element(names, choices->values[i].value_nick);
  json_object_set_array_member(to, "choices", names);
  json_put_text(to, "value", g_enum_get_value(choices, g_value_get_enum(value))->value_nick);
}

static void describe_number(JsonObject *to, const GfProperty *row, const GValue *value) {
  gboolean is_whole = row->kind == GF_PROPERTY_INT;
  json_put_number(to, "value", is_whole ? g_value_get_int(value) : g_value_get_double(value));
  json_put_text(to, "unit", unit_of_setting(row->name));
  json_put_number(to, "min", row->min);
  json_put_number(to, "max", greatest_value(row));
  json_object_set_boolean_member(to, "whole", is_whole);
}

static JsonObject *describe(const Control *self) {
  const GfProperty *row = gf_property_of(self->spec);
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(self->element), row->name, &value);
  JsonObject *to = json_object_new();
  json_put_text(to, "id", self->id);
  json_put_text(to, "group", self->group);
  json_put_text(to, "title",
                gst_element_get_metadata(self->element, GST_ELEMENT_METADATA_LONGNAME));
  json_put_text(to, "name", row->name);
  json_put_text(to, "help", row->blurb);
  json_object_set_boolean_member(to, "is_default", g_param_value_defaults(self->spec, &value));
  if (row->kind == GF_PROPERTY_BOOLEAN)
    json_object_set_boolean_member(to, "value", g_value_get_boolean(&value));
  else if (row->kind == GF_PROPERTY_CHOICE)
    describe_choice(to, self->spec, &value);
  else
    describe_number(to, row, &value);
  return to;
}

JsonArray *controls_describe(const GPtrArray *controls) {
  JsonArray *list = json_array_new();
  for (guint i = 0; i < controls->len; i++)
    json_array_add_object_element(list, describe(controls->pdata[i]));
  return list;
}

/* An element would fail on a number out of range, and then forget what it has learned. */
static gboolean check_range(const GfProperty *row, const GValue *value, GError **error) {
  if (row->kind != GF_PROPERTY_INT && row->kind != GF_PROPERTY_DOUBLE)
    return TRUE;
  double number = row->kind == GF_PROPERTY_INT ? g_value_get_int(value) : g_value_get_double(value);
  const GfProperty table[] = {{.name = row->name,
                               .kind = GF_PROPERTY_DOUBLE,
                               .initial = row->initial,
                               .min = row->min,
                               .max = greatest_value(row)},
                              {0}};
  return gf_properties_check(table, &number, error);
}

gboolean control_parse(const Control *self, const char *text, GValue *value, GError **error) {
  if (gf_is_set(text))
    return value_parse(self->spec, text, value, error) &&
           check_range(gf_property_of(self->spec), value, error);
  g_param_value_set_default(self->spec, g_value_init(value, self->spec->value_type));
  return TRUE;
}
