#include "bench/timer/memory-use.h"

#include <gmodule.h>
#include <unistd.h>

gint64 host_bytes_in_use(void) {
  g_autofree char *text = NULL;
  if (!g_file_get_contents("/proc/self/statm", &text, NULL, NULL))
    return -1;
  const char *resident = strchr(text, ' ');
  return resident ? g_ascii_strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE) : -1;
}

/* Loaded at run time, so that the timer builds and runs without CUDA. Each call returns 0 if it
 * succeeds. */
typedef struct {
  int (*init)(unsigned flags);
  int (*retain_context)(void **context, int device);
  int (*push_context)(void *context);
  int (*pop_context)(void **context);
  int (*memory_info)(size_t *available, size_t *total);
  void *context;
} Driver;

static gpointer load_driver(gpointer unused) {
  static Driver driver;
  GModule *module = g_module_open("libcuda.so.1", G_MODULE_BIND_LOCAL);
  gboolean usable =
      module && g_module_symbol(module, "cuInit", (gpointer *)&driver.init) &&
      g_module_symbol(module, "cuDevicePrimaryCtxRetain", (gpointer *)&driver.retain_context) &&
      g_module_symbol(module, "cuCtxPushCurrent_v2", (gpointer *)&driver.push_context) &&
      g_module_symbol(module, "cuCtxPopCurrent_v2", (gpointer *)&driver.pop_context) &&
      g_module_symbol(module, "cuMemGetInfo_v2", (gpointer *)&driver.memory_info) &&
      driver.init(0) == 0 && driver.retain_context(&driver.context, 0) == 0;
  return usable ? &driver : NULL;
}

gint64 device_bytes_in_use(void) {
  static GOnce once = G_ONCE_INIT;
  const Driver *driver = g_once(&once, load_driver, NULL);
  if (!driver || driver->push_context(driver->context) != 0)
    return -1;
  size_t available = 0;
  size_t total = 0;
  int failed = driver->memory_info(&available, &total);
  void *popped = NULL;
  driver->pop_context(&popped);
  return failed ? -1 : (gint64)(total - available);
}
