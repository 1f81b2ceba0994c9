#include "command/view/processor.h"

#include "gst/gpufft/element.h"
#include "gst/gpufft/graph.h"
#include "gst/gpufft/open-pipeline.h"

typedef struct {
  GstElement *element;
  const char *name;
  GValue before;
} Change;

struct Processor {
  GfOpenPipeline open;
  GPtrArray *elements;
  GPtrArray *to_restart;
  GArray *on_trial; /* of Change, oldest first */
  gboolean has_worked;
  ProcessorListener listener;
  gpointer listener_data;

  GMutex lock; /* covers the rest, since framebatch's timeout pushes from a thread of its own */
  GstSample *output, *last_input;
};

static void keep(Processor *self, GstSample **place, GstPad *pad, GstBuffer *buffer) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  g_clear_pointer(place, gst_sample_unref);
  *place = gst_sample_new(buffer, caps, NULL, NULL);
}

static GstSample *take(Processor *self, GstSample **place) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  return g_steal_pointer(place);
}

static GstFlowReturn on_output(GstPad *tap, GstObject *parent, GstBuffer *buffer) {
  Processor *self = gst_pad_get_element_private(tap);
  keep(self, &self->output, tap, buffer);
  gst_buffer_unref(buffer);
  return GST_FLOW_OK;
}

static GstPadProbeReturn on_last_input(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Processor *self = data;
  keep(self, &self->last_input, pad, info->data);
  return GST_PAD_PROBE_OK;
}

GstSample *processor_take_output(Processor *self) {
  return take(self, &self->output);
}

GstSample *processor_take_last_input(Processor *self) {
  return take(self, &self->last_input);
}

const GPtrArray *processor_elements(const Processor *self) {
  return self->elements;
}

GstElement *processor_find(const Processor *self, const char *factory_name) {
  for (guint i = self->elements->len; i-- > 0;)
    if (gf_element_is_a(self->elements->pdata[i], factory_name))
      return self->elements->pdata[i];
  return NULL;
}

static void clear_change(gpointer change) {
  g_value_unset(&((Change *)change)->before);
}

void processor_change(Processor *self, GstElement *element, const char *name, const GValue *value) {
  /* A processor that has never worked may need several changes, and has nothing to go back to. */
  if (self->has_worked) {
    Change change = {element, g_intern_string(name), G_VALUE_INIT};
    g_object_get_property(G_OBJECT(element), name, &change.before);
    g_array_append_val(self->on_trial, change);
  }
  g_object_set_property(G_OBJECT(element), name, value);
}

gboolean processor_has_changes_on_trial(const Processor *self) {
  return self->on_trial->len > 0;
}

static void take_changes_back(Processor *self) {
  for (guint i = self->on_trial->len; i-- > 0;) {
    const Change *change = &g_array_index(self->on_trial, Change, i);
    g_object_set_property(G_OBJECT(change->element), change->name, &change->before);
  }
  g_array_set_size(self->on_trial, 0);
}

void processor_restart(Processor *self, GstElement *element) {
  for (guint i = 0; i < self->elements->len; i++) {
    gpointer each = self->elements->pdata[i];
    if ((!element || each == element) && !g_ptr_array_find(self->to_restart, each, NULL))
      g_ptr_array_add(self->to_restart, each);
  }
}

/* A new link has the element before it send its caps again. */
static gboolean restart_now(GstElement *element) {
  GstPad *pad = element->sinkpads->data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  gst_pad_unlink(peer, pad);
  gst_element_set_state(element, GST_STATE_NULL);
  gst_pad_link_full(peer, pad, GST_PAD_LINK_CHECK_NOTHING);
  return gst_element_set_state(element, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
}

static gboolean restart_those_due(Processor *self) {
  for (; self->to_restart->len > 0; g_ptr_array_remove_index(self->to_restart, 0))
    if (!restart_now(self->to_restart->pdata[0]))
      return FALSE;
  return TRUE;
}

void processor_flush(Processor *self) {
  if (!gst_pad_has_current_caps(self->open.feed))
    return;
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(self->open.feed, gst_event_new_flush_start());
  gst_pad_push_event(self->open.feed, gst_event_new_flush_stop(TRUE));
  gst_pad_push_event(self->open.feed, gst_event_new_segment(&segment));
}

/* Returns the first error. */
static GError *read_messages(Processor *self) {
  GError *error = NULL;
  for (GstMessage *message = NULL; (message = gst_bus_pop(GST_ELEMENT_BUS(self->open.pipeline)));) {
    GstMessageType type = GST_MESSAGE_TYPE(message);
    if (type == GST_MESSAGE_ERROR) {
      processor_restart(self, GST_ELEMENT(GST_MESSAGE_SRC(message)));
      if (!error)
        gst_message_parse_error(message, &error, NULL);
    } else if (self->listener && (type == GST_MESSAGE_WARNING || type == GST_MESSAGE_ELEMENT)) {
      self->listener(message, self->listener_data);
    }
    gst_message_unref(message);
  }
  return error;
}

static gboolean push(Processor *self, GstSample *input) {
  GstCaps *caps = gst_sample_get_caps(input);
  g_autoptr(GstCaps) sent = gst_pad_get_current_caps(self->open.feed);
  if (!sent || !gst_caps_is_equal(sent, caps))
    gf_open_pipeline_set_caps(&self->open, caps);
  return gst_pad_push(self->open.feed, gst_buffer_ref(gst_sample_get_buffer(input))) == GST_FLOW_OK;
}

gboolean processor_run(Processor *self, GstSample *input, GError **error) {
  g_autoptr(GstSample) earlier = processor_take_last_input(self);
  gboolean was_taken = restart_those_due(self) && push(self, input);
  GError *cause = read_messages(self);
  if (!was_taken && !cause)
    gf_fail_caps_refused(gst_sample_get_caps(input), &cause);
  if (cause) {
    take_changes_back(self);
    g_propagate_error(error, cause);
    return FALSE;
  }
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (self->last_input) {
    self->has_worked = TRUE;
    g_array_set_size(self->on_trial, 0);
  }
  return TRUE;
}

GstSample *processor_convert(Processor *self, GstSample *input, GError **error) {
  if (!processor_run(self, input, error))
    return NULL;
  g_autoptr(GstSample) no_longer_needed = processor_take_last_input(self);
  GstSample *output = processor_take_output(self);
  if (!output)
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT, "The frame gave no picture");
  return output;
}

static void copy_placement(GstElement *to, GstElement *model) {
  int backend = 0;
  g_autofree char *device = NULL;
  g_object_get(model, "backend", &backend, "device", &device, NULL);
  g_object_set(to, "backend", backend, "device", device, NULL);
}

static gboolean start(Processor *self, GstElement *model, GError **error) {
  for (GstPad *pad = self->open.feed; GST_PAD_PEER(pad) != self->open.tap;) {
    GstElement *next = GST_PAD_PARENT(GST_PAD_PEER(pad));
    g_ptr_array_add(self->elements, next);
    if (model && G_TYPE_CHECK_INSTANCE_TYPE(next, GF_TYPE_ELEMENT))
      copy_placement(next, model);
    pad = next->srcpads->data;
  }
  GstElement *last = self->elements->pdata[self->elements->len - 1];
  gst_pad_add_probe(last->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_last_input, self, NULL);
  gst_pad_set_element_private(self->open.tap, self);
  gst_element_set_state(self->open.pipeline, GST_STATE_PLAYING);
  /* Warnings stay on the bus, for the listener. */
  if (GST_STATE(self->open.pipeline) == GST_STATE_PLAYING)
    return TRUE;
  GError *cause = read_messages(self);
  if (!cause)
    return gf_fail(error, GF_ERROR_SETTINGS, "The view's elements did not start");
  g_propagate_error(error, cause);
  return FALSE;
}

static Processor *new_empty(void) {
  Processor *self = g_new0(Processor, 1);
  g_mutex_init(&self->lock);
  self->elements = g_ptr_array_new();
  self->to_restart = g_ptr_array_new();
  self->on_trial = g_array_new(FALSE, FALSE, sizeof(Change));
  g_array_set_clear_func(self->on_trial, clear_change);
  return self;
}

static gboolean add_in_line(GstBin *bin, const GPtrArray *elements, GError **error) {
  for (guint i = 0; i < elements->len; i++) {
    gst_bin_add(bin, elements->pdata[i]);
    if (i > 0 && !gst_element_link(elements->pdata[i - 1], elements->pdata[i]))
      return gf_fail(error, GF_ERROR_SETTINGS, "%s does not take what %s gives",
                     GST_OBJECT_NAME(elements->pdata[i]), GST_OBJECT_NAME(elements->pdata[i - 1]));
  }
  return TRUE;
}

Processor *processor_new(const GPtrArray *elements, GError **error) {
  Processor *self = new_empty();
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  if (add_in_line(GST_BIN(pipeline), elements, error) &&
      gf_open_pipeline_init_for(&self->open, pipeline, on_output, error) &&
      start(self, NULL, error))
    return self;
  processor_free(self);
  return NULL;
}

Processor *processor_new_beside(GstElement *model, const char *line, GError **error) {
  Processor *self = new_empty();
  if (gf_open_pipeline_init(&self->open, line, on_output, error) && start(self, model, error))
    return self;
  processor_free(self);
  return NULL;
}

void processor_listen(Processor *self, ProcessorListener listener, gpointer data) {
  self->listener = listener;
  self->listener_data = data;
}

void processor_free(Processor *self) {
  gf_open_pipeline_clear(&self->open);
  g_clear_pointer(&self->output, gst_sample_unref);
  g_clear_pointer(&self->last_input, gst_sample_unref);
  g_array_unref(self->on_trial);
  g_ptr_array_unref(self->to_restart);
  g_ptr_array_unref(self->elements);
  g_mutex_clear(&self->lock);
  g_free(self);
}
