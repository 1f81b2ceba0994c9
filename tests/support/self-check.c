/* The other programs' expected values are only as good as these helpers. */
#include "tests/support/support.h"

static void dft_of_a_known_row(int row) {
  Array *expected = array_row("complex128", 4, (double[]){10, -2, -2, -2});
  expected->values[1] += 2 * I;
  expected->values[3] -= 2 * I;
  assert_close(dft(array_row("float64", 4, (double[]){1, 2, 3, 4}), "x"), expected, 1e-15);
}

static void dft_finds_a_plane_wave(int row) {
  Array *wave = array_zeros("complex128", 1, 5, 7), *peak = array_zeros("complex128", 1, 5, 7);
  for (int y = 0; y < 5; y++)
    for (int x = 0; x < 7; x++)
      AT(wave, 0, y, x) = cexp(2 * G_PI * I * (2.0 * x / 7 - 1.0 * y / 5));
  AT(peak, 0, 4, 2) = 35;
  assert_close(dft(wave, "xy"), peak, 1e-14);
  assert_close(inverse_dft(peak, "xy"), wave, 1e-14);
  fail_unless(AT(fft_shift(peak, "xy"), 0, 1, 5) == 35);
}

static void error_is_relative_and_sees_nan(int row) {
  const Array *expected = array_row("float64", 2, (double[]){3, 4});
  fail_unless(relative_l2_error(array_row("float64", 2, (double[]){3, 6.5}), expected) == 0.5);
  fail_unless(isnan(relative_l2_error(array_row("float64", 2, (double[]){3, NAN}), expected)));
}

static void arrays_survive_a_pipeline_and_a_file(int row) {
  const Array *input = array_with(array_random(all_formats[row], 5, 3, 4), "frames-per-buffer=2");
  assert_same(process(input, "queue"), input);
  npy_write(temp_path("array.npy"), input);
  assert_same(npy_read(temp_path("array.npy")), input);
}

static void reads_a_file_from_numpy(int row) {
  const Array *ramp = npy_read(data_path("nrefocus/ramp.npy"));
  fail_unless(AT(ramp, 0, 2, 3) == 35 && array_sum(ramp) == 32640);
}

TEST_MAIN(CASE(dft_of_a_known_row), CASE(dft_finds_a_plane_wave),
          CASE(error_is_relative_and_sees_nan),
          CASES(arrays_survive_a_pipeline_and_a_file, all_formats), CASE(reads_a_file_from_numpy))
