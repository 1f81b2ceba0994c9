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

/* NVML, which knows each process's share. Its calls too return 0 if they succeed. */
typedef struct {
  unsigned id;
  guint64 bytes;
  unsigned instances[2];
} Process;

typedef struct {
  int (*init)(void);
  int (*device)(unsigned index, void **device);
  int (*processes)(void *device, unsigned *count, Process *processes);
} Monitor;

static gpointer load_monitor(gpointer unused) {
  static Monitor monitor;
  GModule *module = g_module_open("libnvidia-ml.so.1", G_MODULE_BIND_LOCAL);
  gboolean usable =
      module && g_module_symbol(module, "nvmlInit_v2", (gpointer *)&monitor.init) &&
      g_module_symbol(module, "nvmlDeviceGetHandleByIndex_v2", (gpointer *)&monitor.device) &&
      g_module_symbol(module, "nvmlDeviceGetComputeRunningProcesses_v3",
                      (gpointer *)&monitor.processes) &&
      monitor.init() == 0;
  return usable ? &monitor : NULL;
}

/* 0 where NVML does not list this process, as in most containers. */
static gint64 own_device_bytes(void) {
  static GOnce once = G_ONCE_INIT;
  const Monitor *monitor = g_once(&once, load_monitor, NULL);
  gint64 bytes = 0;
  void *device = NULL;
  for (unsigned index = 0; monitor && monitor->device(index, &device) == 0; index++) {
    Process processes[256];
    unsigned count = G_N_ELEMENTS(processes);
    if (monitor->processes(device, &count, processes) != 0)
      continue;
    for (unsigned i = 0; i < count; i++)
      if (processes[i].id == (unsigned)getpid() && processes[i].bytes != G_MAXUINT64)
        bytes += (gint64)processes[i].bytes;
  }
  return bytes;
}

gint64 device_bytes_in_use(void) {
  static GOnce once = G_ONCE_INIT;
  const Driver *driver = g_once(&once, load_driver, NULL);
  gint64 own = driver ? own_device_bytes() : 0;
  if (own > 0)
    return own;
  if (!driver || driver->push_context(driver->context) != 0)
    return -1;
  size_t available = 0;
  size_t total = 0;
  int failed = driver->memory_info(&available, &total);
  void *popped = NULL;
  driver->pop_context(&popped);
  return failed ? -1 : (gint64)(total - available);
}
