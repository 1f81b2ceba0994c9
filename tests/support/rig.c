#include "tests/support/rig.h"

#include "tests/support/cases.h"

/* Only a hang reaches this, also under a sanitizer. */
#define PATIENCE (90 * G_TIME_SPAN_SECOND)
/* Sets of message types. */
#define ERRORS ((guint)GST_MESSAGE_ERROR)
#define PROBLEMS (ERRORS | (guint)GST_MESSAGE_WARNING)
#define ENDINGS (ERRORS | (guint)GST_MESSAGE_EOS)
#define NOTED (PROBLEMS | ENDINGS | (guint)GST_MESSAGE_INFO | (guint)GST_MESSAGE_ELEMENT)

typedef struct {
  Rig *rig;
  GQueue samples;
} Output;

static const char *const sink_names[] = {"out", "out2"};

struct Rig {
  const char *line;
  GstElement *pipeline;
  GstPad *pad;
  gboolean started, eos_sent, segment_sent;
  guint64 next_frame;

  GMutex lock; /* over the rest */
  GCond changed;
  Output outputs[G_N_ELEMENTS(sink_names)];
  GPtrArray *messages;
  guint seen;
};

/* Sources and queues answer a refused push with "Internal data stream error". */
static gboolean follows_the_cause(const Rig *rig, GstMessage *message) {
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR || !(rig->seen & ERRORS))
    return FALSE;
  const GstStructure *details = NULL;
  gst_message_parse_error_details(message, &details);
  return details && gst_structure_has_field(details, "flow-return");
}

static GstBusSyncReply note_message(GstBus *bus, GstMessage *message, gpointer data) {
  Rig *rig = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  if (((guint)GST_MESSAGE_TYPE(message) & NOTED) && !GST_MESSAGE_TYPE_IS_EXTENDED(message) &&
      !follows_the_cause(rig, message)) {
    g_ptr_array_add(rig->messages, gst_message_ref(message));
    rig->seen |= (guint)GST_MESSAGE_TYPE(message);
    g_cond_broadcast(&rig->changed);
  }
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static GstPadProbeReturn collect(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Output *output = data;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&output->rig->lock);
  g_queue_push_tail(&output->samples, gst_sample_new(info->data, caps, NULL, NULL));
  g_cond_broadcast(&output->rig->changed);
  return GST_PAD_PROBE_OK;
}

void rig_forget(Rig *rig) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  for (gsize i = 0; i < G_N_ELEMENTS(sink_names); i++)
    g_queue_clear_full(&rig->outputs[i].samples, (GDestroyNotify)gst_mini_object_unref);
  g_ptr_array_set_size(rig->messages, 0);
  rig->seen = 0;
  rig->next_frame = 0;
  rig->eos_sent = rig->segment_sent = FALSE;
}

void rig_stop(Rig *rig) {
  gst_element_set_state(rig->pipeline, GST_STATE_NULL);
  if (rig->pad)
    gst_pad_set_active(rig->pad, FALSE);
  rig->started = FALSE;
}

void rig_destroy(Rig *rig) {
  if (!rig->pipeline)
    return;
  rig_stop(rig);
  g_ptr_array_set_size(rig->messages, 0);
  gst_clear_object(&rig->pad);
  gst_clear_object(&rig->pipeline);
}

static void rig_free(gpointer data) {
  Rig *rig = data;
  rig_destroy(rig);
  rig_forget(rig);
  g_ptr_array_unref(rig->messages);
  g_free(rig);
}

static Rig *build(const char *format, va_list arguments, const char *ending) G_GNUC_PRINTF(1, 0);
static Rig *build(const char *format, va_list arguments, const char *ending) {
  g_autofree char *start = g_strdup_vprintf(format, arguments);
  const char *line = text("%s%s", start, ending);
  GError *error = NULL;
  GstElement *pipeline = gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  fail_unless(error == NULL, "%s: %s", line, error->message);

  Rig *rig = keep(g_new0(Rig, 1), rig_free);
  rig->line = line;
  rig->pipeline = gst_object_ref_sink(pipeline);
  rig->messages = g_ptr_array_new_with_free_func((GDestroyNotify)gst_mini_object_unref);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_set_sync_handler(bus, note_message, rig, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS(sink_names); i++) {
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), sink_names[i]);
    rig->outputs[i].rig = rig;
    if (sink)
      gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, collect, &rig->outputs[i],
                        NULL);
  }
  g_autoptr(GstPad) inlet = gst_bin_find_unlinked_pad(GST_BIN(pipeline), GST_PAD_SINK);
  if (inlet) {
    rig->pad = gst_object_ref_sink(gst_pad_new("test", GST_PAD_SRC));
    fail_unless_equals_int(gst_pad_link(rig->pad, inlet), GST_PAD_LINK_OK);
  }
  return rig;
}

#define BUILD_FROM_ARGUMENTS(rig, ending)                                                          \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  (rig) = build(format, arguments, ending);                                                        \
  va_end(arguments)

Rig *rig_new(const char *format, ...) {
  Rig *rig = NULL;
  BUILD_FROM_ARGUMENTS(rig, " ! " SINK("out"));
  return rig;
}

Rig *rig_new_whole(const char *format, ...) {
  Rig *rig = NULL;
  BUILD_FROM_ARGUMENTS(rig, "");
  return rig;
}

Array *process(const Array *input, const char *format, ...) {
  Rig *rig = NULL;
  BUILD_FROM_ARGUMENTS(rig, " ! " SINK("out"));
  if (input)
    rig_push(rig, input);
  Array *output = rig_pull_all(rig, "out");
  assert_quiet(rig);
  rig_destroy(rig);
  return output;
}

Array *process_in_double(const Array *input, const char *element) {
  Array *output = process(input, "%s precision=double", element);
  if (on_cuda())
    assert_close_at(output, process(input, "%s precision=double backend=cpu", element),
                    DOUBLE_TOLERANCE, element);
  return output;
}

GstElement *rig_element(Rig *rig, const char *name) {
  for (GList *link = g_list_last(GST_BIN_CHILDREN(rig->pipeline)); link; link = link->prev) {
    GstElement *element = link->data;
    const GstPad *inlet = element->sinkpads ? element->sinkpads->data : NULL;
    if (name ? g_str_equal(name, GST_OBJECT_NAME(element)) ||
                   g_str_equal(name, GST_OBJECT_NAME(gst_element_get_factory(element)))
             : !inlet || inlet->peer == rig->pad)
      return element;
  }
  ck_abort_msg("%s has no element %s", rig->line, name);
  return NULL;
}

void rig_set(Rig *rig, const char *property, const char *value) {
  GObject *element = G_OBJECT(rig_element(rig, NULL));
  fail_unless(g_object_class_find_property(G_OBJECT_GET_CLASS(element), property) != NULL,
              "There is no property %s", property);
  gst_util_set_object_arg(element, property, value);
}

gboolean rig_start(Rig *rig) {
  rig_forget(rig);
  rig->started = TRUE;
  if (gst_element_set_state(rig->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  if (rig->pad) {
    gst_pad_set_active(rig->pad, TRUE);
    gst_pad_push_event(rig->pad, gst_event_new_stream_start("test"));
  }
  return TRUE;
}

GstStateChangeReturn rig_set_state(Rig *rig, GstState state) {
  rig->started = TRUE;
  return gst_element_set_state(rig->pipeline, state);
}

GstElement *rig_pipeline(Rig *rig) {
  return rig->pipeline;
}

GstPad *rig_pad(Rig *rig) {
  if (!rig->started)
    fail_unless(rig_start(rig), "%s does not start: %s", rig->line, rig_messages(rig, PROBLEMS));
  return rig->pad;
}

GstFlowReturn rig_push_buffer(Rig *rig, GstCaps *caps, GstBuffer *buffer) {
  GstPad *pad = rig_pad(rig);
  g_autoptr(GstCaps) last = gst_pad_get_current_caps(pad);
  if (!last || !gst_caps_is_strictly_equal(last, caps))
    gst_pad_push_event(pad, gst_event_new_caps(caps));
  if (!rig->segment_sent) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(pad, gst_event_new_segment(&segment));
    rig->segment_sent = TRUE;
  }
  return gst_pad_push(pad, buffer);
}

GstFlowReturn rig_try_push(Rig *rig, const Array *array) {
  const GstStructure *fields = gst_caps_get_structure(array->caps, 0);
  int batch = 1, frames = 0, seconds = 1;
  gst_structure_get_int(fields, "frames-per-buffer", &batch);
  gst_structure_get_fraction(fields, "framerate", &frames, &seconds);
  rig_pad(rig);

  GstFlowReturn flow = GST_FLOW_OK;
  for (int first = 0; first < array->frames && flow == GST_FLOW_OK; first += batch) {
    Array part = *array;
    part.frames = MIN(batch, array->frames - first);
    part.values = &AT(array, first, 0, 0);
    GstBuffer *buffer = array_to_buffer(&part);
    buffer->offset = rig->next_frame;
    buffer->offset_end = rig->next_frame += part.frames;
    if (frames > 0) {
      buffer->pts = gst_util_uint64_scale(buffer->offset, seconds * GST_SECOND, frames);
      buffer->duration = gst_util_uint64_scale(part.frames, seconds * GST_SECOND, frames);
    }
    flow = rig_push_buffer(rig, array->caps, buffer);
  }
  return flow;
}

void rig_push(Rig *rig, const Array *array) {
  GstFlowReturn flow = rig_try_push(rig, array);
  fail_unless(flow == GST_FLOW_OK, "%s: %s: %s", rig->line, gst_flow_get_name(flow),
              rig_messages(rig, PROBLEMS));
}

void rig_flush(Rig *rig) {
  gst_pad_push_event(rig_pad(rig), gst_event_new_flush_start());
  gst_pad_push_event(rig_pad(rig), gst_event_new_flush_stop(TRUE));
  rig->segment_sent = rig->eos_sent = FALSE;
}

/* Until the end, an error, or a sample at `output`, which may be NULL. */
static void wait_for(Rig *rig, const Output *output) {
  gint64 deadline = g_get_monotonic_time() + PATIENCE;
  gboolean in_time = TRUE;
  g_mutex_lock(&rig->lock);
  while (in_time && !(rig->seen & ENDINGS) && !(output && output->samples.length > 0))
    in_time = g_cond_wait_until(&rig->changed, &rig->lock, deadline);
  g_mutex_unlock(&rig->lock);
  fail_unless(in_time, "%s hangs", rig->line);
}

void rig_try_finish(Rig *rig) {
  if (rig_pad(rig) && !rig->eos_sent)
    gst_pad_push_event(rig->pad, gst_event_new_eos());
  rig->eos_sent = TRUE;
  wait_for(rig, NULL);
}

static void assert_none(Rig *rig, GstMessageType type) {
  fail_unless(rig_count_messages(rig, type) == 0, "%s: %s", rig->line, rig_messages(rig, type));
}

void rig_finish(Rig *rig) {
  rig_try_finish(rig);
  assert_none(rig, GST_MESSAGE_ERROR);
}

static Output *output_named(Rig *rig, const char *sink) {
  return &rig->outputs[g_str_equal(sink, sink_names[1])];
}

static int count_samples(const Output *output) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&output->rig->lock);
  return (int)output->samples.length;
}

GstSample *rig_pull_sample(Rig *rig, const char *sink) {
  Output *output = output_named(rig, sink);
  if (count_samples(output) == 0)
    rig_pad(rig);
  wait_for(rig, output);
  g_mutex_lock(&rig->lock);
  GstSample *sample = g_queue_pop_head(&output->samples);
  g_mutex_unlock(&rig->lock);
  fail_unless(sample != NULL, "%s gives no buffer. %s", rig->line, rig_messages(rig, PROBLEMS));
  return keep_mini_object(sample);
}

Array *rig_pull(Rig *rig) {
  return array_from_sample(rig_pull_sample(rig, "out"));
}

Array *rig_pull_all(Rig *rig, const char *sink) {
  rig_finish(rig);
  const Array *first = array_from_sample(rig_pull_sample(rig, sink));
  Array *all = keep(g_memdup2(first, sizeof(Array)), g_free);
  GArray *values =
      keep(g_array_new(FALSE, FALSE, sizeof(double complex)), (GDestroyNotify)g_array_unref);
  g_array_append_vals(values, first->values, array_count(first));
  while (output_named(rig, sink)->samples.length > 0) {
    const Array *next = array_from_sample(rig_pull_sample(rig, sink));
    fail_unless(gst_caps_is_equal(next->caps, first->caps), "%s: the caps changed", rig->line);
    g_array_append_vals(values, next->values, array_count(next));
    all->frames += next->frames;
  }
  all->values = (double complex *)values->data;
  return all;
}

int rig_waiting(Rig *rig) {
  return count_samples(&rig->outputs[0]);
}

/* Borrowed until the rig restarts or is destroyed. */
static GPtrArray *messages_of(Rig *rig, guint types) {
  GPtrArray *found = keep(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  for (guint i = 0; i < rig->messages->len; i++)
    if ((guint)GST_MESSAGE_TYPE(rig->messages->pdata[i]) & types)
      g_ptr_array_add(found, rig->messages->pdata[i]);
  return found;
}

int rig_count_messages(Rig *rig, GstMessageType type) {
  return (int)messages_of(rig, type)->len;
}

const char *rig_messages(Rig *rig, GstMessageType type) {
  const GPtrArray *found = messages_of(rig, type);
  const char *lines = "";
  for (guint i = 0; i < found->len; i++) {
    g_autoptr(GError) error = NULL;
    gst_structure_get(gst_message_get_structure(found->pdata[i]), "gerror", G_TYPE_ERROR, &error,
                      NULL);
    lines = text("%s%s%s", lines, i ? "\n" : "", error->message);
  }
  return lines;
}

const GstStructure *rig_element_message(Rig *rig, const char *name) {
  const GPtrArray *found = messages_of(rig, GST_MESSAGE_ELEMENT);
  for (guint i = found->len; i > 0; i--)
    if (gst_message_has_name(found->pdata[i - 1], name))
      return gst_message_get_structure(found->pdata[i - 1]);
  return NULL;
}

void assert_one_message(Rig *rig, GstMessageType type, const char *part) {
  const char *lines = rig_messages(rig, type);
  int count = rig_count_messages(rig, type);
  fail_unless(count == 1 && strstr(lines, part), "%s: wanted one %s with \"%s\", got %d: %s",
              rig->line, gst_message_type_get_name(type), part, count, lines);
}

void assert_quiet(Rig *rig) {
  assert_none(rig, PROBLEMS);
}

static const GValue *stat_value(Rig *rig, const char *element, const char *field, GType type) {
  GstStructure *stats = NULL;
  g_object_get(rig_element(rig, element), "stats", &stats, NULL);
  keep(stats, (GDestroyNotify)gst_structure_free);
  fail_unless(stats && gst_structure_has_field_typed(stats, field, type), "stats has no %s %s",
              g_type_name(type), field);
  return gst_structure_get_value(stats, field);
}

guint64 rig_stat(Rig *rig, const char *element, const char *field) {
  return g_value_get_uint64(stat_value(rig, element, field, G_TYPE_UINT64));
}

const char *rig_stat_text(Rig *rig, const char *element, const char *field) {
  return g_value_get_string(stat_value(rig, element, field, G_TYPE_STRING));
}
