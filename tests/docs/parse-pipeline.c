/* Builds the pipeline that its arguments describe, as gst-launch-1.0 does, and never starts it. */
#include <gst/gst.h>

int main(int argc, char **argv) {
  gst_init(NULL, NULL);
  g_autoptr(GError) error = NULL;
  GstElement *pipeline =
      gst_parse_launchv_full((const char **)argv + 1, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline)
    gst_object_unref(gst_object_ref_sink(pipeline));
  if (error)
    g_printerr("%s\n", error->message);
  return error != NULL;
}
