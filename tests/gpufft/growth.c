/* Memory grows neither with the frames nor with restarts. On a GPU the blocks that the back end
 * allocates are counted, since the device's free memory depends on other processes. On the CPU
 * the bytes that malloc has handed out are. */
#include "tests/support/support.h"

/* Pools fill up to the bound on work in flight, at a pace that depends on timing. */
#define SPARE_BLOCKS 32
#define SPARE_BYTES 262144

static void start_counting(void) {
  if (on_gpu())
    intercept_device();
}

static void assert_no_more_heap(Usage before) {
  gint64 growth = current_usage().heap_bytes - before.heap_bytes;
  fail_unless(growth < SPARE_BYTES, "The heap grew by %" G_GINT64_FORMAT " bytes", growth);
}

static void push_zeros(Rig *rig, int count, int frames, int side) {
  g_autoptr(GstCaps) caps = gst_caps_new_simple(
      "video/x-sciframe", "format", G_TYPE_STRING, "uint16", "width", G_TYPE_INT, side, "height",
      G_TYPE_INT, 16, "frames-per-buffer", G_TYPE_INT, frames, NULL);
  gsize size = sizeof(guint16) * frames * 16 * side;
  for (int i = 0; i < count; i++)
    fail_unless(rig_push_buffer(rig, caps, gst_buffer_new_wrapped(g_malloc0(size), size)) ==
                GST_FLOW_OK);
}

static const struct {
  const char *line;
  int frames_per_buffer;
} lines[] = {
    {"gpufft ! gpuifft ! gpuconvert part=amplitude", 1000},
    {"gpufresnel wavelength=500e-9 pixel-size=2e-6 distance=1e-5", 1000},
    {"gpuconvert ! gpufresnel wavelength=500e-9 pixel-size=2e-6 distance=1e-5 padding=none ! "
     "gpuconvert part=amplitude",
     1000},
    {"framebatch frames=700 ! pixelhist min=0 max=256 interval=5000", 1000},
    /* A picture is a buffer, so a million would be slow. */
    {"gpurender", 4},
};

static void ten_times_the_frames_take_no_more_memory(int row) {
  start_counting();
  Rig *rig = rig_new_whole("%s ! fakesink async=false", lines[row].line);
  push_zeros(rig, 100, lines[row].frames_per_buffer, 4);
  Usage before = current_usage();
  push_zeros(rig, 900, lines[row].frames_per_buffer, 4);
  rig_finish(rig);
  fail_unless_equals_int(rig_stat(rig, NULL, "frames"), 1000L * lines[row].frames_per_buffer);
  fail_unless(current_usage().allocations - before.allocations <= SPARE_BLOCKS);
  assert_no_more_heap(before);
}

static void restarts_and_new_caps_leak_nothing(int row) {
  start_counting();
  Rig *rig = rig_new_whole("%s ! fakesink async=false", lines[row].line);
  Usage before = {0};
  for (int run = 0; run < 12; run++) {
    if (run == 4)
      before = current_usage();
    push_zeros(rig, 2, 2, 1024);
    push_zeros(rig, 2, 2, 512);
    rig_finish(rig);
    rig_stop(rig);
  }
  fail_unless_equals_int(current_usage().blocks, before.blocks);
  assert_no_more_heap(before);
}

TEST_MAIN(SLOW_CASES(ten_times_the_frames_take_no_more_memory, lines),
          CASES(restarts_and_new_caps_leak_nothing, lines))
