/* gpuconvert part=unwrapped-phase. */
#include "tests/support/support.h"

#define UNWRAP "gpuconvert part=unwrapped-phase"

/* A hill of 30 radians on a slope, less its mean. */
static Array *tilted_hill(int height, int width) {
  Array *phase = array_zeros("float64", 1, height, width);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      double u = (double)x / width, v = (double)y / height;
      AT(phase, 0, y, x) =
          30 * exp(-20 * ((u - 0.45) * (u - 0.45) + (v - 0.6) * (v - 0.6))) + 25 * u - 14 * v;
    }
  return array_scaled(phase, 1, -creal(array_sum(phase)) / (double)array_count(phase));
}

static Array *field_of(const Array *phase) {
  Array *field = array_as(phase, "complex64");
  for (gsize i = 0; i < array_count(field); i++)
    field->values[i] = 3 * cexp(I * (phase->values[i] + 1));
  return field;
}

static void assert_within(const Array *got, const Array *expected, double most) {
  fail_unless(got->width == expected->width && array_count(got) == array_count(expected));
  for (gsize i = 0; i < array_count(got); i++)
    if (!(cabs(got->values[i] - expected->values[i]) <= most))
      fail("sample %zu is %g, not %g", i, creal(got->values[i]), creal(expected->values[i]));
}

static const int hill_sizes[][2] = {{64, 80}, {101, 75}, {1, 200}, {131, 1}, {2048, 2448}};

static void unwraps_a_tilted_hill(int row) {
  const Array *hill = tilted_hill(hill_sizes[row][0], hill_sizes[row][1]);
  const Array *got = process(field_of(hill), UNWRAP);
  fail_unless_equals_string(got->format, "float32");
  assert_within(got, hill, 1e-3);
}

static void takes_real_samples_as_phases(int row) {
  const Array *hill = tilted_hill(64, 80);
  assert_within(process(field_of(hill), "gpuconvert part=phase ! " UNWRAP), hill, 1e-3);
}

/* The gradient of the squared misfit between the differences of `fit` and those of `field`. */
static double misfit_gradient(const Array *fit, const Array *field, int frame, int y, int x) {
  static const int steps[][2] = {{0, 1}, {0, -1}, {1, 0}, {-1, 0}};
  double sum = 0;
  for (int i = 0; i < 4; i++) {
    int row = y + steps[i][0], column = x + steps[i][1];
    if (row >= 0 && row < fit->height && column >= 0 && column < fit->width)
      sum += creal(AT(fit, frame, row, column) - AT(fit, frame, y, x)) -
             carg(AT(field, frame, row, column) / AT(field, frame, y, x));
  }
  return sum;
}

static const int noise_sizes[][2] = {{1, 1},  {1, 2},   {2, 2},   {3, 1},  {7, 12},
                                     {12, 7}, {13, 13}, {48, 64}, {5, 202}};

/* No phase has the differences of noise, so only the least-squares fit passes. */
static void is_the_least_squares_fit_with_mean_zero(int row) {
  const Array *field =
      array_with(array_random("complex64", 3, noise_sizes[row][0], noise_sizes[row][1]),
                 "frames-per-buffer=2");
  const Array *fit = process(field, UNWRAP " precision=double");
  for (int frame = 0; frame < 3; frame++) {
    fail_unless(cabs(array_sum(array_frames(fit, frame, 1))) < 1e-10);
    for (int y = 0; y < fit->height; y++)
      for (int x = 0; x < fit->width; x++)
        fail_unless(fabs(misfit_gradient(fit, field, frame, y, x)) < 1e-11);
  }
  assert_within(process(field, UNWRAP), fit, 1e-3);
}

static void keeps_its_place_among_the_other_steps(int row) {
  const Array *field = field_of(tilted_hill(160, 200));
  const Array *got =
      process(field, UNWRAP " roi=10,20,150,131 binning=2 scale=100 offset=7 format=int16");
  const Array *phase = process(field, "gpuconvert roi=10,20,150,131 binning=2 ! " UNWRAP);
  fail_unless_equals_string(got->format, "int16");
  assert_within(got, array_scaled(phase, 100, 7), 0.51);
}

static void a_nan_frame_harms_no_other(int row) {
  const Array *hill = tilted_hill(64, 80);
  Array *fields = array_with(array_join(field_of(hill), field_of(hill)), "frames-per-buffer=2");
  AT(fields, 0, 3, 4) = NAN;
  const Array *got = process(fields, UNWRAP);
  fail_unless(isnan(creal(AT(got, 0, 3, 4))));
  assert_within(array_frames(got, 1, 1), hill, 1e-3);
}

static void refuses_to_bin_wrapped_phases(int row) {
  Rig *rig = rig_new(UNWRAP " binning=2");
  rig_try_push(rig, array_random("float32", 1, 8, 8));
  assert_one_message(rig, GST_MESSAGE_ERROR, "binning=2 would average");
}

TEST_MAIN(SLOW_CASES(unwraps_a_tilted_hill, hill_sizes), CASE(takes_real_samples_as_phases),
          CASES(is_the_least_squares_fit_with_mean_zero, noise_sizes),
          CASE(keeps_its_place_among_the_other_steps), CASE(a_nan_frame_harms_no_other),
          CASE(refuses_to_bin_wrapped_phases))
