#include "gst/gpufft/runner.h"

#include "gst/gpufft/allocator.h"
#include "gst/gpufft/plan-ahead.h"

/* So that a run of days, whose messages nobody reads, does not grow. */
#define MOST_MESSAGES 10000

/* GLib calls the system even if nobody waits, which shows beside a GPU's time for a frame. */
static void tell(GfRunner *runner) {
  if (runner->waiters > 0)
    g_cond_broadcast(&runner->changed);
}

static gboolean await_change(GfRunner *runner, gint64 deadline) {
  runner->waiters++;
  gboolean in_time = g_cond_wait_until(&runner->changed, &runner->lock, deadline);
  runner->waiters--;
  return in_time;
}

static void unlock_and_tell(GfRunner *runner) {
  tell(runner);
  g_mutex_unlock(&runner->lock);
}

/* Takes `error`. */
static void fail(GfRunner *runner, GError *error) {
  g_mutex_lock(&runner->lock);
  if (!runner->error)
    runner->error = g_steal_pointer(&error);
  unlock_and_tell(runner);
  g_clear_error(&error);
}

static GstFlowReturn on_output(GstPad *tap, GstObject *parent, GstBuffer *buffer) {
  GfRunner *runner = gst_pad_get_element_private(tap);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(tap);
  g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, NULL, NULL);
  gst_buffer_unref(buffer);

  g_mutex_lock(&runner->lock);
  /* A source is held back here. An application is held back before it pushes, where it can be told
   * that it waits for itself. */
  while (!runner->open.feed && runner->outputs.length >= runner->backlog && !runner->finishing &&
         !runner->stopped)
    await_change(runner, g_get_monotonic_time() + G_TIME_SPAN_HOUR);
  /* A stop drops the output. To refuse it would keep a tee from feeding the branches that save. */
  if (!runner->stopped) {
    GfOutput output = {g_steal_pointer(&sample), runner->input_is_on_gpu};
    g_queue_push_tail(&runner->outputs, g_memdup2(&output, sizeof output));
  }
  unlock_and_tell(runner);
  return GST_FLOW_OK;
}

static gboolean on_event(GstPad *tap, GstObject *parent, GstEvent *event) {
  GfRunner *runner = gst_pad_get_element_private(tap);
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
  GfRunner *runner = data;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR)
    fail(runner, gf_error_of_message(message));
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

/* The job is a sample, or the runner itself for the end. */
static void feed(gpointer job, gpointer data) {
  GfRunner *runner = data;
  g_autoptr(GError) error = NULL;
  if (job == runner) {
    gf_feeder_push_end(runner->feeder);
  } else {
    gf_feeder_push(runner->feeder, job, &error);
    gst_sample_unref(job);
  }
  g_mutex_lock(&runner->lock);
  /* A stop sends EOS ahead of a push that is under way, whose failure then means nothing. */
  if (!runner->error && !runner->stopped)
    runner->error = g_steal_pointer(&error);
  runner->feeding = FALSE;
  unlock_and_tell(runner);
}

void gf_runner_push(GfRunner *runner, GstSample *sample) {
  gboolean is_on_gpu = gf_buffer_get_gpu(gst_sample_get_buffer(sample)) != NULL;
  g_mutex_lock(&runner->lock);
  runner->input_is_on_gpu = is_on_gpu;
  runner->feeding = TRUE;
  g_mutex_unlock(&runner->lock);
  /* Handing a buffer to another thread takes as long as a GPU does over a whole frame. */
  if (gf_feeder_may_block(runner->feeder, sample))
    g_thread_pool_push(runner->feeding_thread, sample, NULL);
  else
    feed(sample, runner);
}

void gf_runner_finish(GfRunner *runner) {
  g_mutex_lock(&runner->lock);
  if (!runner->finishing) {
    runner->finishing = runner->feeding = TRUE;
    g_thread_pool_push(runner->feeding_thread, runner, NULL);
  }
  unlock_and_tell(runner);
}

/* Of the pipeline, or else of the description. */
static GfRunner *new_runner(GstElement *pipeline, const char *description, guint backlog,
                            GError **error) {
  GfRunner *runner = g_new0(GfRunner, 1);
  g_mutex_init(&runner->lock);
  g_cond_init(&runner->changed);
  runner->backlog = backlog;
  runner->feeding_thread = g_thread_pool_new(feed, runner, 1, FALSE, NULL);
  if (pipeline ? !gf_open_pipeline_init_for(&runner->open, pipeline, on_output, error)
               : !gf_open_pipeline_init(&runner->open, description, on_output, error)) {
    gf_runner_free(runner);
    return NULL;
  }
  if (runner->open.tap) {
    gst_pad_set_element_private(runner->open.tap, runner);
    gst_pad_set_event_function(runner->open.tap, on_event);
  }
  runner->tap_has_ended = !runner->open.tap;
  runner->sinks_have_ended = !GST_OBJECT_FLAG_IS_SET(runner->open.pipeline, GST_ELEMENT_FLAG_SINK);
  runner->feeder = gf_feeder_new(&runner->open);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(runner->open.pipeline), on_message, runner, NULL);
  return runner;
}

GfRunner *gf_runner_new(const char *description, guint backlog, GError **error) {
  return new_runner(NULL, description, backlog, error);
}

GfRunner *gf_runner_new_for(GstElement *pipeline, guint backlog, GError **error) {
  return new_runner(pipeline, NULL, backlog, error);
}

gboolean gf_runner_start(GfRunner *runner, GError **error) {
  if (gst_element_set_state(runner->open.pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    fail(runner, g_error_new(GF_ERROR, GF_ERROR_SETTINGS, "The pipeline did not start"));
  return gf_runner_check(runner, error);
}

gboolean gf_runner_plan_ahead(GfRunner *runner, GstCaps *caps, GError **error) {
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(runner->open.pipeline), NULL, NULL, NULL);
  gboolean ok = gf_plan_ahead(&runner->open, caps, error);
  gf_runner_stop(runner);
  return ok;
}

static void free_output(gpointer output) {
  gst_sample_unref(((GfOutput *)output)->sample);
  g_free(output);
}

void gf_runner_stop(GfRunner *runner) {
  g_mutex_lock(&runner->lock);
  runner->stopped = TRUE;
  unlock_and_tell(runner);
  if (runner->open.pipeline)
    gst_element_set_state(runner->open.pipeline, GST_STATE_NULL);
  for (GfOutput *output = NULL; (output = gf_runner_pop(runner, &runner->outputs));)
    free_output(output);
}

void gf_runner_free(GfRunner *runner) {
  gf_runner_stop(runner);
  g_thread_pool_free(runner->feeding_thread, FALSE, TRUE);
  g_clear_pointer(&runner->feeder, gf_feeder_free);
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

gboolean gf_runner_check(GfRunner *runner, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  if (!runner->error)
    return !runner->stopped || gf_fail(error, GF_ERROR_SETTINGS, "The pipeline is closed");
  runner->error_was_told = TRUE;
  g_propagate_error(error, g_error_copy(runner->error));
  return FALSE;
}

gboolean gf_runner_has_fed(const GfRunner *runner) {
  return !runner->feeding;
}

gboolean gf_runner_has_room(const GfRunner *runner) {
  return runner->outputs.length < runner->backlog || runner->finishing;
}

gboolean gf_runner_has_ended(const GfRunner *runner) {
  return runner->tap_has_ended && runner->sinks_have_ended;
}

gboolean gf_runner_can_answer_pull(const GfRunner *runner) {
  return runner->outputs.length > 0 || gf_runner_has_ended(runner);
}

gboolean gf_runner_wait(GfRunner *runner, GfRunnerCondition condition, gint64 microseconds) {
  gint64 deadline = g_get_monotonic_time() + microseconds;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  while (!condition(runner) && !runner->error && !runner->stopped)
    if (microseconds <= 0 || !await_change(runner, deadline))
      return FALSE;
  return TRUE;
}

gpointer gf_runner_pop(GfRunner *runner, GQueue *queue) {
  g_mutex_lock(&runner->lock);
  gpointer head = g_queue_pop_head(queue);
  if (head)
    tell(runner);
  g_mutex_unlock(&runner->lock);
  return head;
}
