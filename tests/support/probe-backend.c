/* Fills the plugin registry, and tells run.py whether GST_GPUFFT_BACKEND can run here. */
#include "tests/support/cases.h"

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  const char *obstacle = backend_obstacle();
  if (obstacle)
    puts(obstacle);
  return obstacle ? EXIT_SKIPPED : 0;
}
