/* When pixelhist outputs, and its action signals. */
#include "tests/support/support.h"

#define PIXELHIST "pixelhist bins=8 min=0 max=256"

static Array *some_frames(int count) {
  return array_random("uint8", count, 3, 5);
}

static Array *counts_of(const Array *frames, int first, int count) {
  return expected_histogram(array_frames(frames, first, count), 8, 0, 256);
}

static GstSample *snapshot(Rig *rig) {
  GstSample *sample = NULL;
  g_signal_emit_by_name(rig_element(rig, "pixelhist"), "snapshot", &sample);
  return keep_mini_object(sample);
}

static GstSample *get_pixel(Rig *rig, int x, int y) {
  GstSample *sample = NULL;
  g_signal_emit_by_name(rig_element(rig, "pixelhist"), "get-pixel", x, y, &sample);
  return keep_mini_object(sample);
}

static gboolean snapshot_into(Rig *rig, GstBuffer *buffer) {
  gboolean done = FALSE;
  g_signal_emit_by_name(rig_element(rig, "pixelhist"), "snapshot-into", buffer, &done);
  return done;
}

static const struct {
  int frames, frames_per_buffer, interval;
  gboolean cumulative;
} intervals[] = {{10, 1, 4, TRUE}, {10, 1, 4, FALSE}, {8, 1, 4, TRUE},  {8, 3, 4, FALSE},
                 {11, 7, 2, TRUE}, {11, 7, 2, FALSE}, {3, 1, 1, FALSE}, {3, 2, 100, TRUE}};

static void outputs_every_interval_and_what_is_new_at_the_end(int row) {
  int total = intervals[row].frames, interval = intervals[row].interval;
  const Array *frames = some_frames(total);
  Rig *rig = rig_new(PIXELHIST " interval=%d cumulative=%d", interval, intervals[row].cumulative);
  rig_push(rig, array_with(frames, text("frames-per-buffer=%d", intervals[row].frames_per_buffer)));
  fail_unless_equals_int(rig_waiting(rig), total / interval);
  rig_finish(rig);
  for (int start = 0; start < total; start += interval) {
    int oldest = intervals[row].cumulative ? 0 : start, end = MIN(start + interval, total);
    const Array *got = rig_pull(rig);
    assert_same(got, counts_of(frames, oldest, end - oldest));
    assert_caps(got->caps, text("interval=%d", interval));
    fail_unless_equals_uint64(got->buffer->offset, oldest);
    fail_unless_equals_uint64(got->buffer->offset_end, end);
  }
  fail_unless_equals_int(rig_waiting(rig), 0);
  fail_unless_equals_uint64(rig_stat(rig, NULL, "counted"), array_count(frames));
  rig_stop(rig);
  assert_quiet(rig);
}

static void a_snapshot_covers_every_frame_so_far(int row) {
  const Array *frames = some_frames(9);
  Rig *rig = rig_new(PIXELHIST " batch=64");
  fail_unless(rig_start(rig));
  fail_unless(!snapshot(rig) && !get_pixel(rig, 0, 0));
  rig_push(rig, array_frames(frames, 0, 5));
  GstSample *early = snapshot(rig);
  rig_push(rig, array_frames(frames, 5, 4));
  assert_same(array_from_sample(snapshot(rig)), counts_of(frames, 0, 9));
  assert_same(array_from_sample(early), counts_of(frames, 0, 5));
  assert_same(rig_pull_all(rig, "out"), counts_of(frames, 0, 9));
  assert_same(array_from_sample(snapshot(rig)), counts_of(frames, 0, 9));
}

static void fills_only_a_fitting_writable_buffer(int row) {
  const Array *frames = some_frames(5);
  Rig *rig = rig_new(PIXELHIST " batch=64");
  rig_push(rig, frames);
  gsize size = sizeof(guint32[3][5][8]);
  GstBuffer *buffer = keep_mini_object(gst_buffer_new_and_alloc(size));
  fail_unless(snapshot_into(rig, buffer));
  guint32 counts[3][5][8];
  gst_buffer_extract(buffer, 0, counts, size);
  assert_same(array_from_bytes("uint32", 3, 5, 8, counts), counts_of(frames, 0, 5));

  fail_if(snapshot_into(rig, keep_mini_object(gst_buffer_new_and_alloc(size - 4))));
  fail_if(snapshot_into(rig, keep_mini_object(gst_buffer_new_and_alloc(size + 4))));
  fail_if(snapshot_into(rig, keep_mini_object(gst_buffer_ref(buffer))));
  assert_quiet(rig);
}

static void gives_a_pixel_of_the_region(int row) {
  const Array *frames = some_frames(30);
  Rig *rig = rig_new(PIXELHIST " roi=1,1,3,2 batch=64 counter=uint16");
  rig_push(rig, frames);
  const Array *got = array_from_sample(get_pixel(rig, 2, 1));
  assert_caps(got->caps, "format=uint16, width=1, height=1, bins=8, min=0.0, max=256.0");
  assert_same(got, counts_of(array_crop(frames, 3, 2, 1, 1), 0, 30));
  fail_if(get_pixel(rig, 3, 0) || get_pixel(rig, 0, 2));
  fail_if(get_pixel(rig, -1, 0) || get_pixel(rig, 0, -1));
}

static void reset_forgets_counted_and_waiting_frames(int row) {
  const Array *frames = some_frames(11);
  Rig *rig = rig_new(PIXELHIST " batch=4");
  rig_push(rig, array_frames(frames, 0, 6));
  g_signal_emit_by_name(rig_element(rig, NULL), "reset");
  fail_unless_equals_uint64(rig_stat(rig, NULL, "counted"), 0);
  assert_same(array_from_sample(snapshot(rig)), array_zeros("uint32", 3, 5, 8));
  rig_push(rig, array_frames(frames, 6, 5));
  assert_same(rig_pull_all(rig, "out"), counts_of(frames, 6, 5));
  fail_unless_equals_int(rig_stat(rig, NULL, "counted"), 75);
}

static void signals_work_after_an_error(int row) {
  const Array *frames = some_frames(5);
  Rig *rig = rig_new(PIXELHIST " batch=64");
  rig_push(rig, frames);
  fail_if(rig_push_buffer(rig, frames->caps, gst_buffer_new_and_alloc(7)) == GST_FLOW_OK);
  assert_same(array_from_sample(snapshot(rig)), counts_of(frames, 0, 5));
}

static void snapshots_from_another_thread_hold_whole_frames(int row) {
  const Array *frames = array_with(some_frames(400), "frames-per-buffer=2");
  Rig *rig = rig_new("queue ! " PIXELHIST " batch=6");
  for (int first = 0; first < 400; first += 20) {
    rig_push(rig, array_frames(frames, first, 20));
    GstSample *sample = snapshot(rig);
    const Array *got = sample ? array_from_sample(sample) : NULL;
    int seen = got ? (int)creal(array_sum(got)) / 15 : 0;
    if (seen > 0)
      assert_same(got, counts_of(frames, 0, seen));
  }
  assert_same(rig_pull_all(rig, "out"), counts_of(frames, 0, 400));
}

static void new_frames_first_output_what_was_counted(int row) {
  const Array *runs[] = {some_frames(5), array_random("uint8", 4, 6, 2),
                         array_uniform("float32", 3, 6, 2, 0, 256)};
  Rig *rig = rig_new(PIXELHIST);
  for (int i = 0; i < 3; i++)
    rig_push(rig, runs[i]);
  rig_finish(rig);
  for (int i = 0; i < 3; i++)
    assert_same(rig_pull(rig), counts_of(runs[i], 0, runs[i]->frames));
  assert_quiet(rig);
}

static void other_new_caps_keep_the_counts(int row) {
  const Array *frames = some_frames(12);
  Rig *rig = rig_new(PIXELHIST);
  rig_push(rig, array_frames(frames, 0, 5));
  rig_push(rig, array_with(array_frames(frames, 5, 7), "framerate=5/1, frames-per-buffer=4"));
  assert_same(rig_pull_all(rig, "out"), counts_of(frames, 0, 12));
}

static void stopping_warns_of_frames_never_output(int row) {
  Rig *rig = rig_new(PIXELHIST " interval=20");
  rig_push(rig, some_frames(37));
  rig_stop(rig);
  assert_one_message(rig, GST_MESSAGE_WARNING, "17");
}

static void a_flush_drops_the_counts_with_a_warning(int row) {
  Rig *rig = rig_new(PIXELHIST);
  rig_push(rig, some_frames(37));
  rig_flush(rig);
  assert_one_message(rig, GST_MESSAGE_WARNING, "37");
  rig_push(rig, some_frames(4));
  assert_same(rig_pull_all(rig, "out"), counts_of(some_frames(4), 0, 4));
}

static void reaches_indices_past_32_bits(int row) {
  Array *frame = array_zeros("uint16", 1, 512, 1024);
  for (gsize i = 0; i < array_count(frame); i++)
    frame->values[i] = i < array_count(frame) - 2048 ? 10000 : (double)(i % 9973);
  Rig *rig = rig_new("pixelhist bins=10000 min=0 max=10000 counter=uint8");
  if (rig_try_push(rig, frame) != GST_FLOW_OK) {
    assert_one_message(rig, GST_MESSAGE_ERROR, "free");
    skip_case("5.2 GB of memory are not free");
  }
  rig_push(rig, frame);
  /* The last two pixels are where the first two would land if an index wrapped. */
  static const int pixels[][2] = {{1023, 511}, {0, 510}, {582, 92}, {583, 90}};
  for (gsize i = 0; i < G_N_ELEMENTS(pixels); i++) {
    const Array *sample = array_crop(frame, pixels[i][0], pixels[i][1], 1, 1);
    assert_same(array_from_sample(get_pixel(rig, pixels[i][0], pixels[i][1])),
                expected_histogram(array_join(sample, sample), 10000, 0, 10000));
  }
}

static void the_result_lies_in_the_last_segment(int row) {
  Rig *rig = rig_new("pixelhist bins=4 min=0 max=65536");
  const Array *frames = array_with(array_random("uint16", 3, 2, 3), "framerate=10/1");
  rig_push(rig, frames);
  GstSegment later;
  gst_segment_init(&later, GST_FORMAT_TIME);
  later.start = 300 * GST_MSECOND;
  fail_unless(gst_pad_push_event(rig_pad(rig), gst_event_new_segment(&later)));
  rig_push(rig, frames);
  rig_finish(rig);
  const Array *got = rig_pull(rig);
  assert_same(got, expected_histogram(array_join(frames, frames), 4, 0, 65536));
  fail_unless_equals_uint64(GST_BUFFER_PTS(got->buffer), later.start);
}

TEST_MAIN(CASE(the_result_lies_in_the_last_segment),
          CASES(outputs_every_interval_and_what_is_new_at_the_end, intervals),
          CASE(a_snapshot_covers_every_frame_so_far), CASE(fills_only_a_fitting_writable_buffer),
          CASE(gives_a_pixel_of_the_region), CASE(reset_forgets_counted_and_waiting_frames),
          CASE(signals_work_after_an_error), CASE(snapshots_from_another_thread_hold_whole_frames),
          CASE(new_frames_first_output_what_was_counted), CASE(other_new_caps_keep_the_counts),
          CASE(stopping_warns_of_frames_never_output),
          CASE(a_flush_drops_the_counts_with_a_warning), SLOW_CASE(reaches_indices_past_32_bits))
