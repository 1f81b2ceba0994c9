#include "tests/support/dft.h"

#include "tests/support/cases.h"

static void transform_line(double complex *line, gsize stride, int length,
                           const double complex *roots) {
  g_autofree double complex *sums = g_new0(double complex, length);
  for (int k = 0; k < length; k++)
    for (int n = 0, root = 0; n < length; n++, root += root + k < length ? k : k - length)
      sums[k] += line[n * stride] * roots[root];
  for (int k = 0; k < length; k++)
    line[k * stride] = sums[k];
}

static void transform_axis(Array *array, int length, gsize stride, gboolean inverse) {
  g_autofree double complex *roots = g_new(double complex, length);
  for (int k = 0; k < length; k++)
    roots[k] = cexp((inverse ? 2 : -2) * G_PI * I * k / length) / (inverse ? length : 1);
  for (gsize start = 0; start < array_count(array); start++)
    if (start / stride % length == 0)
      transform_line(array->values + start, stride, length, roots);
}

static Array *transform(const Array *array, const char *axes, gboolean inverse) {
  Array *result = array_as(array, "complex128");
  if (strchr(axes, 'x'))
    transform_axis(result, array->width, 1, inverse);
  if (strchr(axes, 'y'))
    transform_axis(result, array->height, array->width, inverse);
  return result;
}

Array *dft(const Array *array, const char *axes) {
  return transform(array, axes, FALSE);
}

Array *inverse_dft(const Array *array, const char *axes) {
  return transform(array, axes, TRUE);
}

Array *fft_shift(const Array *array, const char *axes) {
  Array *result = array_as(array, array->format);
  int width = array->width, height = array->height;
  int right = strchr(axes, 'x') ? width / 2 : 0, down = strchr(axes, 'y') ? height / 2 : 0;
  for (int frame = 0; frame < array->frames; frame++)
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++)
        AT(result, frame, (y + down) % height, (x + right) % width) = AT(array, frame, y, x);
  return result;
}

double fft_frequency(int index, int length) {
  return (double)(2 * index < length ? index : index - length) / length;
}
