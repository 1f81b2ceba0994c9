/* GValues to and from Python's objects. */
#include "python/native/native.h"

static PyObject *from_text(const char *text) {
  return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

PyObject *from_structure(const GstStructure *structure) {
  g_autoptr(PyObject) fields = PyDict_New();
  for (int i = 0; fields && i < gst_structure_n_fields(structure); i++) {
    const char *name = gst_structure_nth_field_name(structure, i);
    g_autoptr(PyObject) value = from_value(gst_structure_get_value(structure, name));
    if (!value || PyDict_SetItemString(fields, name, value) < 0)
      return NULL;
  }
  return g_steal_pointer(&fields);
}

static PyObject *from_items(const GValue *value, guint count,
                            const GValue *(*get_item)(const GValue *value, guint index)) {
  g_autoptr(PyObject) list = PyList_New(count);
  for (guint i = 0; list && i < count; i++) {
    PyObject *item = from_value(get_item(value, i));
    if (!item || PyList_SetItem(list, i, item) < 0)
      return NULL;
  }
  return g_steal_pointer(&list);
}

static PyObject *from_compound(const GValue *value) {
  if (GST_VALUE_HOLDS_ARRAY(value))
    return from_items(value, gst_value_array_get_size(value), gst_value_array_get_value);
  if (GST_VALUE_HOLDS_LIST(value))
    return from_items(value, gst_value_list_get_size(value), gst_value_list_get_value);
  if (G_VALUE_HOLDS_BOXED(value) && !g_value_get_boxed(value))
    Py_RETURN_NONE;
  if (GST_VALUE_HOLDS_STRUCTURE(value))
    return from_structure(gst_value_get_structure(value));
  if (GST_VALUE_HOLDS_SAMPLE(value))
    return wrap_sample(g_value_dup_boxed(value));
  if (GST_VALUE_HOLDS_BUFFER(value))
    return wrap_sample(gst_sample_new(gst_value_get_buffer(value), NULL, NULL, NULL));
  g_autofree char *text = gst_value_serialize(value);
  return from_text(text);
}

static GValue converted(const GValue *value, GType type) {
  GValue result = G_VALUE_INIT;
  g_value_transform(value, g_value_init(&result, type));
  return result;
}

PyObject *from_value(const GValue *value) {
  GValue number;
  switch (G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(value))) {
  case G_TYPE_BOOLEAN:
    return PyBool_FromLong(g_value_get_boolean(value));
  case G_TYPE_INT:
  case G_TYPE_UINT:
  case G_TYPE_LONG:
  case G_TYPE_INT64:
    number = converted(value, G_TYPE_INT64);
    return PyLong_FromLongLong(g_value_get_int64(&number));
  case G_TYPE_ULONG:
  case G_TYPE_UINT64:
    number = converted(value, G_TYPE_UINT64);
    return PyLong_FromUnsignedLongLong(g_value_get_uint64(&number));
  case G_TYPE_FLOAT:
  case G_TYPE_DOUBLE:
    number = converted(value, G_TYPE_DOUBLE);
    return PyFloat_FromDouble(g_value_get_double(&number));
  case G_TYPE_STRING:
    return from_text(g_value_get_string(value));
  case G_TYPE_ENUM: {
    const GEnumValue *choice =
        g_enum_get_value(g_type_class_peek(G_VALUE_TYPE(value)), g_value_get_enum(value));
    return from_text(choice ? choice->value_nick : NULL);
  }
  default:
    return from_compound(value);
  }
}

/* A sample's own, or one to fill round an array. */
static gboolean to_buffer(PyObject *object, GValue *value) {
  GstSample *sample = NULL;
  if (PyCapsule_CheckExact(object)) {
    if (to_sample(object, &sample))
      gst_value_set_buffer(value, gst_sample_get_buffer(sample));
    return sample != NULL;
  }
  Py_buffer *view = borrow_view(object);
  if (view)
    g_value_take_boxed(value, gst_buffer_new_wrapped_full(0, view->buf, view->len, 0, view->len,
                                                          view, return_view));
  return view != NULL;
}

static gboolean refuse(const GValue *value, const char *name, const char *text) {
  g_autoptr(GString) wanted = g_string_new(NULL);
  const GEnumClass *choices =
      G_VALUE_HOLDS_ENUM(value) ? g_type_class_peek(G_VALUE_TYPE(value)) : NULL;
  for (guint i = 0; choices && i < choices->n_values; i++)
    g_string_append_printf(wanted, "%s%s", i ? ", " : "one of ", choices->values[i].value_nick);
  PyErr_Format(PyExc_ValueError, "%s cannot be %s: it is %s%s", name, text, choices ? "" : "a ",
               choices ? wanted->str : G_VALUE_TYPE_NAME(value));
  return FALSE;
}

/* By way of text, which takes NumPy's scalars, fractions and paths alike. */
gboolean to_value(PyObject *object, GValue *value, const char *name) {
  if (object == Py_None && (G_VALUE_HOLDS_STRING(value) || GST_VALUE_HOLDS_BUFFER(value)))
    return TRUE;
  if (GST_VALUE_HOLDS_BUFFER(value))
    return to_buffer(object, value);
  g_autoptr(PyObject) string = PyObject_Str(object);
  g_autoptr(PyObject) bytes = string ? PyUnicode_EncodeFSDefault(string) : NULL;
  char *text = NULL;
  if (!bytes || PyBytes_AsStringAndSize(bytes, &text, NULL) < 0)
    return FALSE;
  if (!G_VALUE_HOLDS_STRING(value))
    return gst_value_deserialize(value, text) || refuse(value, name, text);
  g_value_set_string(value, text);
  return TRUE;
}
