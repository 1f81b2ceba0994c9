#include "detector.h"

static void start_series(const Detector *detector) {
  void *socket = detector->sockets[0];
  send_json(socket, TRUE, "{'htype': 'dheader-1.0', 'series': %d, 'header_detail': 'basic'}",
            detector->series);
  send_json(socket, FALSE,
            "{'description': 'Simulated detector', 'nimages': %" G_GINT64_FORMAT ", 'ntrigger': 1, "
            "'x_pixels_in_detector': %d, 'y_pixels_in_detector': %d, 'x_pixel_size': %f, "
            "'y_pixel_size': %f}",
            detector->frames, detector->width, detector->height, PIXEL_SIZE, PIXEL_SIZE);
}

static void send_frame(const Detector *detector, gint64 index, const guint8 *pixels) {
  void *socket = detector->sockets[0];
  g_autoptr(GByteArray) encoded = encode_frame(detector, pixels, FALSE);
  g_autofree char *shuffled = g_strdup_printf("bs%d-lz4<", 8 * detector->sample_bytes);
  const char *encodings[] = {
      [ENCODING_BSLZ4] = shuffled, [ENCODING_LZ4] = "lz4<", [ENCODING_NONE] = "<"};
  send_json(socket, TRUE,
            "{'htype': 'dimage-1.0', 'series': %d, 'frame': %" G_GINT64_FORMAT ", 'hash': ''}",
            detector->series, index);
  send_json(socket, TRUE,
            "{'htype': 'dimage_d-1.0', 'shape': [%d, %d], 'type': '%s', 'encoding': '%s', "
            "'size': %u}",
            detector->width, detector->height, detector->format, encodings[detector->encoding],
            encoded->len);
  send_part(socket, encoded->data, encoded->len, TRUE);
  send_json(socket, FALSE,
            "{'htype': 'dconfig-1.0', 'start_time': 0, 'stop_time': 0, 'real_time': 0}");
}

static void end_series(const Detector *detector) {
  send_json(detector->sockets[0], FALSE, "{'htype': 'dseries_end-1.0', 'series': %d}",
            detector->series);
}

const Protocol dectris_legacy = {"legacy", 9999, FALSE, start_series, send_frame, end_series};
