#include "gst/gpufft/plan-ahead.h"

#include "gst/gpufft/caps.h"

/* A serialized query returns once what went before it has passed every queue. */
static void wait_for_queues(GstPad *feed) {
  g_autoptr(GstQuery) query = gst_query_new_drain();
  gst_pad_peer_query(feed, query);
}

static gboolean check_bus(GstElement *pipeline, GError **error) {
  g_autoptr(GstMessage) message =
      gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
  if (message)
    g_propagate_error(error, gf_error_of_message(message));
  return message == NULL;
}

static gboolean send_caps(const GfOpenPipeline *open, GstCaps *caps, GError **error) {
  gboolean taken =
      gst_element_set_state(open->pipeline, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE &&
      gf_open_pipeline_set_caps(open, caps);
  if (taken)
    wait_for_queues(open->feed);
  return check_bus(open->pipeline, error) && (taken || gf_fail_caps_refused(caps, error));
}

/* CUDA loads a kernel when it is first launched. What an element makes of a blank frame is of no
 * interest, be it an error. */
static void send_blank_frame(const GfOpenPipeline *open, const GfInputInfo *info) {
  gsize size = info->is_video ? info->video.size : gf_frame_bytes(&info->frame);
  gpointer zeros = g_try_malloc0(size);
  if (zeros && gst_pad_push(open->feed, gst_buffer_new_wrapped(zeros, size)) == GST_FLOW_OK) {
    gst_pad_push_event(open->feed, gst_event_new_eos());
    wait_for_queues(open->feed);
  }
}

gboolean gf_plan_ahead(const GfOpenPipeline *open, GstCaps *caps, GError **error) {
  GfInputInfo info;
  if (!open->feed || GST_OBJECT_FLAG_IS_SET(open->pipeline, GST_ELEMENT_FLAG_SINK))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "Planning ahead takes processing elements alone. Leave the source and the sinks "
                   "out of the pipeline");
  if (!gf_input_info_from_any_caps(&info, caps, error) || !send_caps(open, caps, error))
    return FALSE;
  send_blank_frame(open, &info);
  return TRUE;
}
