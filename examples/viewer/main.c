/* Focusing by hand: plays a pipeline, whose window's arrow keys move its gpufresnel's distance.
 *
 *   viewer               a simulated hologram, which is sharp at -10 mm
 *   viewer PIPELINE...   as for gst-launch-1.0
 */
#include "focus-keys.h"

#include <glib-unix.h>

#define SIMULATION                                                                                 \
  "frametestsrc is-live=true ! video/x-sciframe,width=640,height=480 "                             \
  "! gpufresnel wavelength=532e-9 distance=-8e-3 output=amplitude "                                \
  "! gpurender ! videoconvert ! autovideosink sync=false"

typedef struct {
  gboolean ended, failed;
} Viewer;

static gboolean on_message(GstBus *bus, GstMessage *message, gpointer data) {
  Viewer *viewer = data;
  g_autoptr(GError) problem = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning(message, &problem, NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error(message, &problem, NULL);
    viewer->failed = TRUE;
  }
  if (problem)
    g_printerr("%s: %s\n", GST_MESSAGE_SRC_NAME(message), problem->message);
  viewer->ended |= viewer->failed || GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS;
  return G_SOURCE_CONTINUE;
}

/* With EOS, a branch that records finishes its file. A second Ctrl-C ends the program at once. */
static gboolean on_interrupt(gpointer pipeline) {
  gst_element_send_event(pipeline, gst_event_new_eos());
  return G_SOURCE_REMOVE;
}

static GstElement *find_fresnel(GstElement *pipeline) {
  if (!GST_IS_PIPELINE(pipeline))
    return NULL;
  g_autoptr(GstIterator) all =
      gst_bin_iterate_all_by_element_factory_name(GST_BIN(pipeline), "gpufresnel");
  g_auto(GValue) first = G_VALUE_INIT;
  return gst_iterator_next(all, &first) == GST_ITERATOR_OK ? g_value_dup_object(&first) : NULL;
}

static gboolean play(GstElement *pipeline) {
  Viewer viewer = {0};
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_add_watch(bus, on_message, &viewer);
  g_unix_signal_add(SIGINT, on_interrupt, pipeline);
  gboolean started = gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  while (!viewer.ended && (started || g_main_context_pending(NULL)))
    g_main_context_iteration(NULL, TRUE);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_bus_remove_watch(bus);
  return started && !viewer.failed;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = argc > 1 ? gst_parse_launchv((const char **)argv + 1, &error)
                                            : gst_parse_launch(SIMULATION, &error);
  if (pipeline)
    gst_object_ref_sink(pipeline);
  g_autoptr(GstElement) fresnel = find_fresnel(pipeline);
  if (error || !fresnel) {
    g_printerr("%s\nUsage: viewer [SOURCE ! gpufresnel ... ! gpurender ! videoconvert ! "
               "autovideosink]\n",
               error ? error->message : "That is no pipeline with a gpufresnel");
    return 1;
  }
  focus_keys_attach(fresnel);
  g_printerr("In the window, Up and Down move the focus, and Left and Right change the step.\n");
  return !play(pipeline);
}
