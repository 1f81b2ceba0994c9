#include "python/native/native.h"

static PyObject *start_gstreamer(PyObject *module, PyObject *unused) {
  g_autoptr(GError) error = NULL;
  return gst_init_check(NULL, NULL, &error) ? Py_NewRef(Py_None)
                                            : raise_error(PyExc_ImportError, error);
}

static PyObject *load_plugin(PyObject *module, PyObject *arguments) {
  g_autoptr(PyObject) path = NULL;
  if (!PyArg_ParseTuple(arguments, "O&", PyUnicode_FSConverter, &path))
    return NULL;
  g_autoptr(GError) error = NULL;
  g_autoptr(GstPlugin) plugin = gst_plugin_load_file(PyBytes_AsString(path), &error);
  return plugin ? Py_NewRef(Py_None) : raise_error(PyExc_ImportError, error);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
  static PyMethodDef methods[] = {{"start_gstreamer", start_gstreamer, METH_NOARGS, NULL},
                                  {"load_plugin", load_plugin, METH_VARARGS, NULL},
                                  {0}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gstgpufft._native",
                                   .m_size = -1, .m_methods = methods};
  g_autoptr(PyObject) module = prepare_objects() ? PyModule_Create(&definition) : NULL;
  PyMethodDef *tables[] = {device_methods, element_methods, opencl_methods, pipeline_methods,
                           sample_methods};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    if (!module || PyModule_AddFunctions(module, tables[i]) < 0)
      return NULL;
  return PyModule_AddStringConstant(module, "version", VERSION) < 0 ? NULL
                                                                    : g_steal_pointer(&module);
}
