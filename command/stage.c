#include "command/stage.h"

#include "command/values.h"

#include <gobject/gvaluecollector.h>
#include <gst/base/gstbasesink.h>
#include <gst/base/gstbasesrc.h>

Stage *stage_new(Step step) {
  Stage *self = g_new(Stage, 1);
  GstElement *element = gst_element_factory_make(step.factory, NULL);
  *self = (Stage){step, element ? gst_object_ref_sink(element) : NULL, g_ptr_array_new(),
                  !step.is_optional};
  if (step.defaults)
    stage_default(self, step.defaults);
  return self;
}

void stage_free(Stage *self) {
  gst_clear_object(&self->element);
  g_ptr_array_unref(self->set);
  g_free(self);
}

static GParamSpec *find_property(const Stage *self, const char *name) {
  return self && self->element
             ? g_object_class_find_property(G_OBJECT_GET_CLASS(self->element), name)
             : NULL;
}

static void store(Stage *self, GParamSpec *spec, const GValue *value) {
  g_object_set_property(G_OBJECT(self->element), spec->name, value);
  if (!g_ptr_array_find(self->set, spec, NULL))
    g_ptr_array_add(self->set, spec);
}

void stage_take_over(Stage *self, const Stage *from, const char *name) {
  g_auto(GValue) value = G_VALUE_INIT, converted = G_VALUE_INIT;
  if (!stage_has(from, name))
    return;
  GParamSpec *spec = find_property(self, name);
  g_object_get_property(G_OBJECT(from->element), name, &value);
  /* Each element has its own type for a choice, with the same numbers. */
  g_value_init(&converted, spec->value_type);
  if (G_VALUE_HOLDS_ENUM(&value))
    g_value_set_enum(&converted, g_value_get_enum(&value));
  else
    g_value_copy(&value, &converted);
  store(self, spec, &converted);
}

Stage *stage_copy(const Stage *self) {
  Stage *copy = stage_new(self->step);
  copy->is_used = self->is_used;
  for (guint i = 0; i < self->set->len; i++)
    stage_take_over(copy, self, ((GParamSpec *)self->set->pdata[i])->name);
  return copy;
}

gboolean stage_set(Stage *self, const char *name, const char *text, GError **error) {
  GParamSpec *spec = find_property(self, name);
  g_auto(GValue) value = G_VALUE_INIT;
  if (!spec)
    return gf_fail(error, GF_ERROR_SETTINGS, "%s has no property %s", self->step.factory, name);
  if (!value_parse(spec, text, &value, error))
    return FALSE;
  store(self, spec, &value);
  return TRUE;
}

void stage_set_value(Stage *self, const char *name, ...) {
  GParamSpec *spec = find_property(self, name);
  if (!spec)
    return;
  g_auto(GValue) value = G_VALUE_INIT;
  g_autofree char *failure = NULL;
  va_list arguments;
  va_start(arguments, name);
  G_VALUE_COLLECT_INIT(&value, spec->value_type, arguments, 0, &failure);
  va_end(arguments);
  store(self, spec, &value);
}

void stage_default(Stage *self, const char *defaults) {
  g_auto(GStrv) settings = g_strsplit(defaults, " ", -1);
  for (char **setting = settings; self->element && *setting; setting++) {
    g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
    g_autoptr(GError) error = NULL;
    if (!stage_has(self, parts[0]) && !stage_set(self, parts[0], parts[1], &error))
      g_critical("%s", error->message);
  }
}

gboolean stage_has(const Stage *self, const char *name) {
  return self && g_ptr_array_find(self->set, find_property(self, name), NULL);
}

gboolean stage_is(const Stage *self, const char *name, const char *text) {
  if (!find_property(self, name))
    return FALSE;
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(self->element), name, &value);
  g_autofree char *held = value_to_text(&value);
  return g_strcmp0(held, text) == 0;
}

double stage_number(const Stage *self, const char *name) {
  g_auto(GValue) value = G_VALUE_INIT;
  g_value_init(&value, G_TYPE_DOUBLE);
  if (find_property(self, name))
    g_object_get_property(G_OBJECT(self->element), name, &value);
  return g_value_get_double(&value);
}

/* The base classes' own properties are plumbing, and a buffer cannot be typed. */
static gboolean is_for_users(const GParamSpec *spec) {
  GType owner = spec->owner_type;
  return spec->flags & G_PARAM_WRITABLE && !(spec->flags & G_PARAM_CONSTRUCT_ONLY) &&
         spec->value_type != GST_TYPE_BUFFER && owner != GST_TYPE_OBJECT &&
         owner != GST_TYPE_BASE_SINK &&
         (owner != GST_TYPE_BASE_SRC || g_str_equal(spec->name, "num-buffers"));
}

GPtrArray *stage_list_properties(const Stage *self) {
  GPtrArray *listed = g_ptr_array_new();
  guint count = 0;
  g_autofree GParamSpec **specs =
      self->element ? g_object_class_list_properties(G_OBJECT_GET_CLASS(self->element), &count)
                    : NULL;
  for (guint i = 0; i < count; i++)
    if (is_for_users(specs[i]))
      g_ptr_array_add(listed, specs[i]);
  return listed;
}
