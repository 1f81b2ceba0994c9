/* The base class in a stream: caps, buffers, events and queries. */
#include "gst/gpufft/cuda-memory.h"
#include "gst/gpufft/element-private.h"

/* A mutex is not fair, and a busy stream would keep a signal waiting for ever. */
static void lock_for_streaming(GfElement *self) {
  while (g_atomic_int_get(&self->private->waiting) > 0)
    g_thread_yield();
  g_rec_mutex_lock(&self->private->lock);
}

gboolean gf_element_push(GfElement *self, GstBuffer *buffer) {
  GfElementPrivate *private = self->private;
  gf_element_unlock(self);
  GstFlowReturn flow = gst_pad_push(private->source_pad, buffer);
  lock_for_streaming(self);
  private->pushed = TRUE;
  private->flow = flow;
  return flow == GST_FLOW_OK;
}

static void push_event(GfElement *self, GstEvent *event) {
  gf_element_unlock(self);
  gst_pad_push_event(self->private->source_pad, event);
  lock_for_streaming(self);
}

gboolean gf_element_ask_downstream(GfElement *self, GstQuery *query) {
  gf_element_unlock(self);
  gboolean answered = gst_pad_peer_query(self->private->source_pad, query);
  lock_for_streaming(self);
  return answered;
}

static gboolean wait_if_synchronous(GfElement *self, GError **error) {
  return !self->private->common.synchronous || gf_task_finish(&self->task, self->stream, error);
}

GfBlock *gf_element_take_output(GfElement *self, gsize size, GError **error) {
  gsize *capacity = &self->private->output_capacity;
  *capacity = MAX(*capacity, size);
  return gf_allocator_take(self->allocator, *capacity, error);
}

GstBuffer *gf_element_wrap_output(GfElement *self, GfBlock *block, gsize size, GError **error) {
  GstBuffer *buffer =
      wait_if_synchronous(self, error) ? gf_allocator_wrap(self->allocator, block, size) : NULL;
  gf_block_unref(block);
  return buffer;
}

GstBuffer *gf_element_run(GfElement *self, GfInput *input, int first, int count,
                          gsize output_frame_bytes, const void *parameters, gsize parameter_bytes,
                          GError **error) {
  gsize size = count * output_frame_bytes;
  GfSpan frames;
  if (!gf_intake_fetch(self->intake, input, first, count, &frames, error))
    return NULL;
  g_autoptr(GfBlock) block = gf_element_take_output(self, size, error);
  if (!block || !gf_task_run(&self->task, self->stream, frames, gf_span(block, 0), count,
                             parameters, parameter_bytes, error))
    return NULL;
  return gf_element_wrap_output(self, g_steal_pointer(&block), size, error);
}

gboolean gf_element_transform(GfElement *self, GfInput *input, int first, int count,
                              gsize output_frame_bytes, const void *parameters,
                              gsize parameter_bytes, GError **error) {
  GstBuffer *buffer = gf_element_run(self, input, first, count, output_frame_bytes, parameters,
                                     parameter_bytes, error);
  if (!buffer)
    return FALSE;
  gf_stamp(buffer, input, &self->in.frame, first, count);
  return gf_element_push(self, buffer);
}

GstCaps *gf_element_downstream_caps(GfElement *self) {
  g_autoptr(GstCaps) ours = gst_pad_get_pad_template_caps(self->private->source_pad);
  g_autoptr(GstCaps) theirs = gst_pad_peer_query_caps(self->private->source_pad, NULL);
  return gf_prefer_cuda_memory(gst_caps_intersect_full(ours, theirs, GST_CAPS_INTERSECT_FIRST),
                               theirs, self->device);
}

int gf_element_downstream_choice(GfElement *self, const char *field, const char *const *names,
                                 int fallback) {
  g_autoptr(GstCaps) caps = gf_element_downstream_caps(self);
  g_autoptr(GstCaps) with_fallback =
      gst_caps_new_simple(GF_FRAME_MEDIA_TYPE, field, G_TYPE_STRING, names[fallback], NULL);
  if (gst_caps_is_empty(caps) || gst_caps_can_intersect(caps, with_fallback))
    return fallback;
  caps = gst_caps_fixate(caps);
  int asked =
      gf_name_index(names, gst_structure_get_string(gst_caps_get_structure(caps, 0), field));
  return asked == GF_UNSTATED ? fallback : asked;
}

gboolean gf_element_next_takes_half(GfElement *self) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(self->private->source_pad);
  g_autoptr(GstObject) next = peer ? gst_pad_get_parent(peer) : NULL;
  return G_TYPE_CHECK_INSTANCE_TYPE(next, GF_TYPE_ELEMENT) &&
         GF_ELEMENT_GET_CLASS(next)->takes_half_as_whole;
}

void gf_element_set_latency(GfElement *self, GstClockTime latency) {
  GST_OBJECT_LOCK(self);
  gboolean changed = self->private->latency != latency;
  self->private->latency = latency;
  GST_OBJECT_UNLOCK(self);
  if (changed)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static const char *remedy(const GstCaps *ours, const GstCaps *theirs) {
  g_autoptr(GstCaps) any_rate = gst_caps_copy(ours);
  gst_structure_remove_field(gst_caps_get_structure(any_rate, 0), "framerate");
  if (gst_caps_can_intersect(any_rate, theirs))
    return "The frame rate is the source's: set it there, as in stacksrc framerate=25/1";
  return "gpuconvert changes formats and layouts, and gpurender makes ordinary video";
}

/* A converter accepts caps without asking what follows it, so both questions are put. */
static gboolean check_downstream(GstPad *pad, GstCaps *caps, GError **error) {
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(pad, NULL);
  if (gst_caps_can_intersect(caps, wanted) && gst_pad_peer_query_accept_caps(pad, caps))
    return TRUE;
  /* A flushing pad refuses everything, and will be sent the caps again. */
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  if (!peer || GST_PAD_IS_FLUSHING(pad) || GST_PAD_IS_FLUSHING(peer))
    return TRUE;
  g_autofree char *ours = gst_caps_to_string(caps);
  g_autofree char *theirs = gst_caps_to_string(wanted);
  return gf_fail(error, GF_ERROR_INPUT,
                 "The next element does not take this one's output, %s. %s. It takes %.600s", ours,
                 remedy(caps, wanted), theirs);
}

static gboolean must_follow_caps(const GstEvent *event) {
  return GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) > GST_EVENT_CAPS &&
         GST_EVENT_TYPE(event) != GST_EVENT_EOS;
}

static gboolean pass_on_held_event(GstPad *pad, GstEvent **event, gpointer self) {
  if (must_follow_caps(*event))
    push_event(self, gst_event_ref(*event));
  return TRUE;
}

gboolean gf_element_configure(GfElement *self, GError **error) {
  GstPad *pad = self->private->source_pad;
  gst_pad_check_reconfigure(pad);
  g_autoptr(GstCaps) caps = GF_ELEMENT_GET_CLASS(self)->configure(self, error);
  if (!caps) {
    gst_pad_mark_reconfigure(pad);
    self->private->holds_events = !gst_pad_has_current_caps(pad);
    return !*error;
  }
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(pad);
  if (current && gst_caps_is_equal(current, caps))
    return TRUE;
  if (!check_downstream(pad, caps, error))
    return FALSE;
  self->private->output_capacity = 0;
  push_event(self, gst_event_new_caps(caps));
  if (self->private->holds_events)
    gst_pad_sticky_events_foreach(self->private->sink_pad, pass_on_held_event, self);
  self->private->holds_events = FALSE;
  return TRUE;
}

static gboolean drain(GfElement *self, GfEnding ending, GError **error) {
  const GfElementClass *klass = GF_ELEMENT_GET_CLASS(self);
  return !klass->drain || klass->drain(self, ending, error);
}

static gboolean move_to_other_device(GfElement *self, GError **error) {
  if (!drain(self, GF_STREAM_ENDS, error) && *error)
    return FALSE;
  gf_element_close_device(self);
  return gf_element_open_device(self, error);
}

/* Brings the plan and the caps up to date; `changes` are those that the caller knows of. */
static gboolean catch_up(GfElement *self, guint changes, GError **error) {
  if (!gf_element_adopt_settings(self, &changes, error) ||
      (changes & GF_CHANGED_DEVICE && !move_to_other_device(self, error)))
    return FALSE;
  gboolean stale =
      changes & ~GF_CHANGED_VALUE || gst_pad_needs_reconfigure(self->private->source_pad);
  return !stale || gf_element_configure(self, error);
}

/* Posts the error, if there is one, unlocks, and tells upstream how things stand. */
static GstFlowReturn conclude(GfElement *self, GError *error) {
  if (error) {
    gf_element_fail(self, error);
    g_error_free(error);
  }
  GstFlowReturn flow = self->private->failed ? GST_FLOW_ERROR : self->private->flow;
  gf_element_unlock(self);
  return flow;
}

static gboolean take_buffer(GfElement *self, GstBuffer *buffer, GError **error) {
  GfElementPrivate *private = self->private;
  if (!private->has_input)
    return gf_fail(error, GF_ERROR_INPUT,
                   "A buffer came before any caps. Describe raw frames by a capsfilter such "
                   "as " GF_FRAME_MEDIA_TYPE
                   ",format=uint16,width=640,height=480, or read the file "
                   "with stacksrc");
  GfInput input = {.buffer = buffer};
  if (!catch_up(self, 0, error) || !gf_packing_of(&input.packing, &self->in, buffer, error))
    return FALSE;
  gf_number_input(&private->numbering, &self->in, &input);
  private->frames += input.packing.frames;
  gboolean ok =
      GF_ELEMENT_GET_CLASS(self)->process(self, &input, error) && wait_if_synchronous(self, error);
  private->uploads += input.uploaded;
  gf_input_clear(&input);
  return ok;
}

static void follow_control_sources(GfElement *self, GstClockTime timestamp) {
  const GstSegment *segment = &self->private->segment;
  if (segment->format != GST_FORMAT_TIME || !GST_CLOCK_TIME_IS_VALID(timestamp))
    return;
  GstClockTime time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, timestamp);
  if (GST_CLOCK_TIME_IS_VALID(time))
    gst_object_sync_values(GST_OBJECT(self), time);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GfElement *self = (GfElement *)parent;
  GfElementPrivate *private = self->private;
  GstClockTime timestamp = GST_BUFFER_PTS(buffer), duration = GST_BUFFER_DURATION(buffer);
  gboolean is_gap =
      GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer) == 0;
  follow_control_sources(self, timestamp);

  GError *error = NULL;
  lock_for_streaming(self);
  private->pushed = FALSE;
  private->flow = GST_FLOW_OK;
  gboolean ok = !private->failed && (is_gap || take_buffer(self, buffer, &error));
  gst_buffer_unref(buffer);
  /* Or the sink would never preroll, and behind a tee the whole pipeline would stall. */
  if (ok && !private->pushed) {
    /* A sink waits out a GAP, so one over frames that are still to come would make them late. */
    if (GST_CLOCK_TIME_IS_VALID(self->held_since)) {
      timestamp = self->held_since;
      duration = 0;
    }
    if (!GST_CLOCK_TIME_IS_VALID(timestamp))
      timestamp = private->segment.format == GST_FORMAT_TIME ? private->segment.start : 0;
    push_event(self, gst_event_new_gap(timestamp, duration));
  }
  return conclude(self, error);
}

/* Runs `work` outside a buffer's turn, with the stream's lock held. */
static GstFlowReturn run_between_buffers(GfElement *self, GfElementWork work) {
  GError *error = NULL;
  lock_for_streaming(self);
  self->private->flow = GST_FLOW_OK;
  if (self->device && self->private->has_input && !self->private->failed)
    work(self, &error);
  GstFlowReturn flow = self->private->flow;
  /* No buffer is at hand to carry this upstream, and what was pushed is lost. */
  if (!error && (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED))
    g_set_error(&error, GF_ERROR, GF_ERROR_INPUT,
                "Nothing downstream took the output (%s). End the pipeline with a sink that takes "
                "it, such as stacksink",
                gst_flow_get_name(flow));
  return conclude(self, error);
}

void gf_element_interject(GfElement *self, GfElementWork work) {
  GST_PAD_STREAM_LOCK(self->private->sink_pad);
  run_between_buffers(self, work);
  GST_PAD_STREAM_UNLOCK(self->private->sink_pad);
}

static gboolean end_segment(GfElement *self, GError **error) {
  return drain(self, GF_SEGMENT_ENDS, error);
}

/* Waiting shows a fault in the last buffers' work before the application sees EOS. */
static gboolean end_stream(GfElement *self, GError **error) {
  return drain(self, GF_STREAM_ENDS, error) && gf_task_finish(&self->task, self->stream, error);
}

static gboolean set_caps(GfElement *self, GstEvent *event) {
  GstCaps *caps = NULL;
  GfInputInfo info;
  GError *error = NULL;
  gst_event_parse_caps(event, &caps);
  lock_for_streaming(self);
  if (!self->private->failed && gf_input_info_from_caps(&info, caps, &error)) {
    self->in = info;
    self->private->has_input = TRUE;
    catch_up(self, GF_CHANGED_PLAN, &error);
  }
  gst_event_unref(event);
  return conclude(self, error) != GST_FLOW_ERROR;
}

static void flush(GfElement *self) {
  lock_for_streaming(self);
  if (self->device && GF_ELEMENT_GET_CLASS(self)->discard)
    GF_ELEMENT_GET_CLASS(self)->discard(self);
  self->private->numbering = (GfNumbering){0};
  self->private->flow = GST_FLOW_OK;
  gst_segment_init(&self->private->segment, GST_FORMAT_TIME);
  gf_element_unlock(self);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GfElement *self = (GfElement *)parent;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    return set_caps(self, event);
  case GST_EVENT_SEGMENT:
    run_between_buffers(self, end_segment);
    gst_event_copy_segment(event, &self->private->segment);
    break;
  case GST_EVENT_FLUSH_STOP:
    flush(self);
    break;
  case GST_EVENT_EOS:
    run_between_buffers(self, end_stream);
    gst_element_post_message(GST_ELEMENT(self),
                             gst_message_new_element(parent, gf_element_stats(self)));
    break;
  default:
    break;
  }
  if (!must_follow_caps(event) || !self->private->holds_events)
    return gst_pad_event_default(pad, parent, event);
  gst_event_unref(event); /* the sink pad keeps it */
  return TRUE;
}

/* Neighbours ask as they open, before this element has started. */
static gboolean offer_context(GfElement *self, GstQuery *query) {
  if (!gf_query_wants_cuda_context(query))
    return FALSE;
  GST_OBJECT_LOCK(self);
  int backend = self->private->requested_common.backend;
  g_autofree char *wanted = g_strdup(self->private->requested_common.device);
  GST_OBJECT_UNLOCK(self);
  g_autofree char *warning = NULL;
  GfDevice *device = gf_device_open(backend, wanted, &warning, NULL);
  return device && gf_answer_cuda_context(GST_ELEMENT(self), query, device);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (offer_context((GfElement *)parent, query))
    return TRUE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default(pad, parent, query);
  gf_propose_allocation(((GfElement *)parent)->device, query);
  return TRUE;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (offer_context((GfElement *)parent, query))
    return TRUE;
  if (!gst_pad_query_default(pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    GST_OBJECT_LOCK(parent);
    GstClockTime own = ((GfElement *)parent)->private->latency;
    GST_OBJECT_UNLOCK(parent);
    gboolean live = FALSE;
    GstClockTime least = 0, most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    gst_query_set_latency(query, live, least + own,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  }
  return TRUE;
}

void gf_element_add_pads(GfElement *self, GstElementClass *klass) {
  GstPad *sink =
      gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "sink"), "sink");
  gst_pad_set_chain_function(sink, chain);
  gst_pad_set_event_function(sink, sink_event);
  gst_pad_set_query_function(sink, sink_query);
  GST_PAD_SET_ACCEPT_INTERSECT(sink);
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
  gst_element_add_pad(GST_ELEMENT(self), self->private->sink_pad = sink);

  GstPad *source =
      gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "src"), "src");
  gst_pad_set_query_function(source, source_query);
  gst_element_add_pad(GST_ELEMENT(self), self->private->source_pad = source);
}
