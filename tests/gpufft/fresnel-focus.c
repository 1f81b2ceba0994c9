/* gpufresnel's autofocus, on objects that were defocused by a known distance. */
#include "tests/support/support.h"

/* A depth of field is about 100 µm. */
#define FOCUS 600e-6
#define NEAR_ENOUGH 10e-6

/* Specks that absorb, or for `phase` only delay, as seen from `distance` behind them. */
static Array *specks(const char *criterion, int height, int width, Optics optics, double distance) {
  const Array *places = array_uniform("float64", 1, 5, 2, 0.15, 0.85);
  Array *object = array_zeros("complex128", 1, height, width);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      double depth = 0;
      for (int i = 0; i < places->height; i++) {
        double r =
            hypot(x - width * creal(AT(places, 0, i, 0)), y - height * creal(AT(places, 0, i, 1)));
        depth += exp(-r * r / 3);
      }
      AT(object, 0, y, x) = cexp(g_str_equal(criterion, "phase") ? I * depth : -2 * depth);
    }
  optics.distance = -distance;
  optics.padding = "none";
  return expected_field(object, &optics);
}

static Array *usual_specks(double distance) {
  return array_as(specks("amplitude", 24, 30, usual_optics("fresnel"), distance), "complex64");
}

static Rig *usual_rig(const char *settings) {
  Optics optics = usual_optics("fresnel");
  return rig_new("%s autofocus=amplitude focus-min=0 focus-max=1e-3 %s", fresnel_line(&optics),
                 settings);
}

static double last_focus(Rig *rig, const char *field) {
  const GstStructure *message = rig_element_message(rig, "gpufresnel-focus");
  double value = NAN;
  fail_unless(message && gst_structure_get_double(message, field, &value));
  return value;
}

static guint64 last_focused_frame(Rig *rig) {
  guint64 frame = 0;
  fail_unless(
      gst_structure_get_uint64(rig_element_message(rig, "gpufresnel-focus"), "frame", &frame));
  return frame;
}

static void assert_focus(Rig *rig, double expected, double tolerance) {
  double found = last_focus(rig, "distance"), property = NAN;
  fail_unless(fabs(found - expected) <= tolerance, "the focus is at %g, not %g", found, expected);
  g_object_get(rig_element(rig, NULL), "distance", &property, NULL);
  fail_unless(property == found);
}

static double expected_score(const char *criterion, const Array *field) {
  const Array *a = array_part(field, "amplitude");
  double sum = 0, squares = 0, count = (a->width - 2) * (a->height - 2);
  for (int y = 1; y < a->height - 1; y++)
    for (int x = 1; x < a->width - 1; x++) {
      double gradient = hypot(creal(AT(a, 0, y, x + 1) - AT(a, 0, y, x - 1)),
                              creal(AT(a, 0, y + 1, x) - AT(a, 0, y - 1, x))) /
                        2;
      sum += gradient;
      squares += gradient * gradient;
    }
  double mean = sum / count, deviation = sqrt(squares / count - mean * mean);
  return g_str_equal(criterion, "phase") ? squares / count : sqrt(deviation / mean);
}

static const struct {
  const char *criterion, *method, *format, *padding;
  int height, width;
  double focus, least, most;
} setups[] = {
    {"amplitude", "fresnel", "complex64", "none", 24, 30, FOCUS, -1e-3, 1e-3},
    {"phase", "fresnel", "complex128", "none", 25, 30, -FOCUS, -1e-3, 0},
    {"amplitude", "angular-spectrum", "complex64", "none", 48, 64, -FOCUS, -5e-3, 2e-3},
    {"phase", "fresnel", "complex64", "none", 48, 64, FOCUS, 590e-6, 3e-3},
    {"amplitude", "fresnel", "complex64", "mean", 70, 72, FOCUS / 3, 0, 4e-4},
};

static void finds_the_focus_and_outputs_that_plane(int row) {
  Optics optics = usual_optics(setups[row].method);
  optics.padding = setups[row].padding;
  const Array *frame = array_as(specks(setups[row].criterion, setups[row].height, setups[row].width,
                                       optics, setups[row].focus),
                                setups[row].format);
  Rig *rig = rig_new("%s autofocus=%s focus-min=%g focus-max=%g", fresnel_line(&optics),
                     setups[row].criterion, setups[row].least, setups[row].most);
  rig_push(rig, frame);
  const Array *got = rig_pull_all(rig, "out");
  assert_quiet(rig);
  assert_focus(rig, setups[row].focus, NEAR_ENOUGH);
  optics.distance = last_focus(rig, "distance");
  assert_propagated(got, frame, &optics);
}

/* The region is wider and higher than a block of the GPU's, and starts within one. */
static const struct {
  const char *criterion, *format;
  int height, width;
} scorings[] = {{"amplitude", "complex64", 90, 160}, {"phase", "complex128", 81, 145}};

static void reports_the_score_of_the_region(int row) {
  Optics optics = usual_optics("fresnel");
  const Array *frame =
      array_random(scorings[row].format, 1, scorings[row].height, scorings[row].width);
  Rig *rig = rig_new("%s autofocus=%s focus-min=1e-4 focus-max=2e-4 focus-roi=3,5,140,75",
                     fresnel_line(&optics), scorings[row].criterion);
  rig_push(rig, frame);
  const Array *got = rig_pull_all(rig, "out");
  optics.distance = last_focus(rig, "distance");
  double expected = expected_score(scorings[row].criterion,
                                   array_crop(expected_field(frame, &optics), 3, 5, 140, 75));
  fail_unless(fabs(last_focus(rig, "score") / expected - 1) < tolerance_of(got));
}

static void looks_only_at_the_region_and_follows_a_new_one(int row) {
  const Array *both = array_join(usual_specks(150e-6), usual_specks(250e-6));
  Array *frame = array_zeros("complex64", 1, 48, 30);
  memcpy(frame->values, both->values, array_count(both) * sizeof *both->values);
  Rig *rig = usual_rig("focus-roi=0,0,30,24");
  rig_push(rig, frame);
  assert_focus(rig, 150e-6, 2 * NEAR_ENOUGH);
  rig_set(rig, "focus-roi", "0,24,30,24");
  rig_push(rig, frame);
  assert_focus(rig, 250e-6, 2 * NEAR_ENOUGH);
}

static const int intervals[] = {0, 1, 3};

/* The object moves with every frame, and searches fall within buffers. */
static void searches_on_every_nth_frame(int row) {
  const Array *frames = usual_specks(300e-6);
  for (int i = 1; i < 8; i++)
    frames = array_join(frames, usual_specks(300e-6 + i * 50e-6));
  Rig *rig = usual_rig(text("focus-interval=%d", intervals[row]));
  rig_push(rig, array_with(frames, "frames-per-buffer=4"));
  fail_unless_equals_int(rig_waiting(rig), 2);
  const Array *got = rig_pull_all(rig, "out");
  int searched = 0;
  for (int i = 0; i < 8; i++) {
    searched = intervals[row] ? i - i % intervals[row] : 0;
    assert_close(array_frames(got, i, 1), usual_specks((i - searched) * 50e-6), 5e-3);
  }
  fail_unless_equals_uint64(last_focused_frame(rig), searched);
}

static void starts_a_stack_at_the_focus(int row) {
  Rig *rig = usual_rig("planes=2 step=1e-4");
  rig_push(rig, usual_specks(FOCUS));
  assert_close(rig_pull(rig), array_join(usual_specks(0), usual_specks(-1e-4)), 5e-3);
}

static const struct {
  const char *range, *warning;
  double end;
} misses[] = {{"focus-min=0.00055 focus-max=0.00058", "focus-max=0.00058", 580e-6},
              {"focus-min=0.00062 focus-max=0.00065", "focus-min=0.00062", 620e-6}};

static void warns_once_of_a_best_plane_at_the_end(int row) {
  Rig *rig = usual_rig(text("%s focus-interval=1", misses[row].range));
  rig_push(rig, array_join(usual_specks(FOCUS), usual_specks(FOCUS)));
  assert_focus(rig, misses[row].end, 0);
  assert_one_message(rig, GST_MESSAGE_WARNING, misses[row].warning);
}

static const double blanks[] = {0, NAN};

static void waits_for_a_frame_with_something_in_it(int row) {
  Rig *rig = usual_rig("");
  const Array *frames =
      array_join(array_filled("complex64", 2, 24, 30, blanks[row]), usual_specks(FOCUS));
  rig_push(rig, array_with(frames, "frames-per-buffer=3"));
  assert_one_message(rig, GST_MESSAGE_WARNING, "nothing to focus on in frame 0");
  assert_focus(rig, FOCUS, NEAR_ENOUGH);
  fail_unless_equals_uint64(last_focused_frame(rig), 2);
  assert_close(array_frames(rig_pull(rig), 2, 1), usual_specks(0), 5e-3);
}

static void searches_again_after_a_restart(int row) {
  Rig *rig = usual_rig("");
  for (int run = 1; run <= 2; run++) {
    fail_unless(rig_start(rig));
    rig_push(rig, usual_specks(run * 300e-6));
    assert_focus(rig, run * 300e-6, NEAR_ENOUGH);
    rig_stop(rig);
  }
}

/* A real hologram is as sharp at -z as at z. This small one scores best near 0, and its true peak
 * is 4 mm wide. */
static const struct {
  double least, most, focus;
} ranges[] = {{5e-3, 15e-3, 10e-3},  {0, 1, 10e-3},           {0.5e-3, 0.04, 10e-3},
              {-0.05, 0.02, -10e-3}, {-15e-3, -5e-3, -10e-3}, {-5e-3, 0.02, -10e-3},
              {-0.3, 5e-3, -10e-3}};

static void finds_an_in_line_hologram_from_any_range(int row) {
  Rig *rig = rig_new("gpufresnel wavelength=532e-9 autofocus=amplitude focus-min=%g focus-max=%g",
                     ranges[row].least, ranges[row].most);
  rig_push(rig,
           process(NULL, "frametestsrc num-buffers=1 ! video/x-sciframe,width=256,height=192"));
  assert_quiet(rig);
  assert_focus(rig, ranges[row].focus, 0.4e-3);
}

/* A speck that delays the light as well as absorbs it. Its fringes score best just beside 0. */
static void a_real_hologram_gives_the_phase_of_the_object(int row) {
  Optics optics = usual_optics("fresnel");
  Array *object = array_zeros("complex128", 1, 80, 96);
  for (int y = 0; y < 80; y++)
    for (int x = 0; x < 96; x++)
      AT(object, 0, y, x) = cexp((-2 + 1.5 * I) * exp(-pow(hypot(x - 50, y - 40), 2) / 2));
  optics.distance = FOCUS;
  const Array *intensity = array_part(expected_field(object, &optics), "intensity");
  Array *hologram = array_uniform("float32", 1, 80, 96, -0.03, 0.03);
  for (gsize i = 0; i < array_count(hologram); i++)
    hologram->values[i] += intensity->values[i];
  const char *settings = "padding=auto input=intensity output=phase";
  Rig *rig = usual_rig(text("%s focus-min=-1e-3", settings));
  rig_push(rig, hologram);
  assert_focus(rig, -FOCUS, 5 * NEAR_ENOUGH);
  const Array *got = rig_pull(rig);
  double phase = creal(AT(got, 0, 40, 51));
  fail_unless(phase > 0.02, "the phase is %g", phase);
  fail_unless_equals_string(rig_messages(rig, GST_MESSAGE_INFO), "");

  Rig *forwards = usual_rig(settings);
  rig_push(forwards, hologram);
  got = rig_pull(forwards);
  fail_unless(fabs(creal(AT(got, 0, 40, 51)) + phase) < 1e-4);
  assert_one_message(forwards, GST_MESSAGE_INFO, "twin image");
}

static void warns_of_the_far_end_on_either_side_of_a_real_frame(int row) {
  Rig *rig =
      rig_new("gpufresnel wavelength=532e-9 autofocus=amplitude focus-min=-1e-3 focus-max=9e-3");
  rig_push(rig,
           process(NULL, "frametestsrc num-buffers=1 ! video/x-sciframe,width=256,height=192"));
  assert_focus(rig, -9e-3, 0);
  assert_one_message(rig, GST_MESSAGE_WARNING, "focus-max=0.009");
}

static void a_sharp_real_picture_stays_where_it_is(int row) {
  const Array *picture =
      array_part(specks("amplitude", 48, 64, usual_optics("fresnel"), 0), "amplitude");
  Rig *rig = usual_rig("focus-min=-1e-3");
  rig_push(rig, array_as(picture, "float32"));
  assert_quiet(rig);
  assert_focus(rig, 0, NEAR_ENOUGH);
}

TEST_MAIN(SLOW_CASES(finds_the_focus_and_outputs_that_plane, setups),
          SLOW_CASES(reports_the_score_of_the_region, scorings),
          CASE(looks_only_at_the_region_and_follows_a_new_one),
          CASES(searches_on_every_nth_frame, intervals), CASE(starts_a_stack_at_the_focus),
          CASES(warns_once_of_a_best_plane_at_the_end, misses),
          CASES(waits_for_a_frame_with_something_in_it, blanks),
          CASE(searches_again_after_a_restart),
          SLOW_CASES(finds_an_in_line_hologram_from_any_range, ranges),
          SLOW_CASE(a_real_hologram_gives_the_phase_of_the_object),
          SLOW_CASE(warns_of_the_far_end_on_either_side_of_a_real_frame),
          SLOW_CASE(a_sharp_real_picture_stays_where_it_is))
