/* video/x-raw as cameras and decoders hand it over. */
#include "tests/support/support.h"

#include <gst/video/video.h>

#define FILLER 0xa5

static const char *const video_formats[] = {"GRAY8", "GRAY16_LE", "GRAY16_BE",
                                            "I420",  "NV12",      "Y444"};

typedef enum { AS_THE_CAPS_SAY, OVERSIZE, PADDED_WITH_META, IN_TWO_MEMORIES, N_PACKINGS } Packing;

static GstCaps *video_caps(const char *format, int width, int height) {
  return keep_mini_object(gst_caps_from_string(
      text("video/x-raw, format=%s, width=%d, height=%d, framerate=30/1", format, width, height)));
}

static GstBuffer *pack(const Array *luma, const GstCaps *caps, Packing packing) {
  GstVideoInfo info;
  fail_unless(gst_video_info_from_caps(&info, caps));
  if (packing == PADDED_WITH_META) {
    GstVideoAlignment padding = {.padding_top = 2, .padding_left = 6, .padding_right = 20};
    fail_unless(gst_video_info_align(&info, &padding));
  }
  /* Room for more whole frames, which are not to be read as such. */
  gsize maxsize = packing == OVERSIZE ? 3 * info.size : info.size;
  guint8 *bytes = memset(g_malloc(maxsize), FILLER, maxsize);
  for (gsize y = 0; y < (gsize)luma->height; y++)
    for (gsize x = 0; x < (gsize)luma->width; x++) {
      guint8 *line = bytes + info.offset[0] + y * info.stride[0];
      guint16 value = (guint16)creal(AT(luma, 0, y, x));
      if (info.finfo->format == GST_VIDEO_FORMAT_GRAY16_BE)
        GST_WRITE_UINT16_BE(line + 2 * x, value);
      else if (info.finfo->format == GST_VIDEO_FORMAT_GRAY16_LE)
        GST_WRITE_UINT16_LE(line + 2 * x, value);
      else
        line[x] = (guint8)value;
    }

  gsize first_size = packing == IN_TWO_MEMORIES ? 5 : maxsize;
  GstBuffer *buffer = gst_buffer_new_wrapped_full(0, bytes, maxsize, 0, first_size, bytes, g_free);
  if (first_size < maxsize)
    buffer =
        gst_buffer_append(buffer, gst_buffer_new_memdup(bytes + first_size, maxsize - first_size));
  if (packing == PADDED_WITH_META)
    gst_buffer_add_video_meta_full(buffer, 0, info.finfo->format, luma->width, luma->height,
                                   info.finfo->n_planes, info.offset, info.stride);
  return buffer;
}

static Rig *feed(const char *line, const char *format, const Array *luma) {
  GstCaps *caps = video_caps(format, luma->width, luma->height);
  Rig *rig = rig_new("%s", line);
  for (int i = 0; i < N_PACKINGS; i++)
    fail_unless(rig_push_buffer(rig, caps, pack(array_frames(luma, i, 1), caps, i)) == GST_FLOW_OK,
                "%s", rig_messages(rig, GST_MESSAGE_ERROR));
  return rig;
}

static Array *random_luma(const char *format, int width) {
  return array_random(g_str_has_prefix(format, "GRAY16") ? "uint16" : "uint8", N_PACKINGS, 5,
                      width);
}

static void reads_the_luma_as_it_is(int row) {
  for (int width = 13; width <= 16; width += 3) {
    const Array *luma = random_luma(video_formats[row], width);
    const Array *got = rig_pull_all(feed("gpuconvert", video_formats[row], luma), "out");
    assert_same(got, luma);
    assert_caps(got->caps, text("format=%s, framerate=30/1", luma->format));
  }
}

static void every_element_takes_it(int row) {
  const char *format = video_formats[row];
  const Array *luma = random_luma(format, 13);
  Optics optics = usual_optics("fresnel");
  assert_close(rig_pull_all(feed("gpufft", format, luma), "out"), dft(luma, "xy"),
               SINGLE_TOLERANCE);
  assert_propagated(rig_pull_all(feed(fresnel_line(&optics), format, luma), "out"), luma, &optics);
  assert_same(rig_pull_all(feed("framebatch frames=3", format, luma), "out"), luma);
  assert_same(rig_pull_all(feed("pixelhist bins=100 min=0 max=40000", format, luma), "out"),
              expected_histogram(luma, 100, 0, 40000));
}

static void a_picture_of_video_is_that_video(int row) {
  const Array *luma = random_luma("GRAY8", 13);
  const char *line = "gpurender min=0 max=255 ! video/x-raw,format=GRAY8 ! gpuconvert";
  assert_same(rig_pull_all(feed(line, "GRAY8", luma), "out"), luma);
}

static void drops_the_video_meta_that_no_longer_holds(int row) {
  Rig *rig = feed("gpuconvert", "GRAY8", random_luma("GRAY8", 13));
  for (int i = 0; i < N_PACKINGS; i++)
    fail_if(gst_buffer_get_video_meta(rig_pull(rig)->buffer) != NULL);
}

static void links_to_a_stock_source(int row) {
  const Array *got = process(NULL,
                             "videotestsrc pattern=white num-buffers=3 ! "
                             "video/x-raw,format=%s,width=13,height=6 ! gpuconvert",
                             video_formats[row]);
  double white = creal(got->values[0]) / format_named(got->format)->greatest;
  fail_unless(white > 0.9);
  assert_same(got, array_filled(got->format, 3, 6, 13, got->values[0]));
}

static void refuses_a_buffer_without_its_row_padding(int row) {
  Rig *rig = rig_new("gpuconvert");
  fail_if(rig_push_buffer(rig, video_caps("GRAY8", 13, 5), gst_buffer_new_and_alloc(65)) ==
          GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "65 bytes");
}

static void refuses_a_meta_that_points_outside(int row) {
  GstBuffer *buffer = gst_buffer_new_and_alloc(80);
  gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_FORMAT_GRAY8, 16, 5, 1,
                                 (gsize[GST_VIDEO_MAX_PLANES]){0}, (int[GST_VIDEO_MAX_PLANES]){64});
  Rig *rig = rig_new("gpuconvert");
  fail_if(rig_push_buffer(rig, video_caps("GRAY8", 16, 5), buffer) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "80 bytes");
}

TEST_MAIN(CASES(reads_the_luma_as_it_is, video_formats),
          CASES(every_element_takes_it, video_formats), CASE(a_picture_of_video_is_that_video),
          CASE(drops_the_video_meta_that_no_longer_holds),
          CASES(links_to_a_stock_source, video_formats),
          CASE(refuses_a_buffer_without_its_row_padding), CASE(refuses_a_meta_that_points_outside))
