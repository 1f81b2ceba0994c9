/* What gpufresnel takes for the padding, the distance and the pixel size that it is not given. */
#include "tests/support/support.h"

#define OPTICS "wavelength=500e-9 pixel-size=2e-6 pixel-size-y=3e-6"
#define PAGANIN "gpufresnel method=paganin delta-beta=3 " OPTICS

static Optics padded_optics(const char *method) {
  Optics optics = usual_optics(method);
  optics.padding = "edge";
  return optics;
}

static void real_frames_are_padded_and_fields_are_not(int row) {
  Optics optics = padded_optics(methods[row]);
  const char *line = text("gpufresnel method=%s distance=150e-6 " OPTICS, methods[row]);
  const Array *frame = array_random("uint16", 1, 9, 14), *field = array_as(frame, "complex64");
  assert_propagated(process(frame, "%s", line), frame, &optics);
  assert_propagated(array_frames(process(frame, "%s planes=2 step=1e-5", line), 0, 1), frame,
                    &optics);
  optics.padding = "none";
  assert_propagated(process(field, "%s", line), field, &optics);
}

/* The most that the 8 columns at the right differ from the background of 1. */
static double ghost_of_a_bar_at_the_left(const char *settings) {
  Array *frame = array_filled("float32", 1, 16, 256, 1);
  for (int y = 0; y < 16; y++)
    for (int x = 2; x < 8; x++)
      AT(frame, 0, y, x) = 0;
  Rig *rig = rig_new("gpufresnel output=amplitude " OPTICS " %s", settings);
  rig_push(rig, frame);
  const Array *got = rig_pull_all(rig, "out");
  double ghost = 0;
  for (int frame_number = 0; frame_number < got->frames; frame_number++)
    for (int x = 248; x < 256; x++)
      ghost = fmax(ghost, cabs(AT(got, frame_number, 8, x) - 1));
  return ghost;
}

static const char *const depths[] = {"distance=-300e-6", "distance=-300e-6 planes=3 step=-5e-5",
                                     "autofocus=amplitude focus-min=-4e-4 focus-max=-3e-4"};

static void an_object_at_the_left_leaves_no_ghost_at_the_right(int row) {
  fail_unless(ghost_of_a_bar_at_the_left(text("%s padding=none", depths[row])) > 0.2);
  fail_unless(ghost_of_a_bar_at_the_left(depths[row]) < 0.01);
}

static void the_margin_shrinks_to_the_limits(int row) {
  const char *line = "gpufresnel distance=-150e-6 " OPTICS;
  const Array *wide = array_random("uint8", 1, 1, 40000);
  assert_close(process(wide, "%s", line), process(wide, "%s margin=20", line), 0.01);
  Rig *rig = rig_new("%s", line);
  rig_try_push(rig, array_zeros("uint8", 1, 1, 65536));
  assert_one_message(rig, GST_MESSAGE_ERROR, "set padding=none");
}

static const Array *radiograph(const char *fields) {
  return array_with(array_uniform("float32", 1, 9, 14, 0.5, 1), fields);
}

static void paganin_takes_the_distance_of_the_caps(int row) {
  Optics optics = padded_optics("paganin");
  const Array *frame = radiograph("distance=150e-6");
  const Array *got = process(frame, PAGANIN);
  assert_close(got, expected_paganin(frame, &optics, 3), SINGLE_TOLERANCE);
  fail_if(caps_have(got->caps, "distance"));
  assert_same(process(radiograph("framerate=0/1"),
                      "capsfilter caps=video/x-sciframe,distance=150e-6 ! gpuconvert ! " PAGANIN),
              got);
  assert_same(process(radiograph("distance=0.5"), PAGANIN " distance=150e-6"), got);
}

static void paganin_with_no_distance_is_an_error(int row) {
  const Array *frame = radiograph("framerate=0/1");
  Rig *rig = rig_new(PAGANIN);
  double shown = NAN;
  g_object_get(rig_element(rig, NULL), "distance", &shown, NULL);
  fail_unless(shown == 0);
  rig_try_push(rig, frame);
  assert_one_message(rig, GST_MESSAGE_ERROR, "paganin needs distance");
  fail_unless_equals_int(rig_waiting(rig), 0);
  assert_same(process(frame, PAGANIN " distance=0"), frame);
}

static void a_distance_of_zero_overrides_the_caps_while_playing(int row) {
  const Array *frame = radiograph("distance=150e-6");
  Rig *rig = rig_new(PAGANIN);
  rig_push(rig, frame);
  fail_unless(relative_l2_error(rig_pull(rig), frame) > 0.1);
  rig_set(rig, "distance", "0");
  rig_push(rig, frame);
  assert_same(rig_pull(rig), frame);
}

static const char *const refocusing[] = {"fresnel", "angular-spectrum", "single-fft"};

static void the_other_methods_go_back_by_the_distance_of_the_caps(int row) {
  const char *line = text("gpufresnel method=%s " OPTICS, refocusing[row]);
  assert_same(process(radiograph("distance=150e-6"), "%s", line),
              process(radiograph("framerate=0/1"), "%s distance=-150e-6", line));
}

#define CROP "gpusideband carrier=8,8 radius=0.08 crop=true"
#define CAMERA "capsfilter caps=video/x-sciframe,pixel-size-x=2e-6"
#define FRESNEL "gpufresnel wavelength=500e-9 distance=1e-4"

/* Each makes pixels of `size` from a camera's of 2 µm, in frames of 32 by 32. */
static const struct {
  const char *line;
  double size;
} resamplings[] = {{CROP " pixel-size=2e-6", 12.8e-6},
                   {CAMERA " ! " CROP, 12.8e-6},
                   {CAMERA " ! gpuconvert binning=2", 4e-6},
                   {CAMERA " ! " CROP " pixel-size=1e-6", 6.4e-6},
                   {FRESNEL " method=single-fft pixel-size=2e-6", 0.78125e-6}};

static void resampled_frames_keep_the_pixel_size_of_their_caps(int row) {
  const Array *frame = array_random("float32", 1, 32, 32),
              *before = process(frame, "%s", resamplings[row].line);
  Optics optics = usual_optics("fresnel");
  optics.distance = 1e-4;
  optics.pixel_x = optics.pixel_y = resamplings[row].size;
  const char *line = text("%s ! " FRESNEL " padding=none", resamplings[row].line);
  assert_propagated(process(frame, "%s", line), before, &optics);
  assert_propagated(process(frame, "%s pixel-size=%g", line, optics.pixel_x), before, &optics);

  Rig *rig = rig_new("%s pixel-size=2e-6", line);
  rig_try_push(rig, frame);
  assert_one_message(rig, GST_MESSAGE_ERROR, "pixel-size=2e-06 contradicts the caps");
}

static const char *const unknown_sizes[] = {
    "gpuconvert binning=2 ! " FRESNEL " pixel-size=2e-6",
    "gpuconvert binning=2 ! gpusideband pixel-size=2e-6", CROP " ! " FRESNEL " pixel-size=2e-6",
    CROP " ! " FRESNEL, CROP " ! gpufft ! gpuifft ! " FRESNEL " pixel-size=2e-6"};

static void a_size_that_is_stated_too_late_is_an_error(int row) {
  Rig *rig = rig_new("%s", unknown_sizes[row]);
  rig_try_push(rig, array_random("float32", 1, 32, 32));
  assert_one_message(rig, GST_MESSAGE_ERROR, "state the camera's size before");
  fail_unless_equals_int(rig_waiting(rig), 0);
}

static void a_crop_makes_square_pixels_oblong(int row) {
  const Array *frame = array_random("float32", 1, 20, 40);
  assert_caps(process(frame, CAMERA " ! " CROP " radius=0.06")->caps,
              "width=5, height=3, pixel-size-x=16e-6");
  const Array *got = process(frame, CAMERA " ! " CROP " radius=0.06 ! " FRESNEL);
  double height = 0;
  gst_structure_get_double(gst_caps_get_structure(got->caps, 0), "pixel-size-y", &height);
  fail_unless(fabs(height - 40e-6 / 3) < 1e-18);
}

TEST_MAIN(SLOW_CASES(real_frames_are_padded_and_fields_are_not, methods),
          SLOW_CASES(an_object_at_the_left_leaves_no_ghost_at_the_right, depths),
          SLOW_CASE(the_margin_shrinks_to_the_limits), CASE(paganin_takes_the_distance_of_the_caps),
          CASE(paganin_with_no_distance_is_an_error),
          CASE(a_distance_of_zero_overrides_the_caps_while_playing),
          CASES(the_other_methods_go_back_by_the_distance_of_the_caps, refocusing),
          CASES(resampled_frames_keep_the_pixel_size_of_their_caps, resamplings),
          CASES(a_size_that_is_stated_too_late_is_an_error, unknown_sizes),
          CASE(a_crop_makes_square_pixels_oblong))
