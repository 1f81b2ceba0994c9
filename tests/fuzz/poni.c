/* One of pyFAI's geometry files. */
#include "tests/fuzz/fuzz.h"

#include "core/frame.h"
#include "formats/poni/reader.h"

#include <math.h>

/* For a file that fits frames of any size. */
#define SOME_LENGTH 300

static void place_pixels(const GfDetectorAxis *axis) {
  g_assert(axis->length >= 0 && axis->length <= GF_MAX_SIDE && axis->pixel > 0);
  int length = axis->length > 0 ? axis->length : SOME_LENGTH;
  g_autofree double *centers = g_new(double, length);
  gf_detector_axis_centers(axis, length, centers);
  for (int i = 0; i < length; i++)
    g_assert(!isinf(centers[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = write_file("input.poni", data, size);
  g_autoptr(GError) error = NULL;
  GfDetectorGeometry geometry;
  gboolean is_read = gf_poni_read(path, &geometry, &error);
  g_assert(is_read == !error);
  if (!is_read) {
    g_assert(g_str_has_prefix(error->message, path));
    return 0;
  }
  g_assert(geometry.distance > 0 && isfinite(geometry.rot1) && isfinite(geometry.rot2));
  place_pixels(&geometry.x);
  place_pixels(&geometry.y);
  return 0;
}
