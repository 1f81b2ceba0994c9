#include "plugins/gpufft/render/outlet.h"

#include "gst/gpufft/cuda-memory.h"

const char *const render_colormap_names[] = {"gray", "viridis", "inferno", "cyclic", NULL};

/* Fixes one side near `length`, and the other in proportion. */
static void fixate_size(GstStructure *fields, const char *side, int length, const char *other_side,
                        int other_length) {
  int chosen = length;
  gst_structure_fixate_field_nearest_int(fields, side, length);
  gst_structure_get_int(fields, side, &chosen);
  gst_structure_fixate_field_nearest_int(
      fields, other_side, (int)CLAMP(round((double)other_length * chosen / length), 1, G_MAXINT));
}

static void set_rate(GstStructure *fields, const Settings *settings, const GfFrameInfo *in) {
  int numerator = in->rate_numerator, denominator = in->rate_denominator;
  if (settings->max_rate > 0 && numerator > settings->max_rate * denominator)
    gst_util_double_to_fraction(settings->max_rate, &numerator, &denominator);
  if (settings->play_rate > 0)
    gst_util_double_to_fraction(settings->play_rate, &numerator, &denominator);
  gst_structure_set(fields, "framerate", GST_TYPE_FRACTION, numerator, denominator, NULL);
}

static void fixate_near(GstStructure *fields, int width, int height) {
  if (gst_structure_has_field_typed(fields, "height", G_TYPE_INT))
    fixate_size(fields, "height", height, "width", width);
  else
    fixate_size(fields, "width", width, "height", height);
}

static int channels_of(const GstStructure *fields) {
  const char *format = gst_structure_get_string(fields, "format");
  return g_str_equal(format, "GRAY8") ? 1 : g_str_equal(format, "RGB") ? 3 : 4;
}

int picture_channels_at_size(const GstCaps *caps, int width, int height) {
  if (gst_caps_is_empty(caps))
    return 0;
  g_autoptr(GstStructure) fields = gst_structure_copy(gst_caps_get_structure(caps, 0));
  fixate_near(fields, width, height);
  gst_structure_fixate(fields);
  int size[2] = {0};
  gst_structure_get(fields, "width", G_TYPE_INT, &size[0], "height", G_TYPE_INT, &size[1], NULL);
  return size[0] == width && size[1] == height ? channels_of(fields) : 0;
}

static GstCaps *negotiate_picture(GfElement *element, const GfRelayout *view, GError **error) {
  const Settings *settings = element->settings;
  g_autoptr(GstCaps) caps = gf_element_downstream_caps(element);
  if (gst_caps_is_empty(caps)) {
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                "The next element takes none of RGB, RGBx and GRAY8. Put videoconvert before it");
    return NULL;
  }
  caps = gst_caps_make_writable(gst_caps_truncate(caps));
  GstStructure *fields = gst_caps_get_structure(caps, 0);
  fixate_near(fields, view->width, view->height);
  set_rate(fields, settings, &element->in.frame);
  if (gst_structure_has_field(fields, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(fields, "pixel-aspect-ratio", 1, 1);
  return gst_caps_fixate(g_steal_pointer(&caps));
}

static gboolean describe_picture(const Settings *settings, const GstCaps *caps, GfRenderSpec *spec,
                                 GError **error) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  gst_structure_get(fields, "width", G_TYPE_INT, &spec->width, "height", G_TYPE_INT, &spec->height,
                    NULL);
  if (!gf_check_frame_size(spec->width, spec->height, error))
    return FALSE;
  spec->channels = channels_of(fields);
  spec->stride = GST_ROUND_UP_4(spec->width * spec->channels);
  return spec->channels > 1 || settings->colormap == GF_COLORMAP_GRAY ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "colormap=%s needs colour, but downstream asks for GRAY8. Ask for RGB",
                 render_colormap_names[settings->colormap]);
}

void picture_outlet_clear(PictureOutlet *outlet) {
  if (outlet->pool)
    gst_buffer_pool_set_active(outlet->pool, FALSE);
  gst_clear_object(&outlet->pool);
  gst_clear_caps(&outlet->cuda_caps);
}

GstCaps *picture_outlet_negotiate(PictureOutlet *outlet, GfElement *element, GfRenderSpec *spec,
                                  GError **error) {
  g_autoptr(GstCaps) caps = negotiate_picture(element, &spec->relayout, error);
  if (!caps || !describe_picture(element->settings, caps, spec, error))
    return NULL;
  if (!outlet->cuda_caps || !gst_caps_is_equal(outlet->cuda_caps, caps)) {
    picture_outlet_clear(outlet);
    if (gf_caps_name_cuda_memory(caps) && gst_video_info_from_caps(&outlet->video, caps))
      outlet->cuda_caps = gst_caps_ref(caps);
  }
  return g_steal_pointer(&caps);
}

gboolean picture_outlet_is_due(PictureOutlet *outlet, GfElement *element, const GfInput *input,
                               int index) {
  GstClockTime time = gf_input_time(input, &element->in.frame, index);
  /* One picture needs no time, but muxers drop a series without any, and say nothing. */
  if (!GST_CLOCK_TIME_IS_VALID(time) && ((Settings *)element->settings)->play_rate == 0 &&
      ++outlet->untimed == 2)
    gf_post_info(element, "The frames have no timestamps, which players, encoders and videorate "
                          "need. For those, give the source a rate, as in stacksrc framerate=25/1");
  gboolean due = rate_limit_admits(&outlet->limit, ((Settings *)element->settings)->max_rate, time);
  element->frames_left_out += !due;
  return due;
}

static GstBuffer *take_cuda_buffer(PictureOutlet *outlet, GfElement *element, GError **error) {
  if (!outlet->pool) {
    g_autoptr(GstQuery) allocation = gst_query_new_allocation(outlet->cuda_caps, TRUE);
    gf_element_ask_downstream(element, allocation);
    outlet->pool = gf_cuda_pool_for(allocation, element->device, error);
  }
  GstBuffer *buffer = NULL;
  if (outlet->pool && gst_buffer_pool_acquire_buffer(outlet->pool, &buffer, NULL) != GST_FLOW_OK)
    g_set_error(error, GF_ERROR, GF_ERROR_MEMORY, "There is no CUDAMemory left for a picture");
  return buffer;
}

static GstBuffer *copy_to_cuda_memory(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                                      GError **error) {
  const GstVideoInfo *video = &outlet->video;
  g_autoptr(GstBuffer) copy = take_cuda_buffer(outlet, element, error);
  if (!copy)
    return NULL;
  const GstVideoMeta *meta = gst_buffer_get_video_meta(copy);
  GfPlane plane = {.offset = meta ? meta->offset[0] : 0,
                   .stride = meta ? meta->stride[0] : video->stride[0],
                   .row_bytes = (gsize)video->width * GST_VIDEO_INFO_COMP_PSTRIDE(video, 0),
                   .rows = video->height};
  GfSpan from = {0};
  gf_buffer_get_span(picture, &from);
  if (!gf_cuda_memory_write(element->stream, from, video->stride[0], copy, &plane, error))
    return NULL;
  gst_buffer_copy_into(copy, picture, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  return g_steal_pointer(&copy);
}

static void stamp_for_playing(PictureOutlet *outlet, double rate, GstBuffer *picture) {
  GstClockTime start = (GstClockTime)round(outlet->played * GST_SECOND);
  outlet->played += 1 / rate;
  gf_set_times(picture, start, (GstClockTime)round(outlet->played * GST_SECOND));
  GST_BUFFER_DTS(picture) = GST_CLOCK_TIME_NONE;
}

gboolean picture_outlet_send(PictureOutlet *outlet, GfElement *element, GstBuffer *picture,
                             const GfInput *input, int index, GError **error) {
  gf_stamp(picture, input, &element->in.frame, index, 1);
  rate_limit_lengthen(&outlet->limit, ((Settings *)element->settings)->max_rate, picture);
  if (((Settings *)element->settings)->play_rate > 0)
    stamp_for_playing(outlet, ((Settings *)element->settings)->play_rate, picture);
  if (!outlet->cuda_caps)
    return gf_element_push(element, picture);
  GstBuffer *copy = copy_to_cuda_memory(outlet, element, picture, error);
  gst_buffer_unref(picture);
  return copy && gf_element_push(element, copy);
}
