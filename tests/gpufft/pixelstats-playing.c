/* pixelstats's caps, its signals and its changes while playing. */
#include "tests/support/support.h"

static Array *flat(int frames, double value) {
  return array_filled("uint16", frames, 2, 3, value);
}

static void signals_cover_every_frame_so_far(int row) {
  Rig *rig = rig_new("pixelstats");
  GstElement *element = rig_element(rig, NULL);
  GstSample *early = NULL, *pixel = NULL;
  Array *last = flat(1, 10);
  AT(last, 0, 1, 2) = 22;
  rig_push(rig, flat(3, 2));
  g_signal_emit_by_name(element, "snapshot", &early);
  rig_push(rig, last);
  g_signal_emit_by_name(element, "get-pixel", 2, 1, &pixel);
  assert_same(array_from_sample(keep_mini_object(early)), flat(1, 2));
  assert_same(array_from_sample(keep_mini_object(pixel)), array_filled("float64", 1, 1, 1, 7));
  g_signal_emit_by_name(element, "reset");
  rig_push(rig, flat(2, 5));
  assert_same(rig_pull_all(rig, "out"), flat(1, 5));
}

static void a_new_statistic_covers_the_frames_before(int row) {
  Rig *rig = rig_new("pixelstats");
  rig_push(rig, flat(3, 2));
  rig_set(rig, "statistic", "sum");
  rig_push(rig, flat(1, 4));
  assert_same(rig_pull_all(rig, "out"), flat(1, 10));
}

static void new_frames_first_output_the_old_ones_result(int row) {
  Rig *rig = rig_new("pixelstats statistic=sum");
  rig_push(rig, flat(3, 2));
  rig_push(rig, array_filled("uint8", 2, 4, 4, 1));
  rig_finish(rig);
  assert_same(rig_pull(rig), flat(1, 6));
  assert_same(rig_pull(rig), array_filled("float64", 1, 4, 4, 2));
}

static void keeps_the_caps_true(int row) {
  Rig *rig = rig_new("pixelstats interval=4");
  rig_push(rig, array_with(flat(4, 1), "framerate=10/1, frames-per-buffer=2, domain=frequency, "
                                       "layout=centered, max-valid=5.0"));
  const GstCaps *caps = rig_pull(rig)->caps;
  assert_caps(caps, "format=float64, framerate=5/2, frames-per-buffer=1, layout=centered");
  fail_if(caps_have(caps, "max-valid"));
}

static void stopping_warns_of_frames_never_output(int row) {
  Rig *rig = rig_new("pixelstats interval=20");
  rig_push(rig, flat(37, 1));
  rig_stop(rig);
  assert_one_message(rig, GST_MESSAGE_WARNING, "statistics of 17 frames");
}

TEST_MAIN(CASE(signals_cover_every_frame_so_far), CASE(a_new_statistic_covers_the_frames_before),
          CASE(new_frames_first_output_the_old_ones_result), CASE(keeps_the_caps_true),
          CASE(stopping_warns_of_frames_never_output))
