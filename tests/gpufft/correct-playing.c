/* gpucorrect's signals, its changes while playing, and what it refuses. */
#include "tests/support/support.h"

/* Frames of one pixel. */
static Array *samples(int count, const double *values) {
  Array *frames = array_zeros("float64", count, 1, 1);
  for (int i = 0; i < count; i++)
    frames->values[i] = values[i];
  return frames;
}
#define SAMPLES(...)                                                                               \
  samples(sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__})

static Array *get_map(Rig *rig, const char *signal) {
  GstSample *sample = NULL;
  g_signal_emit_by_name(rig_element(rig, NULL), signal, &sample);
  return sample ? array_from_sample(keep_mini_object(sample)) : NULL;
}

static const char *file_of(const char *name, const Array *array) {
  npy_write(temp_path(name), array);
  return temp_path(name);
}

static void assert_gives(Rig *rig, double sample, double expected) {
  rig_push(rig, SAMPLES(sample));
  assert_same(rig_pull(rig), SAMPLES(expected));
}

/* Its pedestal is 100, with a noise of 2. */
static Rig *after_learning(const char *settings) {
  Rig *rig = rig_new("gpucorrect pedestal-frames=4 %s", settings);
  rig_push(rig, SAMPLES(98, 102, 98, 102));
  fail_unless_equals_int(rig_waiting(rig), 0);
  return rig;
}

static void gives_the_maps_once_they_are_learned(int row) {
  Rig *rig = rig_new("gpucorrect pedestal-frames=4 track=3");
  fail_if(get_map(rig, "get-dark"));
  rig_push(rig, SAMPLES(98, 102, 98));
  fail_if(get_map(rig, "get-dark") || get_map(rig, "get-noise"));
  rig_push(rig, SAMPLES(102));
  assert_same(get_map(rig, "get-dark"), SAMPLES(100));
  assert_gives(rig, 107, 7);
  assert_gives(rig, 106, 6);
  assert_same(get_map(rig, "get-dark"), SAMPLES(101.5));
  assert_same(get_map(rig, "get-noise"), SAMPLES(2));
  assert_gives(rig, 100, -1.5);
  assert_quiet(rig);
}

static void other_settings_and_a_flush_keep_the_pedestal(int row) {
  Rig *rig = after_learning("track=3");
  assert_gives(rig, 104, 4);
  rig_set(rig, "track", "0");
  rig_set(rig, "gain", file_of("gain.npy", SAMPLES(2)));
  assert_gives(rig, 105, 2);
  rig_flush(rig);
  rig_set(rig, "threshold", "3");
  assert_gives(rig, 105, 0);
  rig_set(rig, "gain", "");
  rig_push(rig, array_with(SAMPLES(105), "frames-per-buffer=8"));
  assert_same(rig_pull(rig), SAMPLES(4));
  assert_quiet(rig);
}

static void learns_anew_for_other_frames(int row) {
  Rig *rig = after_learning("");
  rig_push(rig, array_filled("uint8", 4, 2, 3, 7));
  rig_push(rig, array_filled("uint8", 1, 2, 3, 9));
  assert_same(rig_pull(rig), array_filled("float32", 1, 2, 3, 2));
  rig_set(rig, "pedestal-frames", "1");
  rig_push(rig, array_filled("uint8", 2, 2, 3, 9));
  assert_same(rig_pull_all(rig, "out"), array_zeros("float32", 1, 2, 3));
  fail_unless_equals_int(rig_stat(rig, NULL, "learned"), 9);
}

static void numbers_and_times_the_frames_after_the_learned_ones(int row) {
  Rig *rig = rig_new("gpucorrect pedestal-frames=2");
  rig_push(rig, array_with(SAMPLES(1, 1, 2, 3), "frames-per-buffer=4, framerate=1/1, "
                                                "pixel-size-x=1e-6, max-valid=9.0"));
  const Array *got = rig_pull(rig);
  assert_same(got, SAMPLES(1, 2));
  fail_unless(got->buffer->offset == 2 && got->buffer->pts == 2 * GST_SECOND);
  assert_caps(got->caps, "pixel-size-x=1e-6");
  fail_if(caps_have(got->caps, "max-valid"));
}

static void fails_on_a_stream_too_short_to_learn_from(int row) {
  Rig *rig = rig_new("gpucorrect pedestal-frames=1000");
  rig_push(rig, SAMPLES(1, 2, 3));
  rig_try_finish(rig);
  assert_one_message(rig, GST_MESSAGE_ERROR, "3 of pedestal-frames=1000");
}

static void the_background_outlasts_a_setting_but_not_a_flush(int row) {
  Rig *rig = rig_new("gpucorrect background=subtract background-frames=3");
  assert_gives(rig, 10, 0);
  rig_set(rig, "background", "divide");
  assert_gives(rig, 30, 1.5);
  rig_flush(rig);
  assert_gives(rig, 50, 1);
  rig_set(rig, "background-frames", "2");
  assert_gives(rig, 20, 1);
  assert_gives(rig, -20, NAN);
}

static void reads_a_file_anew_at_each_start(int row) {
  Rig *rig = rig_new("gpucorrect dark=%s", file_of("dark.npy", SAMPLES(1)));
  assert_gives(rig, 5, 4);
  rig_stop(rig);
  file_of("dark.npy", SAMPLES(2));
  assert_gives(rig, 5, 3);
}

/* FILE has one frame, and STACK two. */
static const char *const bad_settings[][2] = {
    {"flat=FILE gain=FILE", "flat and gain"},
    {"flat=FILE encoding=jungfrau", "Set gain"},
    {"dark=FILE pedestal-frames=5", "dark and pedestal-frames"},
    {"dark=FILE track=3", "pedestal-frames=1000"},
    {"gain=STACK encoding=jungfrau", "gain: With encoding=jungfrau"},
    {"mask=COMPLEX", "mask: The file holds complex64"},
    {"flat=FILE.missing", "flat: "}};

static void refuses_settings_before_any_frame(int row) {
  g_autoptr(GString) line = g_string_new(bad_settings[row][0]);
  g_string_replace(line, "FILE", file_of("one.npy", SAMPLES(1)), 0);
  g_string_replace(line, "STACK", file_of("two.npy", SAMPLES(1, 2)), 0);
  g_string_replace(line, "COMPLEX", file_of("c.npy", array_zeros("complex64", 1, 1, 1)), 0);
  Rig *rig = rig_new("gpucorrect %s", line->str);
  fail_if(rig_start(rig));
  assert_one_message(rig, GST_MESSAGE_ERROR, bad_settings[row][1]);
}

static void a_wrong_shape_gives_both(int row) {
  Rig *rig = rig_new("gpucorrect mask=%s", file_of("mask.npy", array_zeros("uint8", 1, 3, 2)));
  fail_if(rig_try_push(rig, array_zeros("uint16", 1, 2, 3)) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "mask.npy is 2x3, but the frames are 3x2");
}

TEST_MAIN(CASE(gives_the_maps_once_they_are_learned),
          CASE(other_settings_and_a_flush_keep_the_pedestal), CASE(learns_anew_for_other_frames),
          CASE(numbers_and_times_the_frames_after_the_learned_ones),
          CASE(fails_on_a_stream_too_short_to_learn_from),
          CASE(the_background_outlasts_a_setting_but_not_a_flush),
          CASE(reads_a_file_anew_at_each_start),
          CASES(refuses_settings_before_any_frame, bad_settings), CASE(a_wrong_shape_gives_both))
