/* gpufresnel with a transfer function from a file. */
#include "tests/support/support.h"

static const char *saved(const char *name, const Array *h) {
  const char *path = temp_path(name);
  npy_write(path, h);
  return path;
}

static Array *conjugated(const Array *h) {
  Array *result = array_as(h, h->format);
  for (gsize i = 0; i < array_count(h); i++)
    result->values[i] = conj(h->values[i]);
  return result;
}

/* Sides from 32 up take the fused kernels on CUDA, unless one has a large prime factor. */
static const struct {
  const char *format, *h_format, *input, *output, *padding;
  int height, width;
  gboolean conjugate, fused;
} setups[] = {
    {"complex64", "complex64", "field", "field", "none", 7, 10, FALSE, FALSE},
    {"float64", "complex128", "intensity", "phase", "reflect", 9, 5, TRUE, FALSE},
    {"uint8", "uint8", "field", "field", "none", 1, 13, TRUE, FALSE},
    {"uint16", "complex128", "field", "intensity", "none", 45, 64, TRUE, TRUE},
    {"complex64", "complex64", "field", "field", "mean", 20, 33, FALSE, TRUE},
    {"float64", "complex128", "intensity", "field", "none", 36, 50, FALSE, TRUE},
    {"float32", "float32", "field", "amplitude", "none", 37, 32, FALSE, FALSE},
};

static void filters_by_any_transfer_function(int row) {
  Optics optics = usual_optics("fresnel");
  optics.input = setups[row].input;
  optics.output = setups[row].output;
  optics.padding = setups[row].padding;
  const Array *frames = array_random(setups[row].format, 3, setups[row].height, setups[row].width);
  const Array *size = blank_transfer(frames, &optics);
  const Array *h = array_random(setups[row].h_format, 1, size->height, size->width);
  Rig *rig = rig_new("gpufresnel transfer-function=%s conjugate=%d input=%s output=%s padding=%s",
                     saved("h.npy", h), setups[row].conjugate, optics.input, optics.output,
                     optics.padding);
  rig_push(rig, array_with(frames, "frames-per-buffer=2"));
  const Array *got = rig_pull_all(rig, "out");
  assert_quiet(rig);
  assert_output_of(
      got, expected_filtering(frames, &optics, setups[row].conjugate ? conjugated(h) : h), &optics);
  fail_if(caps_have(got->caps, "pixel-size-x"));
  fail_unless_equals_int(g_str_has_prefix(rig_stat_text(rig, NULL, "path"), "fused"),
                         on_cuda() && setups[row].fused);
}

static const int sides[] = {6, 32};

static void assert_filters(Rig *rig, const Array *frame, const Array *h) {
  Optics optics = usual_optics("fresnel");
  /* Twice, since buffers may take turns on two streams. */
  for (int i = 0; i < 2; i++) {
    rig_push(rig, frame);
    assert_output_of(rig_pull(rig), expected_filtering(frame, &optics, h), &optics);
  }
}

static void elements_share_a_plan_but_not_their_filters(int row) {
  const Array *frame = array_random("float32", 1, sides[row], sides[row]);
  const Array *both = array_random("complex64", 2, sides[row], sides[row]);
  const Array *own = array_frames(both, 0, 1), *foreign = array_frames(both, 1, 1);
  Rig *one = rig_new("gpufresnel transfer-function=%s", saved("first.npy", own));
  Rig *other = rig_new("gpufresnel transfer-function=%s", saved("second.npy", foreign));
  assert_filters(one, frame, own);
  assert_filters(other, frame, foreign);
  assert_filters(one, frame, own);
  fail_unless_equals_uint64(rig_stat(other, NULL, "plan-hits"), 1);
}

static void follows_a_new_file_while_playing(int row) {
  const Array *frame = array_random("float32", 1, sides[row], sides[row]);
  const Array *filters = array_random("complex64", 3, sides[row], sides[row]);
  Optics optics = usual_optics("fresnel");
  Rig *rig = rig_new("%s", fresnel_line(&optics));
  for (int i = 0; i < 3; i++) {
    rig_set(rig, "transfer-function", saved(text("%d.npy", i), array_frames(filters, i, 1)));
    assert_filters(rig, frame, array_frames(filters, i, 1));
  }
  rig_set(rig, "conjugate", "true");
  assert_filters(rig, frame, conjugated(array_frames(filters, 2, 1)));
  g_object_set(rig_element(rig, NULL), "conjugate", FALSE, "transfer-function", NULL, NULL);
  rig_push(rig, frame);
  assert_propagated(rig_pull(rig), frame, &optics);
}

static void reads_the_file_again_on_a_restart(int row) {
  const Array *frame = array_random("float32", 1, 4, 6);
  Rig *rig = rig_new("gpufresnel transfer-function=%s", temp_path("h.npy"));
  for (int run = 1; run <= 2; run++) {
    const Array *h = array_filled("float32", 1, 4, 6, run);
    saved("h.npy", h);
    fail_unless(rig_start(rig));
    assert_filters(rig, frame, h);
    rig_stop(rig);
  }
}

static const struct {
  int frames, height, width;
  double value;
  const char *padding, *found, *wanted;
} misfits[] = {{1, 8, 6, 1, "none", "6x8", "8x6"},
               {1, 6, 8, 1, "edge", "8x6", "16x16"},
               {2, 6, 8, 1, "none", "2 frames", "one of 8x6"},
               {1, 6, 8, NAN, "none", "not finite", "x=0, y=0"}};

static void refuses_a_file_that_does_not_fit(int row) {
  const Array *h = array_filled("float32", misfits[row].frames, misfits[row].height,
                                misfits[row].width, misfits[row].value);
  Rig *rig = rig_new("gpufresnel transfer-function=%s padding=%s", saved("h.npy", h),
                     misfits[row].padding);
  fail_if(rig_try_push(rig, array_zeros("uint8", 1, 6, 8)) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, misfits[row].found);
  assert_one_message(rig, GST_MESSAGE_ERROR, misfits[row].wanted);
}

static void refuses_frames_that_outgrow_the_file(int row) {
  const Array *h = array_random("complex64", 1, 4, 6);
  Rig *rig = rig_new("gpufresnel transfer-function=%s", saved("h.npy", h));
  assert_filters(rig, array_random("float32", 1, 4, 6), h);
  fail_if(rig_try_push(rig, array_zeros("float32", 1, 5, 6)) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "6x5");
}

TEST_MAIN(SLOW_CASES(filters_by_any_transfer_function, setups),
          CASES(elements_share_a_plan_but_not_their_filters, sides),
          CASES(follows_a_new_file_while_playing, sides), CASE(reads_the_file_again_on_a_restart),
          CASES(refuses_a_file_that_does_not_fit, misfits),
          CASE(refuses_frames_that_outgrow_the_file))
