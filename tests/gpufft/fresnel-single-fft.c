/* gpufresnel method=single-fft. */
#include "tests/support/support.h"

static double caps_number(const Array *array, const char *field) {
  double value = 0;
  fail_unless(gst_structure_get_double(gst_caps_get_structure(array->caps, 0), field, &value));
  return value;
}

static double from_origin(int index, int side, double pixel_size) {
  int origin = side / 2;
  return (index - origin) * pixel_size;
}

/* The Fresnel integral as a plain sum, at the points that the output's caps describe. */
static Array *integrate(const Array *field, const Optics *optics, const Array *got) {
  double lz = optics->wavelength / optics->index * optics->distance;
  double far_x = caps_number(got, "pixel-size-x"), far_y = caps_number(got, "pixel-size-y");
  int width = field->width, height = field->height;
  Array *result = array_zeros("complex128", field->frames, height, width);
  for (int to = 0; to < width * height; to++)
    for (int from = 0; from < width * height; from++) {
      double r = hypot(from_origin(to % width, width, far_x) -
                           from_origin(from % width, width, optics->pixel_x),
                       from_origin(to / width, height, far_y) -
                           from_origin(from / width, height, optics->pixel_y));
      double complex weight =
          cexp(I * G_PI * r * r / lz) * optics->pixel_x * optics->pixel_y / (I * lz);
      for (int frame = 0; frame < field->frames; frame++)
        AT(result, frame, 0, to) += weight * AT(field, frame, 0, from);
    }
  return result;
}

static const struct {
  const char *format, *input, *output;
  int height, width;
  double distance;
} setups[] = {{"complex128", "field", "field", 7, 10, 4e-4},
              {"complex128", "field", "field", 8, 9, -4e-4},
              {"uint16", "intensity", "amplitude", 32, 36, 2e-3},
              {"float32", "field", "phase", 1, 11, -3e-4},
              {"complex64", "field", "intensity", 6, 1, 3e-4},
              {"complex64", "field", "field", 1, 1, 3e-4}};

static void is_the_fresnel_integral(int row) {
  Optics optics = usual_optics("single-fft");
  optics.input = setups[row].input;
  optics.output = setups[row].output;
  optics.index = 1.33;
  const Array *frames = array_random(setups[row].format, 3, setups[row].height, setups[row].width);
  optics.distance = 0;
  const Array *field = expected_field(frames, &optics);
  optics.distance = setups[row].distance;
  const Array *got =
      process(array_with(frames, "frames-per-buffer=2"), "%s", fresnel_line(&optics));
  double lz = 500e-9 / 1.33 * fabs(optics.distance);
  fail_unless(fabs(caps_number(got, "pixel-size-x") * frames->width * 2e-6 / lz - 1) < 1e-15);
  fail_unless(fabs(caps_number(got, "pixel-size-y") * frames->height * 3e-6 / lz - 1) < 1e-15);
  assert_output_of(got, integrate(field, &optics, got), &optics);
}

/* Of a waist of 40 µm at 500 nm. Its amplitude, width, curvature and Gouy phase all lie in q. */
static Array *gaussian_beam(int height, int width, double pixel_x, double pixel_y, double z) {
  const double waist = 40e-6;
  double complex q = 1 + I * z * 500e-9 / (G_PI * waist * waist);
  Array *beam = array_zeros("complex128", 1, height, width);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      double r = hypot(from_origin(x, width, pixel_x), from_origin(y, height, pixel_y));
      AT(beam, 0, y, x) = cexp(-r * r / (waist * waist * q)) / q;
    }
  return beam;
}

static const struct {
  const char *format;
  double distance;
} beams[] = {{"complex64", 0.5}, {"complex128", 0.5}, {"complex64", -0.08}, {"complex128", -0.08}};

static void spreads_a_gaussian_beam_as_theory_says(int row) {
  Optics optics = usual_optics("single-fft");
  optics.pixel_x = 5e-6;
  optics.pixel_y = 6e-6;
  optics.distance = beams[row].distance;
  const Array *got = process(array_as(gaussian_beam(101, 128, 5e-6, 6e-6, 0), beams[row].format),
                             "%s", fresnel_line(&optics));
  assert_close(got,
               gaussian_beam(101, 128, caps_number(got, "pixel-size-x"),
                             caps_number(got, "pixel-size-y"), optics.distance),
               tolerance_of(got));
}

static void refuses_a_new_distance_while_playing(int row) {
  Optics optics = usual_optics("single-fft");
  const Array *frame = array_random("float32", 1, 6, 8);
  Rig *rig = rig_new("%s", fresnel_line(&optics));
  rig_push(rig, frame);
  rig_set(rig, "distance", "0.25");
  fail_if(rig_try_push(rig, frame) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "0.25");
  fail_unless_equals_int(rig_waiting(rig), 1);
}

TEST_MAIN(CASES(is_the_fresnel_integral, setups),
          CASES(spreads_a_gaussian_beam_as_theory_says, beams),
          CASE(refuses_a_new_distance_while_playing))
