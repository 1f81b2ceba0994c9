#include "gst/gpufft/open-pipeline.h"

#define MEDIA_TYPE "\\s*[\"']?[a-z]+/[\\w.+-]+"

/* The parser takes caps only between two elements. */
static char *with_elements_at_both_ends(const char *description) {
  gboolean leads = g_regex_match_simple("^" MEDIA_TYPE, description, 0, 0);
  gboolean trails = g_regex_match_simple("(^|!)" MEDIA_TYPE "[^!]*$", description, 0, 0);
  return g_strconcat(leads ? "capsfilter ! " : "", description, trails ? " ! capsfilter" : "",
                     NULL);
}

static GstElement *parse(const char *description, GError **error) {
  g_autofree char *line = with_elements_at_both_ends(description);
  g_autoptr(GError) cause = NULL;
  GstElement *parsed = gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
  if (!parsed) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "In the pipeline \"%s\": %s", description,
                cause ? cause->message : "it is empty");
    return NULL;
  }
  if (GST_IS_PIPELINE(parsed))
    return gst_object_ref_sink(parsed);
  GstElement *pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  gst_bin_add(GST_BIN(pipeline), parsed);
  return pipeline;
}

/* Not within bins, whose inner pads are linked as they start. Nothing streams yet, so no lock. */
static gboolean find_open_end(GstElement *pipeline, GstPadDirection direction, GstPad **found,
                              GError **error) {
  for (GList *child = GST_BIN_CHILDREN(pipeline); child; child = child->next)
    for (GList *link = GST_ELEMENT_PADS(child->data); link; link = link->next) {
      GstPad *pad = link->data;
      if (GST_PAD_DIRECTION(pad) != direction || gst_pad_is_linked(pad))
        continue;
      if (*found)
        return gf_fail(error, GF_ERROR_SETTINGS,
                       "Both %s and %s have an open %s, and only one may. Link the other",
                       GST_OBJECT_NAME(child->data), GST_OBJECT_NAME(GST_PAD_PARENT(*found)),
                       direction == GST_PAD_SINK ? "input" : "output");
      *found = pad;
    }
  return TRUE;
}

static gboolean accept_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  gst_event_unref(event);
  return TRUE;
}

/* By default a pad that has caps would take no others. */
static gboolean take_any_caps(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
    return gst_pad_query_default(pad, parent, query);
  GstCaps *filter = NULL;
  gst_query_parse_caps(query, &filter);
  gst_query_set_caps_result(query, filter ? filter : GST_CAPS_ANY);
  return TRUE;
}

static GstPad *new_pad(const char *name, GstPadDirection direction) {
  GstPad *pad = gst_object_ref_sink(gst_pad_new(name, direction));
  gst_pad_set_event_function(pad, accept_event);
  gst_pad_set_active(pad, TRUE);
  return pad;
}

gboolean gf_open_pipeline_init(GfOpenPipeline *open, const char *description,
                               GstPadChainFunction on_output, GError **error) {
  g_autoptr(GstElement) pipeline = parse(description, error);
  return pipeline && gf_open_pipeline_init_for(open, pipeline, on_output, error);
}

gboolean gf_open_pipeline_init_for(GfOpenPipeline *open, GstElement *pipeline,
                                   GstPadChainFunction on_output, GError **error) {
  GstPad *input = NULL, *output = NULL;
  open->pipeline = gst_object_ref(pipeline);
  if (!find_open_end(open->pipeline, GST_PAD_SRC, &output, error) ||
      (!GST_OBJECT_FLAG_IS_SET(open->pipeline, GST_ELEMENT_FLAG_SOURCE) &&
       !find_open_end(open->pipeline, GST_PAD_SINK, &input, error)))
    return FALSE;
  if (input) {
    open->feed = new_pad("feed", GST_PAD_SRC);
    gst_pad_link_full(open->feed, input, GST_PAD_LINK_CHECK_NOTHING);
  }
  if (output) {
    open->tap = new_pad("tap", GST_PAD_SINK);
    gst_pad_set_chain_function(open->tap, on_output);
    gst_pad_set_query_function(open->tap, take_any_caps);
    GST_PAD_SET_ACCEPT_TEMPLATE(open->tap);
    gst_pad_link_full(output, open->tap, GST_PAD_LINK_CHECK_NOTHING);
  }
  return TRUE;
}

void gf_open_pipeline_clear(GfOpenPipeline *open) {
  if (open->pipeline)
    gst_element_set_state(open->pipeline, GST_STATE_NULL);
  gst_clear_object(&open->pipeline);
  gst_clear_object(&open->feed);
  gst_clear_object(&open->tap);
}

gboolean gf_open_pipeline_set_caps(const GfOpenPipeline *open, GstCaps *caps) {
  gboolean is_first = !gst_pad_has_current_caps(open->feed);
  if (is_first)
    gst_pad_push_event(open->feed, gst_event_new_stream_start("application"));
  gst_pad_push_event(open->feed, gst_event_new_caps(caps));
  if (is_first) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(open->feed, gst_event_new_segment(&segment));
  }
  /* The push of a sticky event succeeds even if the peer refuses it. */
  g_autoptr(GstPad) peer = gst_pad_get_peer(open->feed);
  g_autoptr(GstCaps) taken = gst_pad_get_current_caps(peer);
  return taken && gst_caps_is_equal(taken, caps);
}

gboolean gf_fail_caps_refused(const GstCaps *caps, GError **error) {
  g_autofree char *text = gst_caps_to_string(caps);
  return gf_fail(error, GF_ERROR_INPUT, "The pipeline does not take frames of %s", text);
}

GError *gf_error_of_message(GstMessage *message) {
  GError *error = NULL;
  gst_message_parse_error(message, &error, NULL);
  g_prefix_error(&error, "%s: ", GST_MESSAGE_SRC_NAME(message));
  return error;
}
