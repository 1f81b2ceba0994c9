#include "plugins/sciio/late-error.h"

#include "gst/gpufft/messages.h"

#define MOST_WAIT_FOR_READER (500 * G_TIME_SPAN_MILLISECOND)

/* A pad that passes nothing on: a sink's, or an application's own. */
typedef struct {
  GfLateError *owner;
  GstPad *pad;
  gulong probe;
  int has_ended; /* atomic */
} Outlet;

/* Counted, since a probe may still be running when it is removed. */
struct GfLateError {
  GstElement *source;
  GError *error;
  GPtrArray *outlets;
  int awaited, is_posted; /* atomic */
};

static void clear(gpointer data) {
  GfLateError *self = data;
  gst_object_unref(self->source);
  g_error_free(self->error);
  g_ptr_array_unref(self->outlets);
}

static void release_owner(gpointer outlet) {
  g_atomic_rc_box_release_full(((Outlet *)outlet)->owner, clear);
}

static GstBus *ref_application_bus(GstElement *element) {
  g_autoptr(GstObject) parent = gst_object_get_parent(GST_OBJECT(element));
  return parent ? ref_application_bus(GST_ELEMENT(parent)) : gst_element_get_bus(element);
}

/* An application may see an error ahead of its turn, as gst-launch-1.0 does, and then never reads
 * the counts and warnings that were posted before it. */
static void let_messages_be_read(GstElement *element) {
  g_autoptr(GstBus) bus = ref_application_bus(element);
  gint64 deadline = g_get_monotonic_time() + MOST_WAIT_FOR_READER;
  while (bus && gst_bus_have_pending(bus) && g_get_monotonic_time() < deadline)
    g_usleep(G_TIME_SPAN_MILLISECOND);
}

static void post_once(GfLateError *self) {
  if (g_atomic_int_compare_and_exchange(&self->is_posted, FALSE, TRUE))
    gf_post_error(self->source, self->error);
}

static void note_end(Outlet *outlet) {
  GfLateError *self = outlet->owner;
  if (g_atomic_int_compare_and_exchange(&outlet->has_ended, FALSE, TRUE) &&
      g_atomic_int_dec_and_test(&self->awaited)) {
    let_messages_be_read(self->source);
    post_once(self);
  }
}

static gulong add_probe(Outlet *outlet, GstPadProbeCallback callback) {
  g_atomic_rc_box_acquire(outlet->owner);
  return gst_pad_add_probe(outlet->pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, callback, outlet,
                           release_owner);
}

static GstPadProbeReturn follow_other_probes(GstPad *pad, GstPadProbeInfo *info, gpointer outlet) {
  note_end(outlet);
  return GST_PAD_PROBE_REMOVE;
}

/* The elements on the way have added probes since, which post their final counts. One that is
 * added now runs after those, for the same event. */
static GstPadProbeReturn await_eos(GstPad *pad, GstPadProbeInfo *info, gpointer outlet) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
    add_probe(outlet, follow_other_probes);
  return GST_PAD_PROBE_OK;
}

typedef struct {
  GHashTable *seen; /* source pads, which branches share once a muxer has joined them */
  GfLateError *owner;
  gboolean leads_on;
} Search;

/* FALSE has gst_pad_forward go on to the next pad. */
static gboolean find_outlets(GstPad *source_pad, gpointer data) {
  Search *search = data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(source_pad);
  search->leads_on |= peer != NULL;
  if (!peer || !g_hash_table_add(search->seen, source_pad))
    return FALSE;
  Search beyond = {search->seen, search->owner, FALSE};
  gst_pad_forward(peer, find_outlets, &beyond);
  if (!beyond.leads_on) {
    Outlet outlet = {.owner = search->owner, .pad = g_steal_pointer(&peer)};
    g_ptr_array_add(search->owner->outlets, g_memdup2(&outlet, sizeof outlet));
  }
  return FALSE;
}

static gboolean has_had_eos(GstPad *pad) {
  g_autoptr(GstEvent) eos = gst_pad_get_sticky_event(pad, GST_EVENT_EOS, 0);
  return eos != NULL;
}

GfLateError *gf_late_error_new(GstPad *source_pad, const GError *error) {
  GfLateError *self = g_atomic_rc_box_new(GfLateError);
  *self = (GfLateError){.source = gst_pad_get_parent_element(source_pad),
                        .error = g_error_copy(error),
                        .outlets = g_ptr_array_new_with_free_func(g_free)};
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  find_outlets(source_pad, &(Search){seen, self, FALSE});
  self->awaited = (int)self->outlets->len;
  for (guint i = 0; i < self->outlets->len; i++) {
    Outlet *outlet = self->outlets->pdata[i];
    outlet->probe = add_probe(outlet, await_eos);
    if (has_had_eos(outlet->pad))
      note_end(outlet);
  }
  if (self->outlets->len == 0)
    post_once(self);
  return self;
}

void gf_late_error_end(GfLateError *self) {
  for (guint i = 0; i < self->outlets->len; i++) {
    Outlet *outlet = self->outlets->pdata[i];
    gst_pad_remove_probe(outlet->pad, outlet->probe);
    gst_object_unref(outlet->pad);
  }
  post_once(self);
  g_atomic_rc_box_release_full(self, clear);
}
