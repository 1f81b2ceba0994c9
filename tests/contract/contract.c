/* What GStreamer, and an application, may expect of every element. */
#include "tests/contract/stand.h"

static void every_element_is_a_subject(int row) {
  fail_unless(subjects[FILTERS - 1].role == FILTER && subjects[FILTERS].role != FILTER);
  static const char *const plugins[] = {"gpufft", "sciio"};
  for (gsize i = 0; i < G_N_ELEMENTS(plugins); i++)
    for (const char *const *name = elements_of(plugins[i]); *name; name++) {
      /* It takes no frames, and tests/sciio/test_picturesink.py has its own cases. */
      gboolean is_listed = g_str_equal(*name, "picturesink");
      for (int subject = 0; subject < SUBJECTS; subject++)
        is_listed |= g_str_equal(subjects[subject].factory, *name);
      fail_unless(is_listed, "Add %s to tests/contract/subjects.c", *name);
    }
}

static GRand *new_dice(int row) {
  return keep(g_rand_new_with_seed(test_setting("SEED", 0) * SUBJECTS + row),
              (GDestroyNotify)g_rand_free);
}

/* Often not at all, so that a change comes while the last is still under way. */
static void dawdle(GRand *dice) {
  if (g_rand_boolean(dice))
    g_usleep(g_rand_int_range(dice, 0, 1500));
}

static void slow_down(Stand *stand, int index) {
  g_usleep(200);
}

static void takes_states_in_any_order(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 16, .on_frame = slow_down});
  GRand *dice = new_dice(row);
  for (int step = 0; step < 40; step++) {
    GstState state = g_rand_int_range(dice, GST_STATE_NULL, GST_STATE_PLAYING + 1);
    fail_unless(stand_set_state(stand, state));
    dawdle(dice);
    assert_no_error(stand);
    if (state <= GST_STATE_READY)
      assert_start_of_output(stand);
  }
  assert_runs_again(stand);
}

/* As it is for a moment in every stop. */
static void is_flushing_once_its_source_pad_is(int row) {
  const Stand *stand = stand_new(&subjects[row], (Setup){.frames = 8});
  Rig *rig = rig_new("%s", stand->subject->line);
  rig_pad(rig);
  gst_pad_set_active(rig_element(rig, NULL)->srcpads->data, FALSE);
  GstFlowReturn flow = rig_try_push(rig, stand->frames);
  fail_unless(flow == GST_FLOW_FLUSHING || flow == GST_FLOW_OK, "%s", gst_flow_get_name(flow));
  fail_unless_equals_int(rig_count_messages(rig, GST_MESSAGE_ERROR), 0);
}

static void loses_nothing_in_a_pause(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 48, .on_frame = slow_down});
  GRand *dice = new_dice(row);
  for (int step = 0; step < 30; step++) {
    fail_unless(stand_set_state(stand, step % 2 ? GST_STATE_PLAYING : GST_STATE_PAUSED));
    stand_settle(stand);
    dawdle(dice);
  }
  stand_finish(stand);
  assert_whole_output(stand);
}

static void wait_until_paused(Stand *stand) {
  stand_settle(stand);
  fail_unless(stand_set_state(stand, GST_STATE_PAUSED));
  stand_settle(stand);
}

static void assert_output_from(Stand *stand, int first) {
  const Array *all = stand->frames;
  /* A frame's number tells which of the two distances it is at. */
  if (strstr(stand->subject->line, "distances="))
    first += first % 2;
  GBytes *expected =
      undisturbed_output(stand, array_join(array_frames(all, 0, stand->subject->learns),
                                           array_frames(all, first, all->frames - first)));
  GBytes *got = stand_output(stand, 0);
  gsize size = g_bytes_get_size(expected), total = g_bytes_get_size(got);
  /* A recording keeps what came before the seek. */
  gsize start = stand->subject->role == FILE_SINK && total > size ? total - size : 0;
  g_autoptr(GBytes) end = g_bytes_new_from_bytes(got, start, total - start);
  fail_unless(g_bytes_equal(end, expected), "%s is wrong from frame %d: %zu bytes, not %zu",
              stand->subject->line, first, total - start, size);
}

static void refuses_a_seek_and_goes_on(Stand *stand) {
  wait_until_paused(stand);
  fail_if(stand_seek(stand, 3));
  stand_finish(stand);
  assert_whole_output(stand);
}

static void starts_afresh_at_a_seek(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 16, .on_frame = slow_down});
  if (stand->subject->role == SIMULATOR || stand->subject->role == DETECTOR) {
    refuses_a_seek_and_goes_on(stand);
    return;
  }
  stand_finish(stand);
  rig_forget(stand->rig);
  fail_unless(stand_seek(stand, 6));
  stand_finish(stand);
  assert_output_from(stand, 6);

  GRand *dice = new_dice(row);
  for (int step = 0; step < 20; step++) {
    fail_unless(stand_seek(stand, g_rand_int_range(dice, 0, 20)));
    dawdle(dice);
  }
  /* GstBin keeps an EOS that comes while it pauses, and would post it after the next seek. */
  stand_wait_for_eos_at_the_sink(stand);
  wait_until_paused(stand);
  fail_unless(stand_seek(stand, 9));
  stand_settle(stand);
  fail_unless(stand_seek(stand, 2));
  stand_settle(stand);
  assert_no_error(stand);
  rig_forget(stand->rig);
  stand_finish(stand);
  assert_output_from(stand, 2);
}

#define FLUSHED_FRAMES 7

static void flush_downstream(Stand *stand, int index) {
  GstPad *outlet = stand->source->srcpads->data;
  if (index != FLUSHED_FRAMES)
    return;
  /* Any pipeline can hang if its sink is flushed while the others are still going to PLAYING. One
   * whose sink has had nothing yet is not on its way there, and the wait runs out. */
  gst_element_get_state(rig_pipeline(stand->rig), NULL, NULL, 2 * GST_SECOND);
  gst_pad_send_event(outlet->peer, gst_event_new_flush_start());
  gst_pad_send_event(outlet->peer, gst_event_new_flush_stop(FALSE));
  gst_pad_send_event(outlet->peer, gst_pad_get_sticky_event(outlet, GST_EVENT_SEGMENT, 0));
}

/* It loses the frame that was on its way, if there was one. */
static void flush_the_source(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 16});
  wait_until_paused(stand);
  fail_unless(gst_element_send_event(stand->source, gst_event_new_flush_start()));
  fail_unless(gst_element_send_event(stand->source, gst_event_new_flush_stop(TRUE)));
  stand_finish(stand);
  assert_output_from(stand, stand->subject->role != DETECTOR);
}

static void goes_on_after_a_flush_with_no_seek(int row) {
  if (subjects[row].role != FILTER && subjects[row].role != FILE_SINK) {
    flush_the_source(row);
    return;
  }
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 16, .on_frame = flush_downstream});
  stand_finish(stand);
  assert_output_from(stand, FLUSHED_FRAMES);
}

static GstPadProbeReturn drop(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_PAD_PROBE_DROP;
}

static void assert_ends_with_no_output(Stand *stand) {
  if (stand->subject->role == FILE_SINK) {
    fail_unless(stand_set_state(stand, GST_STATE_PLAYING));
    rig_try_finish(stand->rig);
    assert_one_message(stand->rig, GST_MESSAGE_ERROR, "was not written");
  } else {
    stand_finish(stand);
  }
  fail_unless_equals_uint64(g_bytes_get_size(stand_output(stand, 0)), 0);
  fail_unless(stand_set_state(stand, GST_STATE_READY));
}

static void ends_with_no_frames(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 8});
  int usual = 0;
  g_object_get(stand->source, "num-buffers", &usual, NULL);
  g_object_set(stand->source, "num-buffers", 0, NULL);
  assert_ends_with_no_output(stand);
  g_object_set(stand->source, "num-buffers", usual, NULL);

  /* This time there are caps and a segment. */
  GstPad *outlet = stand->source->srcpads->data;
  gulong probe = gst_pad_add_probe(outlet, GST_PAD_PROBE_TYPE_BUFFER, drop, NULL, NULL);
  assert_ends_with_no_output(stand);
  gst_pad_remove_probe(outlet, probe);
  assert_runs_again(stand);
}

static void follows_new_caps(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 8, .changes_caps = TRUE});
  stand_finish(stand);
  assert_whole_output(stand);
  assert_runs_again(stand);
}

static void name_the_device(Stand *stand, int index) {
  if (index == stand->setup.frames)
    set_from_text(stand->element,
                  strstr(stand->subject->line, "device=0,0") ? "device=0, 0" : "device=0");
}

/* It is the one in use. tests/gpufft/devices.c has the moves to another. */
static void goes_on_when_its_device_is_named(int row) {
  Stand *stand = stand_new(&subjects[row],
                           (Setup){.frames = 8, .changes_caps = TRUE, .on_frame = name_the_device});
  stand_finish(stand);
  assert_whole_output(stand);
}

static void shares_a_tee(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 24, .branches = TRUE});
  wait_until_paused(stand);
  stand_finish(stand);
  assert_whole_output(stand);
}

/* The element that ends the stream comes before a sink, which has to get a buffer or fail. */
static const char *end_early(int row, const char *how) {
  return text("identity name=last %s=%d", how, subjects[row].role == FILE_SINK ? 2 : 1);
}

static void lets_downstream_end_the_stream(int row) {
  Stand *stand =
      stand_new(&subjects[row], (Setup){.frames = 24, .last = end_early(row, "eos-after")});
  stand_finish(stand);
  assert_start_of_output(stand);
}

static void adds_no_error_to_that_of_downstream(int row) {
  Stand *stand =
      stand_new(&subjects[row], (Setup){.frames = 24, .last = end_early(row, "error-after")});
  stand_set_state(stand, GST_STATE_PLAYING);
  rig_try_finish(stand->rig);
  stand_set_state(stand, GST_STATE_READY);
  assert_one_message(stand->rig, GST_MESSAGE_ERROR, "as requested");
  set_from_text(rig_element(stand->rig, "last"), "error-after=-1");
  assert_runs_again(stand);
}

static const char *complaint_about(const Subject *subject) {
  return subject->role == FILE_SINK ? strchr(subject->wrong, '=') + 1 : subject->wrong;
}

static void refuses_a_wrong_setting_until_it_is_mended(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 8});
  const char *right = apply_setting(stand->element, stand->subject->wrong);
  fail_if(stand_set_state(stand, GST_STATE_PLAYING));
  assert_one_message(stand->rig, GST_MESSAGE_ERROR, complaint_about(stand->subject));
  apply_setting(stand->element, right);
  assert_runs_again(stand);
}

enum { FRAMES_BEFORE_IT_IS_WRONG = 9 };

static void make_it_wrong(Stand *stand, int index) {
  if (index == FRAMES_BEFORE_IT_IS_WRONG)
    set_from_text(stand->element, stand->subject->wrong);
}

/* Where the source's EOS overtakes the stop, an element still gives what it had gathered. */
static gboolean gave_result_of_first_frames(Stand *stand) {
  return stand->subject->role == FILTER &&
         g_bytes_equal(
             stand_output(stand, 0),
             undisturbed_output(stand, array_frames(stand->frames, 0, FRAMES_BEFORE_IT_IS_WRONG)));
}

static void stops_at_a_wrong_setting_in_mid_stream(int row) {
  Stand *stand = stand_new(&subjects[row], (Setup){.frames = 24, .on_frame = make_it_wrong});
  const char *right = apply_setting(stand->element, stand->subject->wrong);
  apply_setting(stand->element, right);
  stand_set_state(stand, GST_STATE_PLAYING);
  rig_try_finish(stand->rig);
  stand_set_state(stand, GST_STATE_READY);
  Role role = stand->subject->role;
  if (role == SIMULATOR) /* which takes such settings only as it starts */
    assert_whole_output(stand);
  else
    assert_one_message(stand->rig, GST_MESSAGE_ERROR, complaint_about(stand->subject));
  if (!gave_result_of_first_frames(stand))
    assert_start_of_output(stand);
  stand->setup.on_frame = NULL;
  apply_setting(stand->element, right);
  assert_runs_again(stand);
}

/* Under 100 bytes a restart, so that one leaked buffer, event or caps would show. */
#define SPARE_BYTES 65536

static void restarts_a_thousand_times(int row) {
  const Subject *subject = &subjects[row];
  if (on_gpu())
    intercept_device();
  int restarts = test_setting("RESTARTS", on_gpu() ? 100 : 1000);
  /* Stopping a live source takes 50 ms. */
  if (!is_first_of_its_element(subject) || subject->role == DETECTOR)
    restarts /= 10;
  Stand *stand = stand_new(subject, (Setup){.frames = 4});
  Usage before = {0};
  /* The caches of Cairo 1.18 fill over its first hundred or so plots. */
  int to_warm_up = plots_histograms(subject) ? 200 : 10;
  for (int run = 0; run <= to_warm_up + restarts; run++) {
    guint mark = keep_mark();
    assert_runs_again(stand);
    fail_unless(stand_set_state(stand, run % 2 ? GST_STATE_READY : GST_STATE_NULL));
    release_since(mark);
    if (run == to_warm_up)
      before = current_usage();
  }
  Usage after = current_usage();
  fail_unless_equals_int(after.blocks, before.blocks);
  fail_unless(after.descriptors <= before.descriptors + 2, "%d files are open, and %d were",
              after.descriptors, before.descriptors);
  fail_unless(after.heap_bytes - before.heap_bytes < SPARE_BYTES,
              "%s: the heap grew by %" G_GINT64_FORMAT " bytes in %d restarts", subject->line,
              after.heap_bytes - before.heap_bytes, restarts);
}

TEST_MAIN(CASE(every_element_is_a_subject), FIRST_CASES(takes_states_in_any_order, SUBJECTS),
          FIRST_CASES(is_flushing_once_its_source_pad_is, FILTERS),
          FIRST_CASES(loses_nothing_in_a_pause, SUBJECTS),
          FIRST_CASES(starts_afresh_at_a_seek, SUBJECTS),
          FIRST_CASES(goes_on_after_a_flush_with_no_seek, SUBJECTS),
          FIRST_CASES(ends_with_no_frames, SUBJECTS), FIRST_CASES(follows_new_caps, SUBJECTS),
          FIRST_CASES(goes_on_when_its_device_is_named, FILTERS),
          FIRST_CASES(shares_a_tee, SUBJECTS),
          FIRST_CASES(lets_downstream_end_the_stream, SUBJECTS),
          FIRST_CASES(adds_no_error_to_that_of_downstream, SUBJECTS),
          FIRST_CASES(refuses_a_wrong_setting_until_it_is_mended, SUBJECTS),
          FIRST_CASES(stops_at_a_wrong_setting_in_mid_stream, SUBJECTS),
          SLOW_FIRST_CASES(restarts_a_thousand_times, SUBJECTS))
