/* Memory grows neither with the frames nor with restarts. On a GPU the blocks that the back end
 * allocates are counted, since the device's free memory depends on other processes. On the CPU
 * the bytes that malloc has handed out are. */
#include "tests/support/support.h"

#include "core/plan-cache.h"

#include <malloc.h>

/* Pools fill up to the bound on work in flight, at a pace that depends on timing. */
#define SPARE_BLOCKS 32
#define SPARE_BYTES 262144

#ifdef __SANITIZE_ADDRESS__
#define MALLOC_IS_REPLACED TRUE
#else
#define MALLOC_IS_REPLACED FALSE
#endif

typedef struct {
  int allocations, blocks;
  gint64 heap_bytes;
} Usage;

static const GfBackend *real_backend;
static int allocations, releases;

static gpointer count_allocation(GfMemoryKind kind, gsize bytes, GError **error) {
  g_atomic_int_inc(&allocations);
  return real_backend->allocate(kind, bytes, error);
}

static void count_release(GfMemoryKind kind, gpointer memory) {
  g_atomic_int_inc(&releases);
  real_backend->release(kind, memory);
}

static void start_counting(void) {
  static GfBackend counting;
  if (!on_cuda() && MALLOC_IS_REPLACED)
    skip_case("AddressSanitizer hides malloc's figures");
  if (!on_cuda() || real_backend)
    return;
  g_autofree char *warning = NULL;
  GfDevice *device = gf_device_open(GF_BACKEND_CUDA, NULL, &warning, NULL);
  real_backend = device->backend;
  counting = *real_backend;
  counting.allocate = count_allocation;
  counting.release = count_release;
  device->backend = &counting;
}

static Usage usage(void) {
  struct mallinfo2 heap = mallinfo2();
  gint64 in_use = (gint64)(heap.uordblks + heap.hblkhd);
  int made = g_atomic_int_get(&allocations);
  return (Usage){made, made - g_atomic_int_get(&releases), on_cuda() ? 0 : in_use};
}

static void assert_no_more_heap(Usage before) {
  gint64 growth = usage().heap_bytes - before.heap_bytes;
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
    {"framebatch frames=700 ! pixelhist min=0 max=256 interval=5000", 1000},
    /* A picture is a buffer, so a million would be slow. */
    {"gpurender", 4},
};

static void ten_times_the_frames_take_no_more_memory(int row) {
  start_counting();
  Rig *rig = rig_new_whole("%s ! fakesink async=false", lines[row].line);
  push_zeros(rig, 100, lines[row].frames_per_buffer, 4);
  Usage before = usage();
  push_zeros(rig, 900, lines[row].frames_per_buffer, 4);
  rig_finish(rig);
  fail_unless_equals_int(rig_stat(rig, NULL, "frames"), 1000L * lines[row].frames_per_buffer);
  fail_unless(usage().allocations - before.allocations <= SPARE_BLOCKS);
  assert_no_more_heap(before);
}

static void restarts_and_new_caps_leak_nothing(int row) {
  start_counting();
  Rig *rig = rig_new_whole("%s ! fakesink async=false", lines[row].line);
  Usage before = {0};
  for (int run = 0; run < 12; run++) {
    if (run == 4)
      before = usage();
    push_zeros(rig, 2, 2, 1024);
    push_zeros(rig, 2, 2, 512);
    rig_finish(rig);
    rig_stop(rig);
  }
  fail_unless_equals_int(usage().blocks, before.blocks);
  assert_no_more_heap(before);
}

TEST_MAIN(SLOW_CASES(ten_times_the_frames_take_no_more_memory, lines),
          CASES(restarts_and_new_caps_leak_nothing, lines))
