#include "gst/gpufft/messages.h"

#include "gst/gpufft/graph.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Takes `text`. */
static void post(gpointer element, GstMessageType type, GQuark domain, int code, char *text) {
  gst_element_message_full(element, type, domain, code, text, NULL, __FILE__, GST_FUNCTION,
                           __LINE__);
}

/* Kept with the pipeline. */
#define HAS_FAILED "gst-gpufft-failed"

gboolean gf_run_has_failed(gpointer element) {
  g_autoptr(GstElement) pipeline = gf_ref_pipeline_of(element);
  return g_object_get_data(G_OBJECT(pipeline), HAS_FAILED) != NULL;
}

gboolean gf_mark_run_as_failed(gpointer element) {
  g_autoptr(GstElement) pipeline = gf_ref_pipeline_of(element);
  return g_object_replace_data(G_OBJECT(pipeline), HAS_FAILED, NULL, GINT_TO_POINTER(TRUE), NULL,
                               NULL);
}

static gboolean note_that_loop_runs(gpointer runs) {
  g_atomic_int_set((int *)runs, TRUE);
  return G_SOURCE_REMOVE;
}

/* gst-launch-1.0 answers an error by quitting its main loop. If that has not started yet, the quit
 * is lost and the program waits for ever: so a streaming thread lets it start. */
static void wait_for_gst_launch(void) {
  static int loop_runs;
  const char *program = g_get_prgname();
  /* glibc has had gettid only since 2.30. */
  if (!program || !g_str_has_prefix(program, "gst-launch") || syscall(SYS_gettid) == getpid())
    return;
  g_idle_add_full(G_PRIORITY_HIGH, note_that_loop_runs, &loop_runs, NULL);
  gint64 deadline = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
  while (!g_atomic_int_get(&loop_runs) && g_get_monotonic_time() < deadline)
    g_usleep(G_TIME_SPAN_MILLISECOND);
}

static void post_error(gpointer element, const GError *error) {
  static const int resource_codes[] = {
      [GF_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
      [GF_ERROR_NO_DEVICE] = GST_RESOURCE_ERROR_NOT_FOUND,
      [GF_ERROR_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [GF_ERROR_DEVICE] = GST_RESOURCE_ERROR_FAILED,
      [GF_ERROR_READ] = GST_RESOURCE_ERROR_READ,
      [GF_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
  };
  gf_mark_run_as_failed(element);
  wait_for_gst_launch();
  char *text = g_utf8_make_valid(error->message, -1);
  if (g_error_matches(error, GF_ERROR, GF_ERROR_INPUT))
    post(element, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, text);
  else
    post(element, GST_MESSAGE_ERROR, GST_RESOURCE_ERROR,
         error->domain == GF_ERROR ? resource_codes[error->code] : GST_RESOURCE_ERROR_FAILED, text);
}

/* Kept with the pipeline. */
typedef enum { FAULT_UNKNOWN, FAULT_BEING_POSTED, FAULT_POSTED } FaultState;
#define FAULT_STATE "gst-gpufft-fault"

void gf_forget_failures(gpointer element) {
  g_autoptr(GstElement) pipeline = gf_ref_pipeline_of(element);
  g_object_set_data(G_OBJECT(pipeline), HAS_FAILED, NULL);
  g_object_set_data(G_OBJECT(pipeline), FAULT_STATE, GINT_TO_POINTER(FAULT_UNKNOWN));
}

void gf_post_device_error(gpointer element, const GError *error) {
  g_autoptr(GstElement) outermost = gf_ref_pipeline_of(element);
  GObject *pipeline = G_OBJECT(outermost);
  gpointer being_posted = GINT_TO_POINTER(FAULT_BEING_POSTED);
  if (g_object_replace_data(pipeline, FAULT_STATE, GINT_TO_POINTER(FAULT_UNKNOWN), being_posted,
                            NULL, NULL)) {
    post_error(element, error);
    g_object_set_data(pipeline, FAULT_STATE, GINT_TO_POINTER(FAULT_POSTED));
    return;
  }
  GST_ERROR_OBJECT(element, "%s", error->message);
  /* The cause must come before a source's vague error. A lock could deadlock a bus handler. */
  gint64 deadline = g_get_monotonic_time() + 2 * G_TIME_SPAN_SECOND;
  while (g_object_get_data(pipeline, FAULT_STATE) == being_posted &&
         g_get_monotonic_time() < deadline)
    g_usleep(G_TIME_SPAN_MILLISECOND);
}

void gf_post_error(gpointer element, const GError *error) {
  if (g_error_matches(error, GF_ERROR, GF_ERROR_DEVICE))
    gf_post_device_error(element, error);
  else
    post_error(element, error);
}

void gf_post_warning(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  post(element, GST_MESSAGE_WARNING, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
       g_utf8_make_valid(text, -1));
}

/* gst-launch-1.0 prints only the debug text of an info, so that is the same text. GStreamer's own
 * helper would put a file and a line before it. */
void gf_post_info(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autoptr(GError) info =
      g_error_new_valist(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, format, arguments);
  va_end(arguments);
  g_autofree char *text = g_strdup_printf("%s: %s", GST_OBJECT_NAME(element), info->message);
  gst_element_post_message(element, gst_message_new_info(element, info, text));
}
