#include "tests/contract/steps.h"

/* Of the samples that are not NaN. */
double root_mean_square(const Array *array) {
  double squares = 0;
  for (gsize i = 0; i < array_count(array); i++)
    squares += isnan(creal(array->values[i])) ? 0 : pow(cabs(array->values[i]), 2);
  return sqrt(squares / (double)array_count(array));
}

const Array *append_frames(const Array *all, const Array *more) {
  return all ? array_join(all, more) : more;
}

const char *roll_precision(const Stream *in, Step *step, gboolean is_complex) {
  const char *precision = pick("auto auto single double");
  step->is_single = g_str_equal(precision, "auto") ? !format_is_double(in->frames->format)
                                                   : g_str_equal(precision, "single");
  static const char *const formats[2][2] = {{"float64", "float32"}, {"complex128", "complex64"}};
  step->format = formats[is_complex][step->is_single];
  return text("precision=%s", precision);
}

const char *file_of(const Array *frames) {
  static int files;
  const char *path = temp_path(text("%d.npy", files++));
  npy_write(path, frames);
  return path;
}

gboolean all_buffers_are_full(const Stream *in) {
  return in->frames->frames == (int)in->arrays->len * in->batch;
}
