/* gpuifft, from spectra that the direct transform made and from those of gpufft. */
#include "tests/support/support.h"

static const struct {
  const char *layout, *axes;
} kinds[] = {{"full", "xy"},    {"full", "x"},     {"full", "y"},  {"centered", "xy"},
             {"centered", "x"}, {"centered", "y"}, {"half", "xy"}, {"half", "x"}};

static gboolean is_half(int row) {
  return g_str_equal(kinds[row].layout, "half");
}

static void undoes_what_the_caps_describe(int row) {
  static const char *const norms[] = {"backward", "ortho", "forward"};
  static const char *const formats[2][2] = {{"complex64", "complex128"}, {"float32", "float64"}};
  for (int i = 0; i < 6; i++) {
    const char *norm = norms[i % 3], *format = formats[is_half(row)][i % 2];
    const Array *frames = array_random(format, 5, i < 3 ? 7 : 6, i < 3 ? 13 : 12);
    const Array *spectrum = expected_spectrum(frames, kinds[row].axes, kinds[row].layout, norm);
    const char *fields =
        text("frames-per-buffer=3, domain=frequency, layout=%s, axes=(string)%s, norm=%s%s",
             kinds[row].layout, kinds[row].axes, norm,
             is_half(row) ? text(", full-width=%d", frames->width) : "");
    const Array *got =
        process(array_with(array_as(spectrum, formats[0][i % 2]), fields), "gpuifft");
    fail_unless_equals_string(got->format, format);
    assert_close_at(got, frames, tolerance_of(got), fields);
  }
}

static void properties_describe_a_bare_spectrum(int row) {
  const Array *frames = array_random("float64", 1, 7, 13);
  const Array *spectrum = expected_spectrum(frames, kinds[row].axes, kinds[row].layout, "ortho");
  assert_close(process(spectrum, "gpuifft layout=%s axes=%s norm=ortho full-width=%d",
                       kinds[row].layout, kinds[row].axes, is_half(row) ? 13 : 0),
               frames, DOUBLE_TOLERANCE);
}

static void takes_every_format_as_a_full_spectrum(int row) {
  const Array *spectrum = array_random(all_formats[row], 1, 5, 6);
  const Array *got = process(spectrum, "gpuifft");
  fail_unless_equals_int(format_is_double(got->format), format_is_double(spectrum->format));
  assert_close(got, inverse_dft(spectrum, "xy"), tolerance_of(got));
  assert_close(process(spectrum, "gpuifft precision=double"), inverse_dft(spectrum, "xy"),
               DOUBLE_TOLERANCE);
}

static void its_norm_overrides_the_caps(int row) {
  const Array *frames = array_random("float32", 1, 5, 6);
  assert_close(process(frames, "gpufft norm=backward ! gpuifft norm=forward"),
               array_scaled(frames, 30, 0), SINGLE_TOLERANCE);
}

static const int sizes[][2] = {{1, 1},   {1, 2},   {1, 13},    {13, 1},   {6, 13},
                               {11, 11}, {51, 51}, {256, 512}, {6, 2524}, {2162, 5}};

static void goes_there_and_back(int row) {
  static const char *const layouts[] = {"full", "centered", "half"};
  const char *pixels = "pixel-size-x=2e-6, pixel-size-y=3e-6";
  const Array *frames = array_with(array_random("int16", 2, sizes[row][0], sizes[row][1]), pixels);
  for (int i = 0; i < 3; i++) {
    const Array *got = process(frames, "gpufft layout=%s ! gpuifft", layouts[i]);
    assert_close(got, frames, SINGLE_TOLERANCE);
    assert_caps(got->caps, text("domain=space, %s", pixels));
    fail_if(caps_have(got->caps, "layout") || caps_have(got->caps, "full-width"));
  }
}

/* As irfft2: columns are transformed as they are, and then each row's symmetry is imposed. */
static Array *inverse_of_half(const Array *half, int width, const char *axes) {
  const Array *rows = strchr(axes, 'y') ? inverse_dft(half, "y") : half;
  Array *full = array_zeros("complex128", 1, half->height, width);
  for (int y = 0; y < half->height; y++)
    for (int x = 0; x < width; x++)
      AT(full, 0, y, x) = x < half->width ? AT(rows, 0, y, x) : conj(AT(rows, 0, y, width - x));
  return array_part(inverse_dft(full, "x"), "real");
}

static const int half_sizes[][2] = {{6, 8},   {5, 13},   {1, 16}, {4, 2},
                                    {64, 64}, {3, 1024}, {4, 202}};

static void ignores_imaginary_parts_at_zero_and_nyquist(int row) {
  int width = half_sizes[row][1];
  for (int i = 0; i < 4; i++) {
    const char *axes = i < 2 ? "xy" : "x";
    const Array *half =
        array_random(i % 2 ? "complex128" : "complex64", 1, half_sizes[row][0], width / 2 + 1);
    const Array *got = process(half, "gpuifft layout=half axes=%s full-width=%d", axes, width);
    assert_close(got, inverse_of_half(half, width, axes), tolerance_of(got));
  }
}

static void leaves_a_half_spectrum_for_other_consumers(int row) {
  const Array *frames = array_random("float32", 3, 24, 32);
  Rig *rig = rig_new("gpufft layout=half ! tee name=t ! gpuifft ! " SINK("out2") " t. ! gpuifft");
  rig_push(rig, frames);
  assert_close(rig_pull_all(rig, "out"), frames, SINGLE_TOLERANCE);
  assert_close(rig_pull_all(rig, "out2"), frames, SINGLE_TOLERANCE);
}

TEST_MAIN(CASES(undoes_what_the_caps_describe, kinds),
          CASES(properties_describe_a_bare_spectrum, kinds),
          CASES(takes_every_format_as_a_full_spectrum, all_formats),
          CASE(its_norm_overrides_the_caps), SLOW_CASES(goes_there_and_back, sizes),
          CASES(ignores_imaginary_parts_at_zero_and_nyquist, half_sizes),
          CASE(leaves_a_half_spectrum_for_other_consumers))
