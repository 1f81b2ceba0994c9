#include "core/host-memory.h"

#include "core/parallel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CACHE_LINE 64
#define HUGE_PAGE ((gsize)2 << 20)
#define UNCHECKED_BYTES ((gsize)64 << 20)

/* The number after `key` in a file of the kernel's, or G_MAXSIZE. */
static gsize read_figure(const char *path, const char *key, gsize unit) {
  g_autofree char *text = NULL;
  const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
  if (!found)
    return G_MAXSIZE;
  char *end = NULL;
  gsize figure = g_ascii_strtoull(found + strlen(key), &end, 10);
  return end == found + strlen(key) ? G_MAXSIZE : figure * unit;
}

gsize gf_host_free_bytes(void) {
  gsize machine = read_figure("/proc/meminfo", "MemAvailable:", 1024);
  gsize container = read_figure("/sys/fs/cgroup/memory.max", "", 1);
  gsize used = read_figure("/sys/fs/cgroup/memory.stat", "anon ", 1);
  return MIN(machine, used < container ? container - used : container);
}

gboolean gf_fail_memory(GError **error, const char *where, gsize needed, gsize available) {
  return gf_fail(error, GF_ERROR_MEMORY,
                 "Out of %s memory: %" G_GSIZE_FORMAT " bytes (%s GB) are needed and "
                 "%" G_GSIZE_FORMAT " (%s GB) are free",
                 where, needed, gf_rounded_number((double)needed / 1e9).text, available,
                 gf_rounded_number((double)available / 1e9).text);
}

gboolean gf_host_memory_check(gsize bytes, GError **error) {
  gsize available = bytes <= UNCHECKED_BYTES ? bytes : gf_host_free_bytes();
  return bytes <= available || gf_fail_memory(error, "host", bytes, available);
}

gpointer gf_host_memory_new(gsize bytes, GError **error) {
  if (!gf_host_memory_check(bytes, error))
    return NULL;
  gpointer memory = NULL;
  if (posix_memalign(&memory, bytes < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, MAX(bytes, 1)) != 0) {
    g_set_error(error, GF_ERROR, GF_ERROR_MEMORY,
                "Out of host memory: %" G_GSIZE_FORMAT " bytes are needed, and a limit on this "
                "process (see ulimit) refuses them though %" G_GSIZE_FORMAT " are free",
                bytes, gf_host_free_bytes());
    return NULL;
  }
  /* Walking down columns or across histograms touches a new small page at every step. */
  if (bytes >= HUGE_PAGE)
    madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void gf_host_memory_claim(gpointer memory, gsize bytes) {
  if (bytes > UNCHECKED_BYTES)
    gf_parallel_clear(memory, bytes);
}
