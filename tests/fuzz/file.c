/* One file. The seeds decide its format. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = write_file("input", data, size);
  read_stack(path, NULL, FALSE);
  read_stack(path, "1", FALSE);
  return 0;
}
