#include "gst/gpufft/eos-watch.h"

typedef struct {
  GstPad *pad;
  gulong probe;
} End;

/* Counted, since a probe may still be running when it is removed. */
struct GfEosWatch {
  GstElement *element;
  void (*on_arrival)(GstElement *element);
  GArray *ends;
  int awaited, has_told; /* atomic */
};

static void clear_watch(gpointer watch) {
  gst_object_unref(((GfEosWatch *)watch)->element);
}

static void release_watch(gpointer watch) {
  g_atomic_rc_box_release_full(watch, clear_watch);
}

static void tell(GfEosWatch *watch) {
  if (g_atomic_int_compare_and_exchange(&watch->has_told, FALSE, TRUE))
    watch->on_arrival(watch->element);
}

static GstPadProbeReturn note_event(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GfEosWatch *watch = data;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS && g_atomic_int_dec_and_test(&watch->awaited))
    tell(watch);
  return GST_PAD_PROBE_OK;
}

/* Behind a muxer, EOS waits for other streams. */
static gboolean joins_streams(GstPad *sink_pad) {
  g_autoptr(GstElement) element = gst_pad_get_parent_element(sink_pad);
  return element && !GST_IS_BIN(element) && element->numsinkpads > 1;
}

/* FALSE has gst_pad_forward go on to the next pad. */
static gboolean find_ends(GstPad *source_pad, gpointer data) {
  GArray *ends = data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(source_pad);
  guint known = ends->len;
  if (peer && !joins_streams(peer))
    gst_pad_forward(peer, find_ends, ends);
  if (peer && ends->len == known)
    g_array_append_vals(ends, &(End){g_steal_pointer(&peer), 0}, 1);
  return FALSE;
}

GfEosWatch *gf_eos_watch_new(GstPad *source_pad, void (*on_arrival)(GstElement *element)) {
  GArray *ends = g_array_new(FALSE, FALSE, sizeof(End));
  find_ends(source_pad, ends);
  GfEosWatch *watch = g_atomic_rc_box_new(GfEosWatch);
  *watch =
      (GfEosWatch){gst_pad_get_parent_element(source_pad), on_arrival, ends, (int)ends->len, FALSE};
  for (guint i = 0; i < ends->len; i++) {
    End *end = &g_array_index(ends, End, i);
    end->probe = gst_pad_add_probe(end->pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_event,
                                   g_atomic_rc_box_acquire(watch), release_watch);
  }
  if (ends->len == 0)
    tell(watch);
  return watch;
}

void gf_eos_watch_end(GfEosWatch *watch) {
  for (guint i = 0; i < watch->ends->len; i++) {
    End *end = &g_array_index(watch->ends, End, i);
    gst_pad_remove_probe(end->pad, end->probe);
    gst_object_unref(end->pad);
  }
  g_array_unref(watch->ends);
  tell(watch);
  release_watch(watch);
}
