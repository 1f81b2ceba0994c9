/* The example viewer's keys, sent as a video sink sends them. */
#include "examples/viewer/focus-keys.h"
#include "tests/support/support.h"

#include <gst/video/navigation.h>

static void type_key(Rig *rig, const char *key) {
  GstElement *sink = rig_element(rig, "out");
  gst_element_send_event(sink, gst_navigation_event_new_key_press(key, 0));
  gst_element_send_event(sink, gst_navigation_event_new_key_release(key, 0));
}

static const struct {
  const char *key;
  double distance;
} presses[] = {{"Up", 1e-4},    {"Up", 2e-4},     {"a", 2e-4},      {"Left", 2e-4},
               {"Down", 19e-5}, {"Right", 19e-5}, {"Right", 19e-5}, {"Down", -81e-5}};

static void arrow_keys_move_the_focus_of_the_next_frame(int row) {
  Optics optics = usual_optics("fresnel");
  optics.distance = 0;
  const Array *frame = array_random("complex64", 1, 12, 16);
  Rig *rig = rig_new("%s ! tee name=t ! " SINK("out2") " t. ! gpurender", fresnel_line(&optics));
  focus_keys_attach(rig_element(rig, "gpufresnel"));
  rig_push(rig, frame);
  rig_pull_sample(rig, "out2");
  for (gsize i = 0; i < G_N_ELEMENTS(presses); i++) {
    type_key(rig, presses[i].key);
    rig_push(rig, frame);
  }
  const Array *got = rig_pull_all(rig, "out2");
  for (int i = 0; i < (int)G_N_ELEMENTS(presses); i++) {
    optics.distance = presses[i].distance;
    assert_propagated(array_frames(got, i, 1), frame, &optics);
  }
  assert_quiet(rig);
}

TEST_MAIN(CASE(arrow_keys_move_the_focus_of_the_next_frame))
