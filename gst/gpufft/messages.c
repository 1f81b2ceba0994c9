#include "gst/gpufft/messages.h"

#include <unistd.h>

/* Takes `text`. */
static void post(gpointer element, GstMessageType type, GQuark domain, int code, char *text) {
  gst_element_message_full(element, type, domain, code, text, NULL, __FILE__, GST_FUNCTION,
                           __LINE__);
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
  if (!program || !g_str_has_prefix(program, "gst-launch") || gettid() == getpid())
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

static GstObject *ref_pipeline_of(gpointer element) {
  GstObject *outermost = gst_object_ref(element);
  for (GstObject *parent = NULL; (parent = gst_object_get_parent(outermost)); outermost = parent)
    gst_object_unref(outermost);
  return outermost;
}

void gf_forget_device_fault(gpointer element) {
  g_autoptr(GstObject) pipeline = ref_pipeline_of(element);
  g_object_set_data(G_OBJECT(pipeline), FAULT_STATE, GINT_TO_POINTER(FAULT_UNKNOWN));
}

static void post_device_fault(gpointer element, const GError *error) {
  g_autoptr(GstObject) outermost = ref_pipeline_of(element);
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
    post_device_fault(element, error);
  else
    post_error(element, error);
}

void gf_post_warning(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  post(element, GST_MESSAGE_WARNING, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
       g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

void gf_post_info(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  post(element, GST_MESSAGE_INFO, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
       g_strdup_vprintf(format, arguments));
  va_end(arguments);
}
