/* An element's properties and action signals. Both may wait for its streaming thread. */
#include "python/native/native.h"

#include "gst/gpufft/given-frames.h"

#define CAPSULE_NAME "gstgpufft.element"

static int to_element(PyObject *capsule, void *element) {
  return (*(gpointer *)element = PyCapsule_GetPointer(capsule, CAPSULE_NAME)) != NULL;
}

static void free_element(PyObject *capsule) {
  gst_object_unref(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
  run_releases();
}

/* With its name, its factory's, and whether it has our properties `backend` and `device`. */
PyObject *wrap_element(GstElement *element) {
  GstPluginFeature *factory = GST_PLUGIN_FEATURE(gst_element_get_factory(element));
  return Py_BuildValue(
      "NssN", PyCapsule_New(gst_object_ref(element), CAPSULE_NAME, free_element),
      GST_OBJECT_NAME(element), GST_OBJECT_NAME(factory),
      PyBool_FromLong(g_strcmp0(gst_plugin_feature_get_plugin_name(factory), "gpufft") == 0));
}

static GParamSpec *find_property(GstElement *element, const char *name, GParamFlags access) {
  GObjectClass *klass = G_OBJECT_GET_CLASS(element);
  GParamSpec *spec = g_object_class_find_property(klass, name);
  if (spec && spec->flags & access)
    return spec;
  guint count = 0;
  g_autofree GParamSpec **specs = g_object_class_list_properties(klass, &count);
  g_autoptr(GString) names = g_string_new(NULL);
  for (guint i = 0; i < count; i++)
    if (specs[i]->flags & access)
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", specs[i]->name);
  PyErr_Format(PyExc_KeyError, "%s has no property %s to %s. It has %s", GST_OBJECT_NAME(element),
               name, access == G_PARAM_READABLE ? "read" : "set", names->str);
  return NULL;
}

static PyObject *get_property(PyObject *module, PyObject *arguments) {
  GstElement *element = NULL;
  const char *name = NULL;
  GParamSpec *spec = PyArg_ParseTuple(arguments, "O&s", to_element, &element, &name)
                         ? find_property(element, name, G_PARAM_READABLE)
                         : NULL;
  if (!spec)
    return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  WITHOUT_GIL(g_object_get_property(G_OBJECT(element), name, &value));
  return from_value(&value);
}

/* The arguments are an element and a name. */
static GParamSpec *parse_writable_property(PyObject *arguments) {
  GstElement *element = NULL;
  const char *name = NULL;
  return PyArg_ParseTuple(arguments, "O&s", to_element, &element, &name)
             ? find_property(element, name, G_PARAM_WRITABLE)
             : NULL;
}

static PyObject *takes_buffer(PyObject *module, PyObject *arguments) {
  GParamSpec *spec = parse_writable_property(arguments);
  return spec ? PyBool_FromLong(spec->value_type == GST_TYPE_BUFFER) : NULL;
}

static PyObject *names_input(PyObject *module, PyObject *arguments) {
  GParamSpec *spec = parse_writable_property(arguments);
  const GfProperty *row = spec ? gf_property_of(spec) : NULL;
  return spec ? PyBool_FromLong(row && row->names_input) : NULL;
}

static PyObject *set_property(PyObject *module, PyObject *arguments) {
  GstElement *element = NULL;
  const char *name = NULL;
  PyObject *given = NULL;
  GParamSpec *spec = PyArg_ParseTuple(arguments, "O&sO", to_element, &element, &name, &given)
                         ? find_property(element, name, G_PARAM_WRITABLE)
                         : NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  if (!spec || !to_value(given, g_value_init(&value, spec->value_type), name))
    return NULL;
  /* GLib would print a warning, and keep the old value. */
  if (g_param_value_validate(spec, &value))
    return PyErr_Format(PyExc_ValueError, "%s=%S is out of range", name, given);
  WITHOUT_GIL(g_object_set_property(G_OBJECT(element), name, &value));
  run_releases();
  Py_RETURN_NONE;
}

/* Of a property that names a file. The tensor is on the host, and never changes. */
static PyObject *give_frames(PyObject *module, PyObject *arguments) {
  GstElement *element = NULL;
  const char *name = NULL;
  PyObject *tensor = NULL;
  GParamSpec *spec = PyArg_ParseTuple(arguments, "O&sO", to_element, &element, &name, &tensor)
                         ? find_property(element, name, G_PARAM_WRITABLE)
                         : NULL;
  if (!spec)
    return NULL;
  const GfProperty *row = gf_property_of(spec);
  if (!row || !row->names_input || !G_TYPE_CHECK_INSTANCE_TYPE(element, GF_TYPE_ELEMENT))
    return PyErr_Format(PyExc_TypeError, "%s takes no array", name);
  g_autoptr(GstSample) frames = sample_of_tensor(tensor, NULL);
  if (!frames)
    return NULL;
  WITHOUT_GIL(gf_element_give_frames((GfElement *)element, row, frames));
  run_releases();
  Py_RETURN_NONE;
}

static PyObject *emit_with(GstElement *element, const GSignalQuery *signal, PyObject *given) {
  g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(GValue));
  g_array_set_clear_func(values, (GDestroyNotify)g_value_unset);
  GValue *value = (GValue *)g_array_set_size(values, signal->n_params + 1)->data;
  g_value_set_object(g_value_init(value, G_OBJECT_TYPE(element)), element);
  for (guint i = 0; i < signal->n_params; i++) {
    g_value_init(&value[i + 1], signal->param_types[i] & ~G_SIGNAL_TYPE_STATIC_SCOPE);
    if (!to_value(PyTuple_GetItem(given, i), &value[i + 1], "The argument"))
      return NULL;
  }
  g_auto(GValue) result = G_VALUE_INIT;
  gboolean answers = signal->return_type != G_TYPE_NONE;
  if (answers)
    g_value_init(&result, signal->return_type & ~G_SIGNAL_TYPE_STATIC_SCOPE);
  WITHOUT_GIL(g_signal_emitv(value, signal->signal_id, 0, answers ? &result : NULL));
  return answers ? from_value(&result) : Py_NewRef(Py_None);
}

static PyObject *emit(PyObject *module, PyObject *arguments) {
  GstElement *element = NULL;
  const char *name = NULL;
  PyObject *given = NULL;
  if (!PyArg_ParseTuple(arguments, "O&sO!", to_element, &element, &name, &PyTuple_Type, &given))
    return NULL;
  GSignalQuery signal = {0};
  if (g_signal_is_valid_name(name))
    g_signal_query(g_signal_lookup(name, G_OBJECT_TYPE(element)), &signal);
  if (!signal.signal_id || !(signal.signal_flags & G_SIGNAL_ACTION))
    return PyErr_Format(PyExc_KeyError, "%s has no action signal %s", GST_OBJECT_NAME(element),
                        name);
  if (PyTuple_Size(given) != signal.n_params)
    return PyErr_Format(PyExc_TypeError, "%s takes %u arguments, not %zd", name, signal.n_params,
                        PyTuple_Size(given));
  PyObject *result = emit_with(element, &signal, given);
  run_releases();
  return result;
}

PyMethodDef element_methods[] = {{"get_property", get_property, METH_VARARGS, NULL},
                                 {"give_frames", give_frames, METH_VARARGS, NULL},
                                 {"names_input", names_input, METH_VARARGS, NULL},
                                 {"set_property", set_property, METH_VARARGS, NULL},
                                 {"takes_buffer", takes_buffer, METH_VARARGS, NULL},
                                 {"emit", emit, METH_VARARGS, NULL},
                                 {0}};
