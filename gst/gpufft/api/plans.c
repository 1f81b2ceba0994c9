#include "core/plan-cache.h"
#include "gst/gpufft/api/handles.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/open-pipeline.h"

void gst_gpufft_get_plan_cache_stats(GstGpuFftDevice *device, GstGpuFftPlanCacheStats *stats) {
  g_return_if_fail(device && stats);
  GfPlanCacheStats now = gf_plan_cache_stats(gf_device_of(device));
  *stats = (GstGpuFftPlanCacheStats){now.max_plans, now.max_bytes, now.plans,     now.bytes,
                                     now.hits,      now.misses,    now.evictions, {0}};
}

void gst_gpufft_set_plan_cache_max_plans(GstGpuFftDevice *device, gint64 max_plans) {
  g_return_if_fail(device && max_plans >= -1);
  gf_plan_cache_set_limits(gf_device_of(device), max_plans, GF_SAME_LIMIT);
}

void gst_gpufft_set_plan_cache_max_bytes(GstGpuFftDevice *device, gint64 max_bytes) {
  g_return_if_fail(device && max_bytes >= -1);
  gf_plan_cache_set_limits(gf_device_of(device), GF_SAME_LIMIT, max_bytes);
}

void gst_gpufft_clear_plan_cache(GstGpuFftDevice *device) {
  g_return_if_fail(device);
  gf_plan_cache_clear(gf_device_of(device));
}

static void list_entry(const GfPlanEntry *entry, gpointer list) {
  const GfShape *shape = entry->shape;
  g_ptr_array_add(
      list, gst_structure_new("gpufft-plan", "operation", G_TYPE_STRING, entry->operation, "format",
                              G_TYPE_STRING, gf_format_names[shape->format], "width", G_TYPE_INT,
                              shape->width, "height", G_TYPE_INT, shape->height, "frames",
                              G_TYPE_INT, shape->batch, "path", G_TYPE_STRING, entry->path, "bytes",
                              G_TYPE_UINT64, (guint64)entry->bytes, NULL));
}

GPtrArray *gst_gpufft_list_plans(GstGpuFftDevice *device) {
  g_return_val_if_fail(device, NULL);
  GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)gst_structure_free);
  gf_plan_cache_visit(gf_device_of(device), list_entry, list);
  return list;
}

char *gst_gpufft_describe_plan_cache(GstGpuFftDevice *device) {
  g_return_val_if_fail(device, NULL);
  return gf_plan_cache_describe(gf_device_of(device));
}

static GstFlowReturn discard(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  gst_buffer_unref(buffer);
  return GST_FLOW_OK;
}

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

gboolean gst_gpufft_plan_ahead(const char *description, GstCaps *caps, GError **error) {
  g_return_val_if_fail(description && GST_IS_CAPS(caps), FALSE);
  GfInputInfo info;
  g_auto(GfOpenPipeline) open = {0};
  if (!gf_input_info_from_any_caps(&info, caps, error) ||
      !gf_open_pipeline_init(&open, description, discard, error))
    return FALSE;
  if (!open.feed || GST_OBJECT_FLAG_IS_SET(open.pipeline, GST_ELEMENT_FLAG_SINK))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "Planning ahead takes processing elements alone. Leave the source and the sinks "
                   "out of \"%s\"",
                   description);
  if (!send_caps(&open, caps, error))
    return FALSE;
  send_blank_frame(&open, &info);
  return TRUE;
}
