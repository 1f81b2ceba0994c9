#include "gst/gpufft/file-frames.h"

#include "core/host-memory.h"
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/host-frames.h"
#include "gst/gpufft/masking.h"

typedef struct {
  gpointer element;
  const char *property;
  GfFrameVisitor visit;
  gpointer data;
  GfScanPlace *place; /* or NULL */
  gboolean is_mask;   /* whose writer may have left out the parts that flag nothing */
  GstBus *bus;
  GfInputInfo in;
  gboolean has_frames;
  GError *error;
} Reading;

static GstFlowReturn end_reading(Reading *reading) {
  gst_bus_post(reading->bus, gst_message_new_eos(NULL));
  return GST_FLOW_FLUSHING;
}

static void visit_frame(Reading *reading, const GfPixelMask *mask, const GstMapInfo *map) {
  GfFrameInfo info = reading->in.frame;
  g_autofree void *marked = mask ? g_memdup2(map->data, map->size) : NULL;
  if (mask)
    gf_apply_mask_on_host(mask, &info, marked);
  reading->visit(&info, mask ? marked : map->data, reading->data, &reading->error);
}

static GfScanPlace place_of(GstBuffer *buffer) {
  const GfFrameFacts *facts = gf_buffer_get_facts(buffer, 1);
  return facts ? (GfScanPlace){gf_buffer_get_acquisition(buffer)->scan, facts->position}
               : (GfScanPlace){NULL, NAN};
}

static GstFlowReturn take_frame(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Reading *reading = gst_pad_get_element_private(pad);
  GstMapInfo map;
  if (!reading->error && gf_buffer_map_read(buffer, &map, &reading->error)) {
    reading->has_frames = TRUE;
    if (reading->place)
      *reading->place = place_of(buffer);
    visit_frame(reading, gf_buffer_get_pixel_mask(buffer), &map);
    gst_buffer_unmap(buffer, &map);
  }
  gst_buffer_unref(buffer);
  return reading->error ? end_reading(reading) : GST_FLOW_OK;
}

static void take_caps(Reading *reading, const GstCaps *caps) {
  GfFrameInfo last = reading->in.frame;
  const GfFrameInfo *next = &reading->in.frame;
  if (gf_input_info_from_caps(&reading->in, caps, &reading->error) && reading->has_frames &&
      (next->format != last.format || next->width != last.width || next->height != last.height))
    g_set_error(&reading->error, GF_ERROR, GF_ERROR_INPUT,
                "The frames must be alike, but change from %dx%d %s to %dx%d %s", last.width,
                last.height, gf_format_names[last.format], next->width, next->height,
                gf_format_names[next->format]);
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  Reading *reading = gst_pad_get_element_private(pad);
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && !reading->error) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    take_caps(reading, caps);
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
    end_reading(reading);
  gst_event_unref(event);
  return TRUE;
}

static GstMessage *pass_warnings_on_until_the_end(const Reading *reading) {
  for (;;) {
    g_autoptr(GstMessage) message =
        gst_bus_timed_pop_filtered(reading->bus, GST_CLOCK_TIME_NONE,
                                   GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING)
      return g_steal_pointer(&message);
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    gf_post_warning(reading->element, "%s: %s", reading->property, warning->message);
  }
}

/* Returns the message that ended it. */
static GstMessage *run_source(GstElement *source, Reading *reading) {
  g_autoptr(GstPad) from = gst_element_get_static_pad(source, "src");
  g_autoptr(GstPad) to = gst_object_ref_sink(gst_pad_new("sink", GST_PAD_SINK));
  gst_pad_set_element_private(to, reading);
  gst_pad_set_chain_function(to, take_frame);
  gst_pad_set_event_function(to, take_event);
  gst_pad_set_active(to, TRUE);
  gst_pad_link(from, to);
  gst_element_set_bus(source, reading->bus);
  gst_element_set_state(source, GST_STATE_PLAYING);
  GstMessage *end = pass_warnings_on_until_the_end(reading);
  gst_element_set_state(source, GST_STATE_NULL);
  gst_bus_set_flushing(reading->bus, TRUE);
  return end;
}

static gboolean visit_file(Reading reading, const char *location, GError **error) {
  const char *property = reading.property;
  g_autoptr(GstElement) source = gst_element_factory_make("stacksrc", NULL);
  if (!source)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s needs stacksrc to read its file. Put the sciio plugin on GST_PLUGIN_PATH",
                   property);
  g_object_set(gst_object_ref_sink(source), "location", location, "fill-unwritten", reading.is_mask,
               NULL);
  g_autoptr(GstBus) bus = gst_bus_new();
  reading.bus = bus;
  g_autoptr(GstMessage) end = run_source(source, &reading);
  if (!reading.error && GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
    g_autoptr(GError) cause = NULL;
    gst_message_parse_error(end, &cause, NULL);
    gboolean is_misnamed = g_error_matches(cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS);
    reading.error = g_error_new_literal(GF_ERROR, is_misnamed ? GF_ERROR_SETTINGS : GF_ERROR_READ,
                                        cause->message);
  }
  if (!reading.error)
    return TRUE;
  g_propagate_prefixed_error(error, reading.error, "%s: ", property);
  return FALSE;
}

gboolean gf_file_visit_frames(gpointer element, const char *property, const char *location,
                              GfFrameVisitor visit, gpointer data, GError **error) {
  return gf_file_visit_scan(element, property, location, visit, data, NULL, error);
}

gboolean gf_file_visit_scan(gpointer element, const char *property, const char *location,
                            GfFrameVisitor visit, gpointer data, GfScanPlace *place,
                            GError **error) {
  Reading reading = {
      .element = element, .property = property, .visit = visit, .data = data, .place = place};
  return visit_file(reading, location, error);
}

/* A file that exists under the very name wins over any other reading of it, as in stacksrc. */
static gboolean names_whole_files(const char *location) {
  const char *channel = strstr(location, "::channel=");
  gboolean ends_in_channel = channel && !strstr(channel + 2, "::");
  g_autofree char *files =
      ends_in_channel ? g_strndup(location, channel - location) : g_strdup(location);
  return g_file_test(files, G_FILE_TEST_EXISTS) || (strpbrk(files, "*?[") && !strstr(files, "::"));
}

gboolean gf_file_visit_mask(gpointer element, const char *property, const char *location,
                            GfFrameVisitor visit, gpointer data, GError **error) {
  Reading reading = {
      .element = element, .property = property, .visit = visit, .data = data, .is_mask = TRUE};
  if (!names_whole_files(location))
    return visit_file(reading, location, error);
  g_autofree char *own_mask = g_strconcat(location, "::mask", NULL);
  g_autoptr(GError) cause = NULL;
  if (visit_file(reading, own_mask, &cause))
    return TRUE;
  gboolean has_none = g_error_matches(cause, GF_ERROR, GF_ERROR_SETTINGS);
  if (has_none)
    return visit_file(reading, location, error);
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

static gboolean append_frame(const GfFrameInfo *info, const void *frame, gpointer data,
                             GError **error) {
  GfFileFrames *frames = data;
  gsize bytes = gf_frame_bytes(info);
  gboolean is_full = (frames->count & (frames->count - 1)) == 0; /* the room doubles */
  if (is_full) {
    gsize room = MAX(2 * frames->count, 1) * bytes;
    if (!gf_host_memory_check(room, error))
      return FALSE;
    frames->data = g_realloc(frames->data, room);
  }
  frames->info = *info;
  memcpy(frames->data + frames->count++ * bytes, frame, bytes);
  return TRUE;
}

gboolean gf_file_read_frames(gpointer element, const char *property, const char *location,
                             GfFileFrames *frames, GError **error) {
  *frames = (GfFileFrames){0};
  if (gf_file_visit_frames(element, property, location, append_frame, frames, error))
    return TRUE;
  gf_file_frames_clear(frames);
  return FALSE;
}

void gf_file_frames_clear(GfFileFrames *frames) {
  g_free(frames->data);
  *frames = (GfFileFrames){0};
}
