/* Every format, input, output and padding of gpufresnel, against the direct transform. */
#include "tests/support/support.h"

static const char *const inputs[] = {"field", "intensity"};
static const char *const outputs[] = {"field", "amplitude", "intensity", "phase"};
static const char *const paddings[] = {"none", "edge", "reflect", "mean", "zero"};

/* A full buffer and a short one. */
static void check(const char *format, int height, int width, const Optics *optics) {
  const Array *input = array_with(array_random(format, 3, height, width), "frames-per-buffer=2");
  const Array *got = process(input, "%s", fresnel_line(optics));
  fail_unless_equals_int(format_is_double(got->format), format_is_double(format));
  assert_propagated(got, input, optics);
}

static void takes_every_format(int row) {
  for (int method = 0; method < 2; method++) {
    Optics optics = usual_optics(methods[method]);
    optics.index = 1.33;
    check(all_formats[row], 9, 14, &optics);
    const Array *input = array_random(all_formats[row], 1, 9, 14);
    const Array *got = process(input, "%s precision=double", fresnel_line(&optics));
    fail_unless_equals_string(got->format, "complex128");
    assert_propagated(got, input, &optics);
  }
}

static void crosses_options_on_small_frames(int row) {
  for (int i = 0; i < 32; i++) {
    Optics optics = usual_optics(methods[i % 2]);
    optics.input = inputs[i / 2 % 2];
    optics.output = outputs[i / 4 % 4];
    optics.padding = paddings[row];
    check(i < 16 ? "float32" : "float64", 7, 10, &optics);
  }
}

/* With them: several reflections, one sample to reflect, and 112 passed over for its factor 7. */
static const struct {
  int height, width, margin;
} margins[] = {{5, 16, 0}, {3, 50, 27}, {1, 9, -1}, {9, 1, 3}, {7, 17, -1}, {2, 13, 2}};

static void pads_to_the_documented_size(int row) {
  for (gsize padding = 1; padding < G_N_ELEMENTS(paddings); padding++) {
    Optics optics = usual_optics(methods[padding % 2]);
    optics.padding = paddings[padding];
    optics.margin = margins[row].margin;
    check("complex128", margins[row].height, margins[row].width, &optics);
  }
}

static void distance_zero_still_applies_input_and_output(int row) {
  Optics optics = usual_optics("fresnel");
  optics.input = "intensity";
  optics.output = outputs[row];
  optics.padding = "edge";
  optics.distance = 0;
  check("int16", 7, 10, &optics);
}

/* On CUDA each of these compiles kernels, so they meet every option once rather than cross them. */
static const struct {
  const char *format, *input, *output, *padding;
  int height, width, margin;
} large[] = {
    {"uint16", "field", "intensity", "none", 64, 128, -1},
    {"uint8", "intensity", "amplitude", "edge", 32, 64, -1},
    {"int16", "intensity", "field", "mean", 33, 47, 7},
    {"uint32", "field", "phase", "reflect", 40, 35, 41},
    {"int32", "field", "amplitude", "zero", 48, 32, 8},
    {"float32", "intensity", "phase", "none", 45, 64, -1},
    {"complex64", "field", "field", "mean", 32, 32, -1},
    {"float64", "field", "field", "edge", 37, 50, 3},
    {"complex128", "field", "intensity", "none", 64, 32, -1},
};

static void check_large(int row, const char *method) {
  Optics optics = usual_optics(method);
  optics.input = large[row].input;
  optics.output = large[row].output;
  optics.padding = large[row].padding;
  optics.margin = large[row].margin;
  const Array *input = array_random(large[row].format, 3, large[row].height, large[row].width);
  const Array *got = process(array_with(input, "frames-per-buffer=2"), "%s precision=single",
                             fresnel_line(&optics));
  fail_if(format_is_double(got->format));
  assert_propagated(got, input, &optics);
}

static void fresnel_options_on_larger_frames(int row) {
  check_large(row, "fresnel");
}

static void angular_spectrum_options_on_larger_frames(int row) {
  check_large(row, "angular-spectrum");
}

TEST_MAIN(CASES(takes_every_format, all_formats), CASES(crosses_options_on_small_frames, paddings),
          CASES(pads_to_the_documented_size, margins),
          CASES(distance_zero_still_applies_input_and_output, outputs),
          SLOW_CASES(fresnel_options_on_larger_frames, large),
          SLOW_CASES(angular_spectrum_options_on_larger_frames, large))
