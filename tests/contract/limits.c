/* The limits on sizes, as caps and properties can ask for them: what is over them is refused before
 * anything is allocated, and what is just within them works. */
#include "tests/contract/stand.h"

static const struct {
  const char *fields, *complaint;
} oversizes[] = {{"width=65537,height=1", "65537x1"},
                 {"width=1,height=65537", "1x65537"},
                 {"width=16385,height=16384", "16385x16384"},
                 {"width=65536,height=65536", "65536x65536"},
                 {"width=2147483647,height=2147483647", "2147483647x2147483647"}};

/* The device refuses all allocations, so an attempt would give another error. */
static void assert_over_the_limits(const char *line, const char *caps, const char *complaint) {
  intercept_device();
  device_refuse_allocations_after(GF_MEMORY_DEVICE, 0);
  Rig *rig = rig_new_whole("%s", line);
  if (rig_start(rig) && caps)
    fail_if(rig_push_buffer(rig, keep_mini_object(gst_caps_from_string(caps)),
                            gst_buffer_new_and_alloc(16)) == GST_FLOW_OK);
  rig_try_finish(rig);
  assert_one_message(rig, GST_MESSAGE_ERROR, complaint);
  fail_if(device_recover(), "%s allocates for %s", line, complaint);
  rig_destroy(rig);
}

/* The headers of files and messages are tested with their readers. */
static void refuses_frames_over_the_limits(int row) {
  const Subject *subject = &subjects[row];
  for (gsize i = 0; i < G_N_ELEMENTS(oversizes); i++) {
    const char *size = oversizes[i].fields, *complaint = oversizes[i].complaint;
    const char *ours = text("video/x-sciframe,format=uint8,%s", size);
    const char *line = subject->role == FILE_SINK
                           ? text("identity ! stacksink location=%s", temp_path("out.npy"))
                           : text("%s ! " SINK("out"), subject->line);
    if (subject->role == SIMULATOR) {
      assert_over_the_limits(text("%s ! %s ! fakesink", subject->line, ours), NULL, complaint);
      continue;
    }
    assert_over_the_limits(line, ours, complaint);
    assert_over_the_limits(line, text("video/x-raw,format=GRAY8,%s", size), complaint);
  }
}

#define SMALL "video/x-sciframe,format=uint8,width=4,height=4"
#define HISTOGRAM "application/x-pixel-histogram,format=uint8,"
#define FRESNEL "gpufresnel wavelength=5e-7 pixel-size=2e-6 "

static const struct {
  const char *line, *caps, *complaint;
} excesses[] = {
    {"pixelhist min=0 max=1 bins=65537", NULL, "bins=65537"},
    {"gpurender", HISTOGRAM "width=2,height=2,bins=65537", "bins=65537"},
    {"gpurender", HISTOGRAM "width=65536,height=65536,bins=1", "65536x65536"},
    {"gpurender ! video/x-raw,width=65537,height=2", SMALL, "65537x2"},
    {"gpurender ! video/x-raw,width=65536", SMALL, "65536x65536"},
    {"gpuifft layout=half full-width=65537", NULL, "full-width=65537"},
    {"gpuifft", "video/x-sciframe,format=uint8,width=65536,height=1,layout=half,full-width=131070",
     "131070x1"},
    {"gpurender",
     "video/x-sciframe,format=uint8,width=16384,height=16384,layout=half,full-width=32766",
     "32766x16384"},
    {"gpuconvert layout=full",
     "video/x-sciframe,format=uint8,width=65536,height=1,layout=half,full-width=131070",
     "131070x1"},
    {"gpufft axes=time", SMALL ",frames-per-buffer=65537", "frames-per-buffer=65537"},
    {FRESNEL "padding=edge margin=16384", SMALL, "margin=16384"},
    {FRESNEL "padding=edge", "video/x-sciframe,format=uint8,width=65536,height=1", "padding=edge"},
    {FRESNEL "planes=65537", NULL, "planes=65537"}};

static void refuses_results_over_the_limits(int row) {
  assert_over_the_limits(text("%s ! " SINK("out"), excesses[row].line), excesses[row].caps,
                         excesses[row].complaint);
}

/* Each needs terabytes. */
static const char *const too_much[][2] = {
    {"pixelhist min=0 max=1 bins=65536", "width=4096, height=4096"},
    {"pixelhist min=0 max=1 bins=2 batch=2147483647", "width=64, height=64"},
    {"framebatch frames=2147483647", "width=64, height=64"},
    {"gpucorrect background=divide background-frames=1073741824", "width=64, height=64"},
    {FRESNEL "planes=65536 step=1e-9", "width=2048, height=1024"}};

static void says_what_memory_it_needs_and_has(int row) {
  const Array *described = array_with(array_zeros("uint8", 1, 1, 1), too_much[row][1]);
  int width = 0, height = 0;
  gst_structure_get(gst_caps_get_structure(described->caps, 0), "width", G_TYPE_INT, &width,
                    "height", G_TYPE_INT, &height, NULL);
  gsize bytes = (gsize)width * height;
  Rig *rig = rig_new("%s", too_much[row][0]);
  fail_if(rig_push_buffer(rig, described->caps, gst_buffer_new_wrapped(g_malloc0(bytes), bytes)) ==
          GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "GB) are needed and");
  assert_contains(rig_messages(rig, GST_MESSAGE_ERROR), "GB) are free");
}

/* A plan may be sized for full buffers, but no size may overflow on the way. */
static void takes_or_refuses_any_frames_per_buffer(int row) {
  const Subject *subject = &subjects[row];
  const Stand *stand = stand_new(subject, (Setup){.frames = 4});
  GstCaps *caps = array_with(stand->frames, "frames-per-buffer=2147483647, framerate=100/1")->caps;
  Rig *rig = rig_new("%s", subject->line);
  if (rig_push_buffer(rig, caps, array_to_buffer(stand->frames)) == GST_FLOW_OK) {
    rig_finish(rig);
    fail_unless(rig_waiting(rig) > 0);
  } else {
    assert_one_message(rig, GST_MESSAGE_ERROR,
                       strstr(subject->line, "planes") ? "too many" : "GB) are needed");
  }
}

static const int longest_sides[][2] = {{1, 65536}, {65536, 1}};

/* A wave has one line in its spectrum, which every element's result follows from. */
static void works_at_the_longest_side(int row) {
  enum { LENGTH = 65536, CYCLES = 20000 };
  Array *wave = array_zeros("complex64", 1, longest_sides[row][0], longest_sides[row][1]);
  Array *line = array_as(wave, "complex64");
  for (gint64 i = 0; i < LENGTH; i++)
    wave->values[i] = (float complex)cexp(2 * G_PI * I * (double)(i * CYCLES % LENGTH) / LENGTH);
  line->values[CYCLES] = LENGTH;
  assert_close(process(wave, "gpufft"), line, SINGLE_TOLERANCE);
  assert_close(process(line, "gpuifft"), wave, SINGLE_TOLERANCE);
  assert_close(process(wave, "gpusideband carrier=%d,%d", CYCLES * !row, CYCLES * row),
               array_filled("complex64", 1, wave->height, wave->width, 1), SINGLE_TOLERANCE);
  Array *turned = array_as(wave, "complex64");
  for (int i = 0; i < LENGTH; i++)
    turned->values[i] *= cexp(-I * G_PI * 5e-7 * 1e-4 * pow(1. * CYCLES / LENGTH / 2e-6, 2));
  assert_close(process(wave, FRESNEL "distance=1e-4"), turned, SINGLE_TOLERANCE);

  const Array *real = array_random("uint8", 1, wave->height, wave->width);
  assert_same(process(real, "gpucorrect ! gpuconvert ! framebatch frames=2 ! pixelstats"), real);
  assert_same(process(real, "pixelhist bins=2 min=0 max=256"), expected_histogram(real, 2, 0, 256));
}

static void counts_in_the_most_bins(int row) {
  const Array *frames = array_random("uint16", 50, 2, 3);
  assert_same(process(frames, "pixelhist bins=65536 min=0 max=65536"),
              expected_histogram(frames, 65536, 0, 65536));
}

TEST_MAIN(FIRST_CASES(refuses_frames_over_the_limits, TAKERS_OF_CAPS),
          CASES(refuses_results_over_the_limits, excesses),
          CASES(says_what_memory_it_needs_and_has, too_much),
          FIRST_CASES(takes_or_refuses_any_frames_per_buffer, FILTERS),
          SLOW_CASES(works_at_the_longest_side, longest_sides), CASE(counts_in_the_most_bins))
