#include "tests/contract/random-input.h"

#include "tests/contract/dice.h"

#include <gst/video/video.h>

/* The direct transform takes too long for more. */
#define MOST_SAMPLES 20000

static int roll_from(const char *numbers) {
  return (int)g_ascii_strtoll(pick(numbers), NULL, 10);
}

static void roll_size(int *height, int *width) {
  /* Sides that the fused kernels cover. */
  static const char smooth[] = "32 35 36 45 48 64 80 96";
  int kind = roll(1, 10);
  *height = kind <= 5 ? roll(1, 40) : kind <= 8 ? roll_from(smooth) : roll(1, 5);
  *width = kind <= 5   ? roll(1, 40)
           : kind <= 8 ? roll_from(smooth)
           : kind == 9 ? roll(1, 5)
                       : roll(100, 600);
  if (one_in(2)) {
    int other = *height;
    *height = *width;
    *width = other;
  }
}

static Array *roll_frames(const char *format, int frames, int height, int width) {
  const Format *type = format_named(format);
  if (isfinite(type->greatest))
    return one_in(2) ? roll_array(format, frames, height, width, type->least, type->greatest + 1)
                     : roll_array(format, frames, height, width, 0, 200);
  double limit = pow(10, roll(-3, 4));
  return roll_array(format, frames, height, width, one_in(2) ? -limit : 0, limit);
}

/* Takes `bytes`, whose samples start at `offset`. */
static GstBuffer *wrap(guint8 *bytes, gsize offset, gsize size) {
  GstBuffer *buffer = gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, bytes, offset + size,
                                                  offset, size, bytes, g_free);
  if (size < 2 || !one_in(5))
    return keep_mini_object(buffer);
  gsize cut = roll(1, (int)size - 1);
  GstBuffer *start =
      gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP, 0, cut);
  return keep_mini_object(gst_buffer_append_region(start, buffer, (gssize)cut, -1));
}

static GstBuffer *dense_buffer(const Array *frames) {
  GstBuffer *samples = keep_mini_object(array_to_buffer(frames));
  gsize size = gst_buffer_get_size(samples), offset = one_in(2) ? 0 : roll(1, 16);
  guint8 *bytes = g_malloc(offset + size);
  gst_buffer_extract(samples, 0, bytes + offset, size);
  return wrap(bytes, offset, size);
}

static GstBuffer *video_buffer(const Array *frame, GstVideoInfo video) {
  int sample = GST_VIDEO_INFO_COMP_PSTRIDE(&video, 0);
  gboolean has_meta = one_in(2);
  if (has_meta) {
    video.stride[0] = frame->width * sample + roll(0, 9);
    video.offset[0] = roll(0, 9);
  }
  gsize size = video.offset[0] + (gsize)video.stride[0] * frame->height + video.size;
  guint8 *bytes = memset(g_malloc(size), 0xff, size);
  for (int y = 0; y < frame->height; y++)
    for (int x = 0; x < frame->width; x++) {
      guint8 *place = bytes + video.offset[0] + (gsize)y * video.stride[0] + (gsize)x * sample;
      guint16 value = (guint16)creal(AT(frame, 0, y, x));
      gboolean is_big_endian = GST_VIDEO_INFO_FORMAT(&video) == GST_VIDEO_FORMAT_GRAY16_BE;
      for (int byte = 0; byte < sample; byte++)
        place[byte] = (guint8)(value >> 8 * (byte ^ is_big_endian));
    }
  GstBuffer *buffer = wrap(bytes, 0, size);
  if (has_meta)
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(&video), video.width,
                                   video.height, GST_VIDEO_INFO_N_PLANES(&video), video.offset,
                                   video.stride);
  return buffer;
}

Input roll_input(void) {
  int height = 0, width = 0;
  roll_size(&height, &width);
  const char *stock = one_in(4) ? pick("GRAY8 GRAY16_LE GRAY16_BE I420 NV12 Y444") : NULL;
  const char *format = !stock                ? all_formats[roll(0, G_N_ELEMENTS(all_formats) - 1)]
                       : strstr(stock, "16") ? "uint16"
                                             : "uint8";
  int frames = MIN(roll(1, 12), MAX(MOST_SAMPLES / (height * width), 2));
  int batch = stock || one_in(3) ? 1 : roll(2, 6);
  const Array *all =
      array_with(roll_frames(format, frames, height, width),
                 text("frames-per-buffer=%d%s", batch, stock ? ", domain=space" : ""));
  Input input = {all->caps, keep(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
                 keep(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref)};
  GstVideoInfo video = {0};
  if (stock) {
    gst_video_info_set_format(&video, gst_video_format_from_string(stock), width, height);
    input.caps = keep_mini_object(gst_video_info_to_caps(&video));
  }
  for (int first = 0, count = 0; first < frames; first += count) {
    count = one_in(4) ? roll(1, batch) : batch;
    count = MIN(count, frames - first);
    Array *part = array_frames(all, first, count);
    g_ptr_array_add(input.arrays, part);
    g_ptr_array_add(input.buffers, stock ? video_buffer(part, video) : dense_buffer(part));
  }
  return input;
}
