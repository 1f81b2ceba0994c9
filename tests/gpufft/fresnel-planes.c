/* gpufresnel's stacks of planes. */
#include "tests/support/support.h"

#define STEP 0x1p-15

static void assert_stacks(const Array *got, const Array *frames, Optics optics, int planes,
                          double step) {
  fail_unless_equals_int(got->frames, frames->frames * planes);
  double first = optics.distance;
  for (int i = 0; i < got->frames; i++) {
    optics.distance = first + (i % planes) * step;
    assert_propagated(array_frames(got, i, 1), array_frames(frames, i / planes, 1), &optics);
  }
}

/* 70 planes are more than a GPU makes at once. */
static const struct {
  const char *method, *format, *input, *output, *padding;
  int height, width, planes;
  gboolean fused;
} setups[] = {
    {"fresnel", "complex64", "field", "field", "none", 7, 10, 70, FALSE},
    {"angular-spectrum", "float64", "intensity", "phase", "mean", 9, 5, 5, FALSE},
    {"fresnel", "uint8", "field", "amplitude", "edge", 1, 6, 2, FALSE},
    {"fresnel", "uint16", "field", "intensity", "none", 37, 32, 4, FALSE},
    {"fresnel", "uint16", "field", "intensity", "none", 32, 32, 70, TRUE},
    {"fresnel", "complex64", "field", "field", "none", 45, 35, 5, TRUE},
    {"fresnel", "int16", "intensity", "amplitude", "mean", 17, 33, 4, TRUE},
    {"angular-spectrum", "float32", "field", "field", "reflect", 21, 18, 4, TRUE},
    {"angular-spectrum", "complex64", "field", "phase", "none", 64, 50, 3, TRUE},
};

static void outputs_plane_after_plane(int row) {
  Optics optics = usual_optics(setups[row].method);
  optics.input = setups[row].input;
  optics.output = setups[row].output;
  optics.padding = setups[row].padding;
  optics.distance = -2 * STEP;
  int planes = setups[row].planes;
  const Array *frames = array_random(setups[row].format, 3, setups[row].height, setups[row].width);
  Rig *rig = rig_new("%s planes=%d step=%.17g", fresnel_line(&optics), planes, STEP);
  rig_push(rig, array_with(frames, "frames-per-buffer=2"));
  assert_stacks(rig_pull_all(rig, "out"), frames, optics, planes, STEP);
  assert_quiet(rig);
  fail_unless_equals_int(g_str_has_prefix(rig_stat_text(rig, NULL, "path"), "fused"),
                         on_cuda() && setups[row].fused);
}

static void the_plane_at_zero_is_the_input(int row) {
  const Array *frame = array_random("complex64", 1, 32, 32);
  const Array *got = process(frame,
                             "gpufresnel method=%s wavelength=500e-9 pixel-size=2e-7 "
                             "distance=-1e-6 step=1e-6 planes=3",
                             methods[row]);
  assert_same(array_frames(got, 1, 1), frame);
}

static void counts_planes_as_frames(int row) {
  Optics optics = usual_optics("fresnel");
  Rig *rig = rig_new("%s planes=5 step=1e-6", fresnel_line(&optics));
  rig_push(rig, array_with(array_random("uint8", 3, 4, 6), "frames-per-buffer=2, framerate=10/1"));
  const Array *full = rig_pull(rig), *last = rig_pull(rig);
  assert_caps(full->caps, "frames-per-buffer=10, framerate=50/1");
  fail_unless_equals_int(full->frames, 10);
  fail_unless_equals_int(last->frames, 5);
  fail_unless_equals_uint64(GST_BUFFER_OFFSET(last->buffer), 10);
  fail_unless_equals_uint64(GST_BUFFER_OFFSET_END(last->buffer), 15);
  fail_unless_equals_uint64(GST_BUFFER_PTS(last->buffer), GST_SECOND / 5);
  fail_if(GST_BUFFER_IS_DISCONT(last->buffer));
}

static void follows_distance_and_step_without_planning(int row) {
  Optics optics = usual_optics(methods[row]);
  const Array *frame = array_random("float32", 1, 32, 32);
  Rig *rig = rig_new("%s planes=3", fresnel_line(&optics));
  for (int i = 1; i <= 3; i++) {
    g_object_set(rig_element(rig, NULL), "distance", i * STEP, "step", -i * 3 * STEP, NULL);
    rig_push(rig, frame);
  }
  for (int i = 1; i <= 3; i++) {
    optics.distance = i * STEP;
    assert_stacks(rig_pull(rig), frame, optics, 3, -i * 3 * STEP);
  }
  fail_unless_equals_uint64(rig_stat(rig, NULL, "plan-hits") + rig_stat(rig, NULL, "plan-misses"),
                            1);
}

/* A GPU keeps the tables while nothing changes, on each of two streams. */
static void follows_a_change_of_step_alone(int row) {
  static const int steps[] = {1, 1, 1, 2, 2, 2, 1};
  Optics optics = usual_optics(methods[row]);
  const Array *frames = array_random("float32", G_N_ELEMENTS(steps), 32, 32);
  Rig *rig = rig_new("%s planes=3", fresnel_line(&optics));
  for (int i = 0; i < frames->frames; i++) {
    g_object_set(rig_element(rig, NULL), "step", steps[i] * STEP, NULL);
    rig_push(rig, array_frames(frames, i, 1));
    assert_stacks(rig_pull(rig), array_frames(frames, i, 1), optics, 3, steps[i] * STEP);
  }
}

static void warns_of_planes_with_no_step(int row) {
  Optics optics = usual_optics("fresnel");
  Rig *rig = rig_new("%s planes=3", fresnel_line(&optics));
  rig_push(rig, array_random("uint8", 2, 4, 6));
  rig_finish(rig);
  assert_one_message(rig, GST_MESSAGE_WARNING, "step=0");
}

TEST_MAIN(SLOW_CASES(outputs_plane_after_plane, setups),
          SLOW_CASES(the_plane_at_zero_is_the_input, methods), CASE(counts_planes_as_frames),
          SLOW_CASES(follows_distance_and_step_without_planning, methods),
          SLOW_CASES(follows_a_change_of_step_alone, methods), CASE(warns_of_planes_with_no_step))
