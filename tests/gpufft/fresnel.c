/* gpufresnel against closed forms, hard cases of the optics, and another program's results. */
#include "tests/support/support.h"

static void check(const Array *input, const Optics *optics) {
  assert_propagated(process(input, "%s", fresnel_line(optics)), input, optics);
}

static Array *gaussian_beam(const Optics *optics, double distance) {
  const double waist = 12e-6;
  double complex spread = 1 + I * distance * optics->wavelength / (G_PI * waist * waist);
  Array *beam = array_zeros("complex128", 1, 128, 256);
  for (int y = 0; y < beam->height; y++)
    for (int x = 0; x < beam->width; x++) {
      double radius = hypot((x - 120) * optics->pixel_x, (y - 66) * optics->pixel_y);
      AT(beam, 0, y, x) = cexp(-radius * radius / (waist * waist * spread)) / spread;
    }
  return beam;
}

static const char *const complex_formats[] = {"complex64", "complex128"};

static void spreads_a_gaussian_beam(int row) {
  Optics optics = usual_optics("fresnel");
  optics.pixel_y = 2.5e-6;
  for (int sign = -1; sign <= 1; sign += 2) {
    optics.distance = sign * 1e-3;
    const Array *got = process(array_as(gaussian_beam(&optics, 0), complex_formats[row]), "%s",
                               fresnel_line(&optics));
    assert_close(got, gaussian_beam(&optics, optics.distance), tolerance_of(got));
  }
}

static Array *grating(int shift) {
  Array *bars = array_zeros("float32", 1, 32, 64);
  for (gsize i = 0; i < array_count(bars); i++)
    bars->values[i] = (i + shift) % 8 < 3;
  return bars;
}

static void repeats_a_grating_at_the_talbot_distance(int row) {
  Optics optics = usual_optics("fresnel");
  double period = 8 * optics.pixel_x;
  for (int halves = 1; halves <= 2; halves++) {
    optics.distance = halves * period * period / optics.wavelength;
    assert_close(process(grating(0), "%s", fresnel_line(&optics)), grating(4 * halves),
                 SINGLE_TOLERANCE);
  }
}

static void delays_a_steep_plane_wave_by_its_cosine(int row) {
  Array *wave = array_zeros("complex128", 1, 2, 10), *delayed = array_zeros("complex128", 1, 2, 10);
  /* sin = 0.6 and cos = 0.8, so over 1.25 wavelengths it lags by a quarter of a turn. */
  for (int i = 0; i < 20; i++) {
    wave->values[i] = cexp(2 * G_PI * I * 0.3 * (i % 10));
    delayed->values[i] = -I * wave->values[i];
  }
  assert_close(process(wave, "gpufresnel method=angular-spectrum wavelength=1e-6 "
                             "pixel-size=0.5e-6 distance=1.25e-6"),
               delayed, DOUBLE_TOLERANCE);
}

/* Those of 32 or more a side may take other kernels. */
static const int sizes[][2] = {{12, 20}, {48, 80}, {32, 64}};

static Array *random_field(int size) {
  return array_random("complex64", 1, sizes[size][0], sizes[size][1]);
}

static void x_goes_with_columns(int row) {
  for (int method = 0; method < 2; method++) {
    Optics optics = usual_optics(methods[method]);
    check(random_field(row), &optics);
  }
}

static void cuts_evanescent_waves(int row) {
  Optics optics = usual_optics("angular-spectrum");
  optics.pixel_x = 0.11e-6;
  optics.pixel_y = 0.17e-6;
  for (int sign = -1; sign <= 1; sign += 2) {
    optics.distance = sign * 30e-6;
    check(random_field(row), &optics);
  }
}

static void is_accurate_for_x_rays_and_huge_phases(int row) {
  for (int method = 0; method < 2; method++) {
    Optics optics = usual_optics(methods[method]);
    optics.distance = 0.7;
    check(random_field(row), &optics);
    optics.wavelength = 1e-10;
    optics.pixel_x = optics.pixel_y = 1e-6;
    optics.distance = 0.1;
    check(random_field(row), &optics);
  }
}

static void distance_zero_gives_the_input(int row) {
  for (int method = 0; method < 2; method++) {
    Optics optics = usual_optics(methods[method]);
    optics.distance = 0;
    optics.pixel_x = 0.11e-6;
    assert_same(process(random_field(row), "%s", fresnel_line(&optics)), random_field(row));
  }
}

static void a_nan_frame_harms_no_other(int row) {
  Optics optics = usual_optics(methods[row]);
  optics.padding = "mean";
  Array *input = array_with(array_random("float32", 4, 9, 14), "frames-per-buffer=2");
  AT(input, 0, 2, 3) = NAN;
  const Array *got = process(input, "%s", fresnel_line(&optics));
  assert_propagated(array_frames(got, 1, 3), array_frames(input, 1, 3), &optics);
}

static void takes_pixel_sizes_from_properties_or_else_caps(int row) {
  const char *line = "gpufresnel wavelength=500e-9 distance=150e-6";
  const char *pixels = "pixel-size-x=2e-6, pixel-size-y=3e-6";
  const Array *input = array_with(random_field(0), pixels);
  Optics optics = usual_optics("fresnel");
  const Array *got = process(input, "%s", line);
  assert_propagated(got, input, &optics);
  assert_caps(got->caps, text("domain=space, %s", pixels));

  optics.pixel_x = optics.pixel_y = 4e-6;
  got = process(input, "%s pixel-size=4e-6", line);
  assert_propagated(got, input, &optics);
  assert_caps(got->caps, "pixel-size-x=4e-6, pixel-size-y=4e-6");
}

static void matches_nrefocus(int row) {
  static const char *const files[] = {"nrefocus/ramp_fresnel.npy",
                                      "nrefocus/ramp_angular_spectrum.npy"};
  assert_close(process(npy_read(data_path("nrefocus/ramp.npy")),
                       "gpufresnel method=%s wavelength=8.25e-6 pixel-size=1e-6 "
                       "refractive-index=1.533 distance=2.13e-6 padding=none",
                       methods[row]),
               npy_read(data_path(files[row])), 1e-9);
}

static Rig *run_with(const char *settings) {
  Rig *rig = rig_new("gpufresnel %s", settings);
  rig_push(rig, array_random("float32", 3, 16, 16));
  fail_unless_equals_int(rig_pull_all(rig, "out")->frames, 3);
  return rig;
}

static const char *const slips[][2] = {
    {"wavelength=532 pixel-size=3.45e-6 distance=1e-3", "wavelength=532"},
    {"wavelength=532e-9 pixel-size=3.45 distance=1e-3", "pixel-size=3.45"}};

static void warns_once_of_a_slip_of_units(int row) {
  assert_one_message(run_with(slips[row][0]), GST_MESSAGE_WARNING, slips[row][1]);
}

static void tells_once_where_detail_wraps(int row) {
  /* 16 * (2e-6)^2 / 500e-9 is 128 µm, and padding doubles it. */
  const char *optics = "wavelength=500e-9 pixel-size=2e-6";
  Rig *far = run_with(text("%s distance=-130e-6 padding=none", optics));
  assert_one_message(far, GST_MESSAGE_INFO, "128");
  assert_one_message(far, GST_MESSAGE_INFO, "padding");
  assert_quiet(far);
  assert_one_message(run_with(text("%s distance=260e-6", optics)), GST_MESSAGE_INFO,
                     "shows, raise margin");
  Rig *near = run_with(text("%s distance=126e-6 padding=none", optics));
  Rig *padded = run_with(text("%s distance=250e-6", optics));
  fail_unless_equals_string(rig_messages(near, GST_MESSAGE_INFO), "");
  fail_unless_equals_string(rig_messages(padded, GST_MESSAGE_INFO), "");
}

TEST_MAIN(SLOW_CASES(spreads_a_gaussian_beam, complex_formats),
          SLOW_CASE(repeats_a_grating_at_the_talbot_distance),
          CASE(delays_a_steep_plane_wave_by_its_cosine), CASES(x_goes_with_columns, sizes),
          CASES(cuts_evanescent_waves, sizes), CASES(is_accurate_for_x_rays_and_huge_phases, sizes),
          CASES(distance_zero_gives_the_input, sizes), CASES(a_nan_frame_harms_no_other, methods),
          CASE(takes_pixel_sizes_from_properties_or_else_caps), CASES(matches_nrefocus, methods),
          CASES(warns_once_of_a_slip_of_units, slips), CASE(tells_once_where_detail_wraps))
