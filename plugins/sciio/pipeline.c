#include "plugins/sciio/pipeline.h"

#include "plugins/sciio/elements.h"
#include "plugins/sciio/files/location.h"

#include <sys/stat.h>

/* The element itself, if it is in no bin. */
static GstElement *ref_outermost(GstElement *element) {
  GstObject *outermost = gst_object_ref(GST_OBJECT(element));
  for (GstObject *parent; (parent = gst_object_get_parent(outermost)); outermost = parent)
    gst_object_unref(outermost);
  return GST_ELEMENT(outermost);
}

static gboolean holds(GstElement *pipeline, GCompareFunc compare, gpointer data) {
  if (!GST_IS_BIN(pipeline))
    return FALSE;
  g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(pipeline));
  g_auto(GValue) found = G_VALUE_INIT;
  return gst_iterator_find_custom(elements, compare, &found, data);
}

static gboolean has_file(const GPtrArray *paths, const struct stat *target) {
  struct stat status;
  for (guint i = 0; paths && i < paths->len; i++)
    if (stat(paths->pdata[i], &status) == 0 && status.st_dev == target->st_dev &&
        status.st_ino == target->st_ino)
      return TRUE;
  return FALSE;
}

/* 0 for a stacksrc that reads the file with the status `target`. */
static int compare_source(gconstpointer item, gconstpointer target) {
  GObject *element = g_value_get_object(item);
  if (!GST_IS_STACK_SRC(element))
    return 1;
  g_autofree char *text = NULL;
  g_object_get(element, "location", &text, NULL);
  g_auto(GfLocation) location;
  gf_location_resolve(&location, text ? text : "");
  g_autoptr(GPtrArray) others = gst_stack_src_ref_other_files(GST_STACK_SRC(element));
  return !has_file(location.paths, target) && !has_file(others, target);
}

gboolean gf_pipeline_reads(GstElement *sink, const char *path) {
  g_autoptr(GstElement) pipeline = ref_outermost(sink);
  struct stat target;
  return stat(path, &target) == 0 && holds(pipeline, compare_source, &target);
}

/* 0 for a bin. */
static int compare_bin(gconstpointer item, gconstpointer unused) {
  return !GST_IS_BIN(g_value_get_object(item));
}

/* GstBin forwards EOS only if the last state that it noted was PLAYING, and it notes a state after
 * posting it. Where no sink prerolls, a bin such as decodebin completes PAUSED on its own thread.
 * An application that answers with PLAYING, as gst-launch-1.0 does, can overtake that note, and the
 * pipeline then never ends. Posting PLAYING again puts the note right. */
void gf_pipeline_prepare_for_eos(GstElement *sink) {
  g_autoptr(GstElement) pipeline = ref_outermost(sink);
  GST_OBJECT_LOCK(pipeline);
  gboolean is_playing = GST_STATE(pipeline) == GST_STATE_PLAYING &&
                        GST_STATE_PENDING(pipeline) == GST_STATE_VOID_PENDING;
  GST_OBJECT_UNLOCK(pipeline);
  if (is_playing && holds(pipeline, compare_bin, NULL))
    gst_element_post_message(
        pipeline, gst_message_new_state_changed(GST_OBJECT(pipeline), GST_STATE_PLAYING,
                                                GST_STATE_PLAYING, GST_STATE_VOID_PENDING));
}
