/* An slsDetector master file, then the first data file of each port, then the second. */
#include "tests/fuzz/fuzz.h"

#include "core/frame.h"

#define PORTS 4
#define FILES 2

/* An empty data file counts as absent. */
static char *write_piece(const char *name, const GPtrArray *pieces, guint index) {
  gsize size = 0;
  const void *data = index < pieces->len ? g_bytes_get_data(pieces->pdata[index], &size) : NULL;
  return write_file(name, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) pieces = split_input(data, size);
  g_autofree char *master = write_piece("run_master_0.json", pieces, 0);
  for (guint i = 0; i < PORTS * FILES; i++) {
    g_autofree char *name = g_strdup_printf("run_d%u_f%u_0.raw", i % PORTS, i / PORTS);
    g_free(write_piece(name, pieces, 1 + i));
  }
  read_stack(master, NULL, FALSE);
  read_stack(master, NULL, TRUE);
  return 0;
}
