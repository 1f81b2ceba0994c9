#include "gst/gpufft/feeder.h"

#include "gst/gpufft/element.h"
#include "gst/gpufft/graph.h"

/* A push of more takes long enough to hold up Ctrl-C. */
#define LARGEST_QUICK_PUSH ((gsize)64 << 20)

struct GfFeeder {
  const GfOpenPipeline *open;
  gboolean may_block, may_keep_input;
  GfFrameInfo sent; /* as the caps say */
  guint64 next_frame;

  /* For copies of the input. */
  GfDevice *device;
  GfAllocator *allocator;
  GfStream *stream;
};

static gboolean is_ours(GstElement *element) {
  return G_TYPE_CHECK_INSTANCE_TYPE(element, GF_TYPE_ELEMENT);
}

/* Our elements have done with a program's memory when its push returns. Others, a queue say, need
 * not. */
static gboolean may_keep_buffers_of(GstPad *source) {
  GstPad *peer = GST_PAD_PEER(source);
  GstElement *next = peer ? GST_PAD_PARENT(peer) : NULL;
  if (next && gf_element_is_a(next, "capsfilter"))
    return may_keep_buffers_of(next->srcpads->data);
  return !next || !is_ours(next);
}

static void drop_copier(GfFeeder *feeder) {
  g_clear_pointer(&feeder->stream, gf_stream_free);
  gst_clear_object(&feeder->allocator);
}

static GstBuffer *copy_input(GfFeeder *feeder, GstBuffer *buffer, GError **error) {
  GfSpan from;
  gf_buffer_get_span(buffer, &from);
  GfDevice *device = gf_buffer_get_gpu(buffer);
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
static gboolean announce(GfFeeder *feeder, GstCaps *caps, const GfFrameInfo *frames,
                         GError **error) {
  GfFrameInfo *sent = &feeder->sent;
  if (frames->format == sent->format && frames->width == sent->width &&
      frames->height == sent->height && frames->frames_per_buffer <= sent->frames_per_buffer)
    return TRUE;
  *sent = *frames;
  return gf_open_pipeline_set_caps(feeder->open, caps) || gf_fail_caps_refused(caps, error);
}

gboolean gf_feeder_push(GfFeeder *feeder, GstSample *sample, GError **error) {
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
  GstFlowReturn flow = gst_pad_push(feeder->open->feed, buffer);
  return flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING ||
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

void gf_feeder_push_end(GfFeeder *feeder) {
  const GfOpenPipeline *open = feeder->open;
  if (!open->feed) {
    end_sources(GST_BIN(open->pipeline));
    return;
  }
  if (!gst_pad_has_current_caps(open->feed))
    gst_pad_push_event(open->feed, gst_event_new_stream_start("application"));
  gst_pad_push_event(open->feed, gst_event_new_eos());
}

gboolean gf_feeder_may_block(const GfFeeder *feeder, GstSample *sample) {
  return feeder->may_block ||
         gst_buffer_get_size(gst_sample_get_buffer(sample)) > LARGEST_QUICK_PUSH;
}

GfFeeder *gf_feeder_new(const GfOpenPipeline *open) {
  GfFeeder *feeder = g_new0(GfFeeder, 1);
  feeder->open = open;
  feeder->may_keep_input = open->feed && may_keep_buffers_of(open->feed);
  for (GList *child = GST_BIN_CHILDREN(open->pipeline); child; child = child->next)
    feeder->may_block |= !is_ours(child->data) && !gf_element_is_a(child->data, "capsfilter");
  return feeder;
}

void gf_feeder_free(GfFeeder *feeder) {
  drop_copier(feeder);
  g_free(feeder);
}
