/* gpufresnel method=paganin, and energy. */
#include "tests/support/support.h"

#define PAGANIN "gpufresnel method=paganin energy=20e3 "
#define WAVELENGTH (1.2398419843320026e-6 / 20e3)

/* Odd and even widths, since half of the spectrum is mirrored. */
static const struct {
  const char *format, *output, *padding;
  int height, width;
} setups[] = {{"float32", "field", "auto", 7, 10},    {"float64", "phase", "none", 8, 9},
              {"uint16", "amplitude", "mean", 5, 1},  {"float64", "intensity", "none", 1, 2},
              {"float32", "phase", "auto", 20, 33},   {"uint16", "intensity", "none", 32, 45},
              {"uint8", "amplitude", "none", 35, 64}, {"float32", "field", "mean", 16, 17}};

static void follows_the_formula(int row) {
  Optics optics = usual_optics("paganin");
  optics.wavelength = WAVELENGTH;
  optics.output = setups[row].output;
  optics.padding = g_str_equal(setups[row].padding, "auto") ? "edge" : setups[row].padding;
  const Array *frames =
      array_uniform(setups[row].format, 3, setups[row].height, setups[row].width, 2, 200);
  const char *line = text(PAGANIN "pixel-size=2e-6 pixel-size-y=3e-6 delta-beta=300 distance=0.01 "
                                  "input=intensity output=%s padding=%s",
                          optics.output, setups[row].padding);
  const Array *got = process(array_with(frames, "frames-per-buffer=2"), "%s", line);
  optics.distance = 0.01;
  fail_if(format_is_complex(got->format));
  assert_close(got, expected_paganin(frames, &optics, 300), tolerance_of(got));

  got = process(array_frames(frames, 0, 1), "%s planes=3 step=-0.005", line);
  for (int plane = 0; plane < 3; plane++) {
    optics.distance = 0.01 - 0.005 * plane;
    assert_close(array_frames(got, plane, 1),
                 expected_paganin(array_frames(frames, 0, 1), &optics, 300), tolerance_of(got));
  }
}

static void zeros_and_negative_samples_stay_finite(int row) {
  for (int value = 0; value >= -1; value--)
    assert_close(process(array_filled("float32", 1, 6, 8, value),
                         PAGANIN "pixel-size=1e-6 delta-beta=100 distance=0.1 output=phase"),
                 array_filled("float64", 1, 6, 8, 50 * log(1e-6)), SINGLE_TOLERANCE);
}

/* The picture is made by Fresnel diffraction, of which Paganin's filter is only an approximation.
 */
static void recovers_the_thickness_of_a_sphere(int row) {
  const int side = 128;
  const double pixel = 1e-6, radius = 30e-6, delta = 5e-7, beta = 1e-9, k = 2 * G_PI / WAVELENGTH;
  Array *wave = array_zeros("complex128", 1, side, side);
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++) {
      double r = hypot(x - 64, y - 64) * pixel;
      AT(wave, 0, y, x) =
          cexp(-k * (beta + I * delta) * 2 * sqrt(fmax(radius * radius - r * r, 0)));
    }
  Optics optics = {"fresnel", "field", "intensity", "none", -1, WAVELENGTH, 1, pixel, pixel, 0.01};
  const Array *picture =
      array_as(array_part(expected_field(wave, &optics), "intensity"), "float32");
  const Array *phase =
      process(picture, PAGANIN "pixel-size=1e-6 distance=0.01 delta-beta=500 output=phase");
  double thickness = -creal(AT(phase, 0, 64, 64)) / (k * delta);
  fail_unless(fabs(thickness / (2 * radius) - 1) < 0.02, "the thickness is %g", thickness);
}

static void energy_stands_for_the_wavelength(int row) {
  Optics optics = {"fresnel", "field", "field", "none", -1, WAVELENGTH, 1.25, 1e-6, 1e-6, 0.1};
  const Array *frame = array_random("complex128", 1, 7, 10);
  assert_propagated(
      process(frame, "gpufresnel energy=20e3 refractive-index=1.25 pixel-size=1e-6 distance=0.1"),
      frame, &optics);
}

static void warns_of_an_energy_in_kev(int row) {
  Rig *rig = rig_new("gpufresnel method=paganin energy=20 pixel-size=1e-6 delta-beta=9 distance=1");
  rig_push(rig, array_zeros("float32", 2, 4, 4));
  rig_finish(rig);
  assert_one_message(rig, GST_MESSAGE_WARNING, "energy=20 ");
}

TEST_MAIN(SLOW_CASES(follows_the_formula, setups), CASE(zeros_and_negative_samples_stay_finite),
          SLOW_CASE(recovers_the_thickness_of_a_sphere), CASE(energy_stands_for_the_wavelength),
          CASE(warns_of_an_energy_in_kev))
