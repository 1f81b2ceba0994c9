/* How framebatch regroups frames. */
#include "tests/support/support.h"

/* Of an odd number of bytes, so that frames within a buffer are not aligned. */
static Array *some_frames(int count) {
  return array_with(array_random("uint8", count, 3, 5), "framerate=10/1");
}

static Array *assert_next_batch(Rig *rig, const Array *frames, int first, int count) {
  Array *got = rig_pull(rig);
  assert_same(got, array_frames(frames, first, count));
  return got;
}

static const struct {
  int total, incoming, frames, hop;
  int batches[6][2]; /* first frame and count */
} groupings[] = {
    {7, 1, 3, 0, {{0, 3}, {3, 3}, {6, 1}}},
    {6, 1, 3, 0, {{0, 3}, {3, 3}}},
    {4, 3, 1, 0, {{0, 1}, {1, 1}, {2, 1}, {3, 1}}},
    {11, 5, 3, 0, {{0, 3}, {3, 3}, {6, 3}, {9, 2}}},
    {9, 2, 7, 0, {{0, 7}, {7, 2}}},
    {2, 1, 5, 0, {{0, 2}}},
    {6, 1, 3, 1, {{0, 3}, {1, 3}, {2, 3}, {3, 3}}},
    {7, 3, 4, 2, {{0, 4}, {2, 4}, {4, 3}}},
    {11, 4, 2, 5, {{0, 2}, {5, 2}, {10, 1}}},
};

static void regroups(int row) {
  const Array *frames = some_frames(groupings[row].total);
  Rig *rig = rig_new("framebatch frames=%d hop=%d", groupings[row].frames, groupings[row].hop);
  rig_push(rig, array_with(frames, text("frames-per-buffer=%d", groupings[row].incoming)));
  rig_finish(rig);
  for (const int (*batch)[2] = groupings[row].batches; (*batch)[1] > 0; batch++) {
    int start = (*batch)[0], count = (*batch)[1];
    const Array *got = assert_next_batch(rig, frames, start, count);
    int length = groupings[row].frames, hop = groupings[row].hop ? groupings[row].hop : length;
    assert_caps(got->caps, text("framerate=%d/%d, frames-per-buffer=%d", 10 * length, hop, length));
    fail_unless_equals_uint64(got->buffer->offset, start);
    fail_unless_equals_uint64(got->buffer->pts, start * GST_SECOND / 10);
  }
  fail_unless_equals_int(rig_waiting(rig), 0);
  assert_quiet(rig);
}

static void keeps_every_format(int row) {
  const Array *frames = array_random(all_formats[row], 5, 3, 5);
  assert_same(process(frames, "framebatch frames=3 ! framebatch frames=2 ! gpuconvert"), frames);
}

static const struct {
  guint64 jump;
  GstBufferFlags flags;
} breaks[] = {{10, 0}, {0, GST_BUFFER_FLAG_DISCONT}};

static void a_break_ends_a_batch(int row) {
  const Array *frames = some_frames(5);
  Rig *rig = rig_new("framebatch frames=3");
  for (int i = 0; i < 5; i++) {
    GstBuffer *buffer = array_to_buffer(array_frames(frames, i, 1));
    buffer->offset = i < 2 ? (guint64)i : i + breaks[row].jump;
    GST_BUFFER_FLAG_SET(buffer, i == 2 ? breaks[row].flags : 0);
    fail_unless_equals_int(rig_push_buffer(rig, frames->caps, buffer), GST_FLOW_OK);
  }
  assert_next_batch(rig, frames, 0, 2);
  const GstBuffer *after = assert_next_batch(rig, frames, 2, 3)->buffer;
  fail_unless_equals_uint64(after->offset, 2 + breaks[row].jump);
  fail_unless(GST_BUFFER_IS_DISCONT(after));
}

static void new_caps_end_a_batch(int row) {
  const Array *before = some_frames(2), *after = array_random("float32", 3, 2, 2);
  Rig *rig = rig_new("framebatch frames=3");
  rig_push(rig, before);
  rig_push(rig, after);
  assert_next_batch(rig, before, 0, 2);
  assert_next_batch(rig, after, 0, 3);
}

static void a_flush_drops_what_waits(int row) {
  const Array *frames = some_frames(5);
  Rig *rig = rig_new("framebatch frames=3");
  rig_push(rig, array_frames(frames, 0, 2));
  rig_flush(rig);
  rig_push(rig, array_frames(frames, 2, 3));
  assert_same(rig_pull_all(rig, "out"), array_frames(frames, 2, 3));
}

static void a_timeout_sends_a_short_buffer(int row) {
  const Array *frames = some_frames(3);
  Rig *rig = rig_new("framebatch frames=100 timeout=0.01");
  for (int i = 0; i < 3; i++) {
    rig_push(rig, array_frames(frames, i, 1));
    assert_next_batch(rig, frames, i, 1);
  }
  rig_finish(rig);
  fail_unless_equals_int(rig_waiting(rig), 0);
}

static void timeouts_that_race_the_stream_lose_nothing(int row) {
  const Array *frames = some_frames(2000);
  assert_same(process(frames, "framebatch frames=50 timeout=0.00002"), frames);
}

static void stops_without_waiting_for_its_timeout(int row) {
  Rig *rig = rig_new("framebatch frames=100 timeout=100000");
  rig_push(rig, some_frames(2));
  rig_stop(rig);
  fail_unless_equals_int(rig_waiting(rig), 0);
}

static GstPadProbeReturn note_gap_end(GstPad *pad, GstPadProbeInfo *info, gpointer end) {
  GstClockTime start = 0, duration = 0;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP) {
    gst_event_parse_gap(info->data, &start, &duration);
    *(GstClockTime *)end = start + duration;
  }
  return GST_PAD_PROBE_OK;
}

/* A sink on the clock waits out a GAP, and would then drop the frames under it as late. */
static void gaps_never_cover_frames_still_to_come(int row) {
  static GstClockTime gap_end = GST_CLOCK_TIME_NONE;
  Rig *rig = rig_new("framebatch frames=4");
  GstPad *pad = keep(gst_element_get_static_pad(rig_element(rig, NULL), "src"), gst_object_unref);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_gap_end, &gap_end, NULL);
  rig_push(rig, array_with(array_random("uint16", 7, 2, 3), "framerate=10/1"));
  fail_unless_equals_uint64(gap_end, 400 * GST_MSECOND);
}

static void sends_the_rest_when_a_segment_is_done(int row) {
  const Array *frames = array_random("uint8", 3, 2, 2);
  Rig *rig = rig_new("framebatch frames=8");
  rig_push(rig, frames);
  gst_pad_push_event(rig_pad(rig), gst_event_new_segment_done(GST_FORMAT_TIME, GST_SECOND));
  fail_unless_equals_int(rig_waiting(rig), 1);
  assert_same(rig_pull(rig), frames);
}

TEST_MAIN(CASE(sends_the_rest_when_a_segment_is_done), CASE(gaps_never_cover_frames_still_to_come),
          CASES(regroups, groupings), CASES(keeps_every_format, all_formats),
          CASES(a_break_ends_a_batch, breaks), CASE(new_caps_end_a_batch),
          CASE(a_flush_drops_what_waits), CASE(a_timeout_sends_a_short_buffer),
          CASE(timeouts_that_race_the_stream_lose_nothing),
          CASE(stops_without_waiting_for_its_timeout))
