#include "python/native/runner.h"

#include "gst/gpufft/plan-ahead.h"
#include "python/native/feeder.h"

/* So that a run of days, whose messages nobody reads, does not grow. */
#define MOST_MESSAGES 10000

static void unlock_and_tell(Runner *runner) {
  g_cond_broadcast(&runner->changed);
  g_mutex_unlock(&runner->lock);
}

static GstFlowReturn on_output(GstPad *tap, GstObject *parent, GstBuffer *buffer) {
  Runner *runner = gst_pad_get_element_private(tap);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(tap);
  g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, NULL, NULL);
  gst_buffer_unref(buffer);

  g_mutex_lock(&runner->lock);
  /* A source is held back here. An application is held back before it pushes, where it can be told
   * that it waits for itself. */
  while (!runner->open.feed && runner->outputs.length >= runner->backlog && !runner->finishing &&
         !runner->stopped)
    g_cond_wait(&runner->changed, &runner->lock);
  /* A stop drops the output. To refuse it would keep a tee from feeding the branches that save. */
  if (!runner->stopped) {
    Output output = {g_steal_pointer(&sample), runner->input_is_on_gpu};
    g_queue_push_tail(&runner->outputs, g_memdup2(&output, sizeof output));
  }
  unlock_and_tell(runner);
  return GST_FLOW_OK;
}

static gboolean on_event(GstPad *tap, GstObject *parent, GstEvent *event) {
  Runner *runner = gst_pad_get_element_private(tap);
  g_mutex_lock(&runner->lock);
  runner->tap_has_ended |= GST_EVENT_TYPE(event) == GST_EVENT_EOS;
  unlock_and_tell(runner);
  gst_event_unref(event);
  return TRUE;
}

static void keep_message(GQueue *queue, GstMessage *message) {
  g_queue_push_tail(queue, gst_message_ref(message));
  if (queue->length > MOST_MESSAGES)
    gst_message_unref(g_queue_pop_head(queue));
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer data) {
  Runner *runner = data;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR)
    runner_fail(runner, gf_error_of_message(message));
  g_mutex_lock(&runner->lock);
  runner->sinks_have_ended |= type == GST_MESSAGE_EOS;
  if (type == GST_MESSAGE_WARNING)
    keep_message(&runner->warnings, message);
  if (type == GST_MESSAGE_WARNING || type == GST_MESSAGE_INFO || type == GST_MESSAGE_ELEMENT)
    keep_message(&runner->messages, message);
  unlock_and_tell(runner);
  gst_message_unref(message);
  return GST_BUS_DROP;
}

Runner *runner_new(const char *description, guint backlog, GError **error) {
  Runner *runner = g_new0(Runner, 1);
  g_mutex_init(&runner->lock);
  g_cond_init(&runner->changed);
  runner->backlog = backlog;
  if (!gf_open_pipeline_init(&runner->open, description, on_output, error)) {
    runner_free(runner);
    return NULL;
  }
  if (runner->open.tap) {
    gst_pad_set_element_private(runner->open.tap, runner);
    gst_pad_set_event_function(runner->open.tap, on_event);
  }
  runner->tap_has_ended = !runner->open.tap;
  runner->sinks_have_ended = !GST_OBJECT_FLAG_IS_SET(runner->open.pipeline, GST_ELEMENT_FLAG_SINK);
  runner->feeder = feeder_new(runner);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(runner->open.pipeline), on_message, runner, NULL);
  return runner;
}

gboolean runner_start(Runner *runner, GError **error) {
  if (gst_element_set_state(runner->open.pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    runner_fail(runner, g_error_new(GF_ERROR, GF_ERROR_SETTINGS, "The pipeline did not start"));
  return runner_check(runner, error);
}

gboolean runner_plan_ahead(Runner *runner, GstCaps *caps, GError **error) {
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(runner->open.pipeline), NULL, NULL, NULL);
  gboolean ok = gf_plan_ahead(&runner->open, caps, error);
  runner_stop(runner);
  return ok;
}

static void free_output(gpointer output) {
  gst_sample_unref(((Output *)output)->sample);
  g_free(output);
}

void runner_stop(Runner *runner) {
  g_mutex_lock(&runner->lock);
  runner->stopped = TRUE;
  unlock_and_tell(runner);
  if (runner->open.pipeline)
    gst_element_set_state(runner->open.pipeline, GST_STATE_NULL);
  for (Output *output = NULL; (output = runner_pop(runner, &runner->outputs));)
    free_output(output);
}

void runner_free(Runner *runner) {
  runner_stop(runner);
  g_clear_pointer(&runner->feeder, feeder_free);
  if (runner->open.pipeline)
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(runner->open.pipeline), NULL, NULL, NULL);
  gf_open_pipeline_clear(&runner->open);
  g_queue_clear_full(&runner->messages, (GDestroyNotify)gst_message_unref);
  g_queue_clear_full(&runner->warnings, (GDestroyNotify)gst_message_unref);
  g_clear_error(&runner->error);
  g_cond_clear(&runner->changed);
  g_mutex_clear(&runner->lock);
  g_free(runner);
}

void runner_fail(Runner *runner, GError *error) {
  g_mutex_lock(&runner->lock);
  if (!runner->error)
    runner->error = g_steal_pointer(&error);
  unlock_and_tell(runner);
  g_clear_error(&error);
}

gboolean runner_check(Runner *runner, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  if (!runner->error)
    return !runner->stopped || gf_fail(error, GF_ERROR_SETTINGS, "The pipeline is closed");
  runner->error_was_told = TRUE;
  g_propagate_error(error, g_error_copy(runner->error));
  return FALSE;
}

gboolean runner_has_fed(const Runner *runner) {
  return !runner->feeding;
}

gboolean runner_has_room(const Runner *runner) {
  return runner->outputs.length < runner->backlog || runner->finishing;
}

gboolean runner_has_ended(const Runner *runner) {
  return runner->tap_has_ended && runner->sinks_have_ended;
}

gboolean runner_can_answer_pull(const Runner *runner) {
  return runner->outputs.length > 0 || runner_has_ended(runner);
}

gboolean runner_wait(Runner *runner, RunnerCondition condition, gint64 microseconds) {
  gint64 deadline = g_get_monotonic_time() + microseconds;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  while (!condition(runner) && !runner->error && !runner->stopped)
    if (microseconds <= 0 || !g_cond_wait_until(&runner->changed, &runner->lock, deadline))
      return FALSE;
  return TRUE;
}

gpointer runner_pop(Runner *runner, GQueue *queue) {
  g_mutex_lock(&runner->lock);
  gpointer head = g_queue_pop_head(queue);
  if (head)
    g_cond_broadcast(&runner->changed);
  g_mutex_unlock(&runner->lock);
  return head;
}
