#include "plugins/sciio/streams/live-source.h"

#include "gst/gpufft/mask-meta.h"
#include "gst/gpufft/messages.h"
#include "gst/gpufft/series.h"

#define TIME_BETWEEN_WARNINGS (10 * G_TIME_SPAN_SECOND)
/* What handling an event returns if there is nothing to push yet. */
#define GO_ON GST_FLOW_CUSTOM_SUCCESS

G_DEFINE_ABSTRACT_TYPE(GfLiveSource, gf_live_source, GST_TYPE_PUSH_SRC)

static const GfLiveSourceClass *class_of(gpointer self) {
  return (GfLiveSourceClass *)G_OBJECT_GET_CLASS(self);
}

static gboolean connect_to_detector(GstElement *element, GError **error) {
  GfLiveSource *self = (GfLiveSource *)element;
  const GfLiveSettings *settings = &self->active;
  gf_endpoint_adopt_settings(self);
  self->run = (struct GfLiveRun){.next_number = GF_UNKNOWN_NUMBER};
  g_atomic_int_set(&self->wants_eos, FALSE);
  GST_OBJECT_LOCK(self);
  self->ledger = (GfLedger){0};
  GST_OBJECT_UNLOCK(self);
  if (!gf_properties_check(class_of(self)->properties, settings, error))
    return FALSE;
  GfAddress address = {.host = settings->host ? settings->host : "", .first_port = settings->port};
  GfParser *parser = class_of(self)->new_parser(settings, &address, error);
  if (!parser)
    return FALSE;
  self->batcher = gf_batcher_new(GST_BASE_SRC_PAD(self), settings->frames_per_buffer);
  self->receiver = gf_receiver_new(&address, parser, (gsize)settings->queue_size << 20, error);
  return self->receiver != NULL;
}

static void disconnect(GstElement *element) {
  GfLiveSource *self = (GfLiveSource *)element;
  guint64 unsent = self->receiver ? gf_receiver_free(g_steal_pointer(&self->receiver)) : 0;
  unsent += self->batcher ? gf_batcher_free(g_steal_pointer(&self->batcher)) : 0;
  if (self->offered)
    unsent += gst_buffer_get_size(self->offered) / gf_frame_bytes(&self->run.info);
  gst_clear_buffer(&self->offered);
  gf_series_record_clear(&self->series);
  if (unsent > 0 && !self->run.has_ended && GST_BASE_SRC(self)->num_buffers < 0)
    gf_post_warning(self,
                    "Stopped with %" G_GUINT64_FORMAT " frames received and not passed on. To keep "
                    "them, send EOS first",
                    unsent);
  g_clear_error(&self->failure);
}

static void post(GfLiveSource *self, GstStructure *fields) {
  gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), fields));
}

static gboolean may_warn(gint64 *quiet_until) {
  gint64 now = g_get_monotonic_time();
  if (now < *quiet_until)
    return FALSE;
  *quiet_until = now + TIME_BETWEEN_WARNINGS;
  return TRUE;
}

/* Takes the error. It is posted once the stream has ended. */
static void note_failure(GfLiveSource *self, GError *error) {
  if (self->failure)
    g_error_free(error);
  else
    self->failure = error;
}

static gboolean check_losses(GfLiveSource *self) {
  const GfCounts *total = &self->ledger.total;
  GError *error = NULL;
  if (gf_check_losses(total->missing, total->incomplete, self->active.max_missing, &error))
    return TRUE;
  note_failure(self, error);
  return FALSE;
}

static void skip_malformed(GfLiveSource *self, const char *why) {
  GST_OBJECT_LOCK(self);
  guint64 count = ++self->ledger.total.malformed;
  GST_OBJECT_UNLOCK(self);
  if (may_warn(&self->run.quiet_on_malformed))
    gf_post_warning(self, "Skipped a malformed message (%" G_GUINT64_FORMAT " so far): %s", count,
                    why);
}

/* `end` is NULL if we leave of our own accord, and so miss nothing that is still to come. */
static void end_series(GfLiveSource *self, const GfEvent *end) {
  if (!self->ledger.in_series)
    return;
  gboolean broke_off = end && end->is_implied && !gf_ledger_has_last_frame(&self->ledger, end->end);
  GST_OBJECT_LOCK(self);
  if (end)
    gf_ledger_give_up_rest(&self->ledger, end->end);
  gf_series_record_end(&self->series, &self->ledger);
  GfCounts counts = gf_ledger_end_series(&self->ledger);
  GST_OBJECT_UNLOCK(self);
  if (counts.frames > 0)
    gst_pad_push_event(GST_BASE_SRC_PAD(self), gf_event_new_series_end());
  self->run.series_ended++;
  self->run.next_number = GF_UNKNOWN_NUMBER;
  if ((counts.missing || counts.incomplete) && may_warn(&self->run.quiet_on_loss))
    gf_post_warning(self,
                    "A series %s with %" G_GUINT64_FORMAT " frames passed on, %" G_GUINT64_FORMAT
                    " missing and %" G_GUINT64_FORMAT " incomplete",
                    broke_off ? "broke off" : "ended", counts.frames, counts.missing,
                    counts.incomplete);
  post(self, gf_counts_to_structure(&counts, "detector-series-end"));
  if (broke_off)
    note_failure(
        self, g_error_new(GF_ERROR, GF_ERROR_READ,
                          "A series broke off: the detector sent neither its last frame nor its "
                          "end. %" G_GUINT64_FORMAT " frames were passed on, %" G_GUINT64_FORMAT
                          " are missing and %" G_GUINT64_FORMAT " incomplete. Check the sender%s",
                          counts.frames, counts.missing, counts.incomplete,
                          self->run.timed_out ? ", or raise timeout" : ""));
}

static GstFlowReturn end_stream(GfLiveSource *self) {
  gf_receiver_finish(self->receiver);
  end_series(self, NULL);
  self->run.has_ended = TRUE;
  post(self, gf_counts_to_structure(&self->ledger.total, "gpufft-stats"));
  return GST_FLOW_EOS;
}

static GstFlowReturn fail(GfLiveSource *self, GfError code, const char *text) {
  g_clear_error(&self->failure); /* this one says why the stream ends */
  note_failure(self, g_error_new_literal(GF_ERROR, code, text));
  return end_stream(self);
}

static GError *explain_no_frames(const GfLiveSource *self) {
  const GfCounts *total = &self->ledger.total;
  if (total->incomplete > 0)
    return g_error_new(GF_ERROR, GF_ERROR_READ,
                       "The run gave no frame: all %" G_GUINT64_FORMAT " lacked packets or a port. "
                       "Set incomplete=keep to pass them on. With readnrows, turn rx_padding on",
                       total->incomplete);
  return g_error_new(GF_ERROR, GF_ERROR_READ, "The run gave no frame. %s",
                     self->run.series_ended > 0
                         ? "Check that the detector was triggered"
                         : "Check host and port and that the detector's stream is enabled, or "
                           "raise timeout");
}

/* At num-series or the timeout. Nobody asked for the stop, so the run must have given its due. */
static GstFlowReturn end_by_itself(GfLiveSource *self) {
  if (self->ledger.total.frames == 0)
    note_failure(self, explain_no_frames(self));
  else if (self->run.series_ended < self->active.num_series)
    note_failure(self,
                 g_error_new(GF_ERROR, GF_ERROR_READ,
                             "The run broke off after %d of num-series=%d acquisitions, whose "
                             "frames were passed on. Check the sender, or raise timeout",
                             self->run.series_ended, self->active.num_series));
  return end_stream(self);
}

/* What downstream takes of these frames; it may add fields, and correct the pixel size and those of
 * the beam. */
static GstCaps *agreed_caps(GfLiveSource *self, const GfFrameInfo *info) {
  g_autoptr(GstCaps) ours = gf_frame_info_to_caps(info);
  gf_caps_remove_beam(ours);
  gf_caps_remove_pixel_size(ours);
  g_autoptr(GstCaps) shared = gst_pad_peer_query_caps(GST_BASE_SRC_PAD(self), ours);
  if (gst_caps_is_empty(shared))
    return NULL;
  GstCaps *caps = gst_caps_make_writable(gst_caps_fixate(g_steal_pointer(&shared)));
  gf_caps_default_to_beam(caps, &info->beam);
  gf_caps_default_to_pixel_size(caps, info);
  return caps;
}

/* The caps are not known until a frame comes. */
static gboolean negotiate(GstBaseSrc *source) {
  GfLiveSource *self = (GfLiveSource *)source;
  if (self->run.info.width == 0)
    return TRUE;
  g_autoptr(GstCaps) caps = agreed_caps(self, &self->run.info);
  return caps && gst_base_src_set_caps(source, caps);
}

static GstFlowReturn refuse_caps(GfLiveSource *self, const GfFrameInfo *info) {
  g_autoptr(GstCaps) caps = gf_frame_info_to_caps(info);
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(GST_BASE_SRC_PAD(self), NULL);
  g_autofree char *ours = gst_caps_to_string(caps), *theirs = gst_caps_to_string(wanted);
  g_autofree char *text = g_strdup_printf("The detector sends %s, but the next element takes %s. "
                                          "Correct the caps, or put gpuconvert between",
                                          ours, theirs);
  return fail(self, GF_ERROR_INPUT, text);
}

static gboolean follow_caps(GfLiveSource *self, const GfFrameInfo *info) {
  /* Having joined in mid-series, we learn the pixel size only from the next. That alone is not
   * worth new caps, which end a recording. */
  GfFrameInfo comparable = *info;
  if (self->run.info.pixel_size_x == 0)
    comparable.pixel_size_x = comparable.pixel_size_y = 0;
  if (gf_frames_are_alike(&self->run.info, &comparable) &&
      gf_beams_are_equal(&self->run.info.beam, &info->beam))
    return TRUE;
  GfFrameInfo with_new_limit = self->run.info;
  with_new_limit.max_valid = info->max_valid;
  if (gf_frames_are_alike(&with_new_limit, &comparable))
    info = &comparable;
  g_autoptr(GstCaps) caps = agreed_caps(self, info);
  if (!caps)
    return FALSE;
  self->run.info = *info;
  /* An element that refuses them says why, and the push then fails. */
  gst_base_src_set_caps(GST_BASE_SRC(self), caps);
  return TRUE;
}

static GstFlowReturn handle_batch(GfLiveSource *self, GfEvent *batch, GstBuffer **buffer) {
  batch->info.beam = self->series.beam;
  if (batch->buffer && !follow_caps(self, &batch->info))
    return refuse_caps(self, &batch->info);
  GST_OBJECT_LOCK(self);
  gf_ledger_add_batch(&self->ledger, batch);
  GST_OBJECT_UNLOCK(self);
  gf_series_record_add_batch(&self->series, batch, &self->ledger);
  if (!batch->buffer)
    return GO_ON;
  *buffer = g_steal_pointer(&batch->buffer);
  GST_BUFFER_OFFSET(*buffer) = batch->first;
  GST_BUFFER_OFFSET_END(*buffer) = batch->end;
  gf_buffer_add_pixel_mask(*buffer, batch->mask);
  if (batch->first != self->run.next_number)
    GST_BUFFER_FLAG_SET(*buffer, GST_BUFFER_FLAG_DISCONT);
  self->run.next_number = batch->end;
  return GST_FLOW_OK;
}

static GstFlowReturn handle_event(GfLiveSource *self, GfEvent *event, GstBuffer **buffer) {
  switch (event->kind) {
  case GF_EVENT_BATCH:
    self->run.sender_is_gone = FALSE;
    return handle_batch(self, event, buffer);
  case GF_EVENT_START:
    self->run.sender_is_gone = FALSE;
    GST_OBJECT_LOCK(self);
    gf_ledger_start_series(&self->ledger, &event->series);
    GST_OBJECT_UNLOCK(self);
    gf_series_record_start(&self->series, event,
                           gf_is_set(self->active.channel) ? self->active.channel : NULL);
    post(self, g_steal_pointer(&event->metadata));
    return GO_ON;
  case GF_EVENT_END:
    end_series(self, event);
    return check_losses(self) ? GO_ON : end_stream(self);
  case GF_EVENT_UNUSABLE:
    if (self->ledger.total.frames == 0)
      return fail(self, GF_ERROR_SETTINGS, event->text);
    G_GNUC_FALLTHROUGH;
  case GF_EVENT_MALFORMED:
    skip_malformed(self, event->text);
    return GO_ON;
  case GF_EVENT_GONE:
    self->run.sender_is_gone = TRUE;
    G_GNUC_FALLTHROUGH;
  case GF_EVENT_NOTICE:
    gf_post_warning(self, "%s", event->text);
    return GO_ON;
  case GF_EVENT_FAILURE:
    return fail(self, event->failure, event->text);
  case GF_EVENT_FINISH:
    end_series(self, self->run.timed_out || self->run.sender_is_gone ? event : NULL);
    return self->run.timed_out ? end_by_itself(self) : end_stream(self);
  default:
    return GO_ON;
  }
}

/* Waits a moment for one event, takes those that have piled up behind it, and decodes them. */
static void gather(GfLiveSource *self) {
  const GfLiveSettings *settings = &self->active;
  if (settings->timeout > 0 && gf_receiver_silence(self->receiver) >= settings->timeout)
    self->run.timed_out = TRUE;
  if (self->run.timed_out || g_atomic_int_get(&self->wants_eos))
    gf_receiver_finish(self->receiver);
  for (gint64 wait = GF_LOOK_UP_TIME; !gf_batcher_has_enough(self->batcher); wait = 0) {
    GfEvent *event = gf_receiver_take(self->receiver, wait);
    if (!event)
      break;
    gf_batcher_add(self->batcher, event, settings->incomplete == GF_INCOMPLETE_KEEP);
  }
  gf_batcher_decode(self->batcher);
}

static GstFlowReturn step(GfLiveSource *self, GstBuffer **buffer) {
  g_autoptr(GError) error = NULL;
  if (self->run.has_ended)
    return GST_FLOW_EOS;
  if (g_atomic_int_get(&self->is_flushing))
    return GST_FLOW_FLUSHING;
  if (gf_endpoint_adopt_settings(self) &&
      !gf_properties_check(class_of(self)->properties, &self->active, &error))
    return fail(self, GF_ERROR_SETTINGS, error->message);
  if (self->active.num_series > 0 && self->run.series_ended >= self->active.num_series)
    return end_by_itself(self);
  g_autoptr(GfEvent) event = gf_batcher_take(self->batcher);
  if (event)
    return handle_event(self, event, buffer);
  gather(self);
  return GO_ON;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **buffer) {
  GfLiveSource *self = (GfLiveSource *)source;
  GstFlowReturn flow = self->offered ? GST_FLOW_OK : GO_ON;
  while (flow == GO_ON)
    flow = step(self, &self->offered);
  if (flow == GST_FLOW_OK)
    *buffer = gst_buffer_ref(self->offered);
  return flow;
}

/* GStreamer 1.28 discards a buffer that was made during a pause. It asks this only of one that it
 * keeps, so until then the buffer is offered again. */
static void get_times(GstBaseSrc *source, GstBuffer *buffer, GstClockTime *start,
                      GstClockTime *end) {
  gst_clear_buffer(&((GfLiveSource *)source)->offered);
  *start = *end = GST_CLOCK_TIME_NONE;
}

/* GStreamer 1.28 also unlocks for a pause. Were that over before `create` had returned, its
 * GST_FLOW_FLUSHING would stop the stream for good. */
static gboolean unlock(GstBaseSrc *source) {
  gboolean is_pausing =
      GST_STATE(source) == GST_STATE_PLAYING && GST_STATE_NEXT(source) == GST_STATE_PAUSED;
  if (!is_pausing || GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(source)))
    g_atomic_int_set(&((GfLiveSource *)source)->is_flushing, TRUE);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *source) {
  g_atomic_int_set(&((GfLiveSource *)source)->is_flushing, FALSE);
  return TRUE;
}

/* GstBaseSrc would send an application's EOS ahead of the frames that have been received. */
static gboolean send_event(GstElement *element, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_EOS || GST_STATE(element) < GST_STATE_PAUSED)
    return GST_ELEMENT_CLASS(gf_live_source_parent_class)->send_event(element, event);
  g_atomic_int_set(&((GfLiveSource *)element)->wants_eos, TRUE);
  gst_event_unref(event);
  return TRUE;
}

static gboolean check_ending(GstElement *element, GError **error) {
  GfLiveSource *self = (GfLiveSource *)element;
  check_losses(self);
  if (!self->failure)
    return TRUE;
  g_propagate_error(error, g_steal_pointer(&self->failure));
  return FALSE;
}

static void get_stats(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  GfCounts counts = ((GfLiveSource *)object)->ledger.total;
  GST_OBJECT_UNLOCK(object);
  g_value_take_boxed(value, gf_counts_to_structure(&counts, "gpufft-stats"));
}

void gf_live_source_class_describe(GfLiveSourceClass *klass, GfEndpointDetails *details) {
  *details = (GfEndpointDetails){
      .title = details->title,
      .category = "Source/Network/Video",
      .description = details->description,
      .direction = GST_PAD_SRC,
      .caps = GF_FRAME_CAPS_OF("{uint16,uint8,uint32,int16,int32,float32}"),
      .properties = details->properties,
      .flags = GST_PARAM_MUTABLE_READY,
      GF_ENDPOINT_SETTINGS(GfLiveSource),
      .open = connect_to_detector,
      .close = disconnect,
      .check_ending = check_ending,
  };
  klass->properties = details->properties;
  gf_endpoint_class_describe(klass, details);
}

static void gf_live_source_class_init(GfLiveSourceClass *klass) {
  G_OBJECT_CLASS(klass)->get_property = get_stats;
  g_object_class_install_property(
      G_OBJECT_CLASS(klass), 1,
      g_param_spec_boxed("stats", "stats",
                         "Counts since the start: frames, missing, incomplete, malformed, "
                         "before and skipped",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  GST_ELEMENT_CLASS(klass)->send_event = send_event;
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->negotiate = negotiate;
  source_class->get_times = get_times;
  source_class->unlock = unlock;
  source_class->unlock_stop = unlock_stop;
  klass->parent.create = create;
}

static void gf_live_source_init(GfLiveSource *self) {
  gst_base_src_set_live(GST_BASE_SRC(self), TRUE);
  gst_base_src_set_do_timestamp(GST_BASE_SRC(self), TRUE);
}
