#include "python/native/feeder.h"

#include "gst/gpufft/element.h"

/* Handing a buffer to another thread takes as long as a GPU does over a whole frame. So the caller
 * pushes it, unless that could keep it from Ctrl-C for long: where the buffer is larger than this,
 * or an element may block. */
#define LARGEST_PUSHED_BY_CALLER ((gsize)64 << 20)

struct Feeder {
  Runner *runner;
  gboolean may_block, may_keep_input;
  GThreadPool *thread;
  GfFrameInfo sent; /* as the caps say */
  guint64 next_frame;

  /* For copies of the input. */
  GfDevice *device;
  GfAllocator *allocator;
  GfStream *stream;
};

static gboolean is_capsfilter(GstElement *element) {
  return g_str_equal(GST_OBJECT_NAME(gst_element_get_factory(element)), "capsfilter");
}

static gboolean is_ours(GstElement *element) {
  return G_TYPE_CHECK_INSTANCE_TYPE(element, GF_TYPE_ELEMENT);
}

/* Our elements have done with a buffer when its push returns. Others, a queue say, need not. */
static gboolean may_keep_buffers_of(GstPad *source) {
  GstPad *peer = GST_PAD_PEER(source);
  GstElement *next = peer ? GST_PAD_PARENT(peer) : NULL;
  if (next && is_capsfilter(next))
    return may_keep_buffers_of(next->srcpads->data);
  return !next || !is_ours(next);
}

static void drop_copier(Feeder *feeder) {
  g_clear_pointer(&feeder->stream, gf_stream_free);
  gst_clear_object(&feeder->allocator);
}

static GstBuffer *copy_input(Feeder *feeder, GstBuffer *buffer, GError **error) {
  GfSpan from;
  gf_buffer_get_span(buffer, &from);
  GfDevice *device = from.block->kind == GF_MEMORY_DEVICE ? from.block->device : NULL;
  if (!feeder->stream || feeder->device != device) {
    drop_copier(feeder);
    feeder->device = device;
    feeder->stream = gf_stream_new(device);
    feeder->allocator = gf_allocator_new(device, GF_MEMORY_DEVICE);
  }
  gsize size = gst_buffer_get_size(buffer);
  g_autoptr(GfBlock) copy = gf_allocator_take(feeder->allocator, size, error);
  return copy && gf_stream_copy(feeder->stream, gf_span(copy, 0), from, size, error)
             ? gf_allocator_wrap(feeder->allocator, copy, size)
             : NULL;
}

/* Fewer frames than before are a short buffer, which needs no new plan. */
static gboolean announce(Feeder *feeder, GstCaps *caps, const GfFrameInfo *frames, GError **error) {
  GfFrameInfo *sent = &feeder->sent;
  if (frames->format == sent->format && frames->width == sent->width &&
      frames->height == sent->height && frames->frames_per_buffer <= sent->frames_per_buffer)
    return TRUE;
  *sent = *frames;
  return gf_open_pipeline_set_caps(&feeder->runner->open, caps) ||
         gf_fail_caps_refused(caps, error);
}

/* A stop ends the stream ahead of a push that is under way. */
static gboolean is_stopped(Runner *runner) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner->lock);
  return runner->stopped;
}

static gboolean push(Feeder *feeder, GstSample *sample, GError **error) {
  GstCaps *caps = gst_sample_get_caps(sample);
  GfInputInfo info;
  if (!gf_input_info_from_caps(&info, caps, error) || !announce(feeder, caps, &info.frame, error))
    return FALSE;
  GstBuffer *given = gst_sample_get_buffer(sample);
  GstBuffer *buffer =
      feeder->may_keep_input ? copy_input(feeder, given, error) : gst_buffer_copy(given);
  if (!buffer)
    return FALSE;
  GST_BUFFER_OFFSET(buffer) = feeder->next_frame;
  GST_BUFFER_OFFSET_END(buffer) = feeder->next_frame += info.frame.frames_per_buffer;
  GstFlowReturn flow = gst_pad_push(feeder->runner->open.feed, buffer);
  return flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING || is_stopped(feeder->runner) ||
         (flow == GST_FLOW_NOT_NEGOTIATED
              ? gf_fail_caps_refused(caps, error)
              : gf_fail(error, GF_ERROR_INPUT, "The pipeline takes no more frames (%s)",
                        gst_flow_get_name(flow)));
}

/* Not through the bin, which would hold its state lock: a source may wait for a sink that waits for
 * the bin to reach PLAYING. */
static void end_sources(GstBin *bin) {
  for (GList *child = GST_BIN_CHILDREN(bin); child; child = child->next)
    if (G_OBJECT_TYPE(child->data) == GST_TYPE_BIN)
      end_sources(child->data);
    else if (GST_OBJECT_FLAG_IS_SET(child->data, GST_ELEMENT_FLAG_SOURCE))
      gst_element_send_event(child->data, gst_event_new_eos());
}

static void push_end(const GfOpenPipeline *open) {
  if (!open->feed) {
    end_sources(GST_BIN(open->pipeline));
    return;
  }
  if (!gst_pad_has_current_caps(open->feed))
    gst_pad_push_event(open->feed, gst_event_new_stream_start("application"));
  gst_pad_push_event(open->feed, gst_event_new_eos());
}

static void set_feeding(Runner *runner, gboolean feeding) {
  g_mutex_lock(&runner->lock);
  runner->feeding = feeding;
  g_cond_broadcast(&runner->changed);
  g_mutex_unlock(&runner->lock);
}

/* The job is a sample, or the feeder itself for the end. */
static void carry_out(gpointer job, gpointer data) {
  Feeder *feeder = data;
  GError *error = NULL;
  if (job == feeder) {
    push_end(&feeder->runner->open);
  } else {
    if (!push(feeder, job, &error))
      runner_fail(feeder->runner, error);
    gst_sample_unref(job);
  }
  set_feeding(feeder->runner, FALSE);
}

Feeder *feeder_new(Runner *runner) {
  Feeder *feeder = g_new0(Feeder, 1);
  feeder->runner = runner;
  feeder->may_keep_input = runner->open.feed && may_keep_buffers_of(runner->open.feed);
  for (GList *child = GST_BIN_CHILDREN(runner->open.pipeline); child; child = child->next)
    feeder->may_block |= !is_ours(child->data) && !is_capsfilter(child->data);
  feeder->thread = g_thread_pool_new(carry_out, feeder, 1, FALSE, NULL);
  return feeder;
}

void feeder_free(Feeder *feeder) {
  g_thread_pool_free(feeder->thread, FALSE, TRUE);
  drop_copier(feeder);
  g_free(feeder);
}

void feeder_send(Feeder *feeder, GstSample *sample) {
  set_feeding(feeder->runner, TRUE);
  if (feeder->may_block ||
      gst_buffer_get_size(gst_sample_get_buffer(sample)) > LARGEST_PUSHED_BY_CALLER)
    g_thread_pool_push(feeder->thread, sample, NULL);
  else
    carry_out(sample, feeder);
}

void feeder_send_end(Feeder *feeder) {
  set_feeding(feeder->runner, TRUE);
  g_thread_pool_push(feeder->thread, feeder, NULL);
}
