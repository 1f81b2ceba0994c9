#include "tests/contract/detector.h"

#include "tests/support/cases.h"

#ifdef HAVE_DETECTORS
#include <zmq.h>

#define PATIENCE_MILLISECONDS 60000

struct Detector {
  void *context, *socket;
  gboolean is_sls;
};

Detector *detector_new(const char *source_factory) {
  Detector *detector = g_new0(Detector, 1);
  detector->is_sls = g_str_equal(source_factory, "slssrc");
  detector->context = zmq_ctx_new();
  zmq_ctx_set(detector->context, ZMQ_BLOCKY, FALSE);
  detector->socket = zmq_socket(detector->context, detector->is_sls ? ZMQ_XPUB : ZMQ_PUSH);
  fail_unless(zmq_bind(detector->socket, "tcp://127.0.0.1:*") == 0);
  return detector;
}

void detector_free(Detector *detector) {
  zmq_close(detector->socket);
  zmq_ctx_term(detector->context);
  g_free(detector);
}

int detector_port(const Detector *detector) {
  char url[64];
  zmq_getsockopt(detector->socket, ZMQ_LAST_ENDPOINT, url, &(size_t){sizeof url});
  return (int)g_ascii_strtoll(strrchr(url, ':') + 1, NULL, 10);
}

/* The socket has room for all that a test sends, so this fails only once the source has left. */
static void send_part(const Detector *detector, const void *data, gsize size, int flags) {
  zmq_send(detector->socket, data, size, flags | ZMQ_DONTWAIT);
}

/* Single quotes are sent as double ones. */
static void send_json(const Detector *detector, int flags, const char *json) {
  g_autofree char *quoted = g_strdelimit(g_strdup(json), "'", '"');
  send_part(detector, quoted, strlen(quoted), flags);
}

static void send_frame(const Detector *detector, int series, int index, const Array *frame) {
  GstBuffer *samples = keep_mini_object(array_to_buffer(frame));
  GstMapInfo map;
  fail_unless(gst_buffer_map(samples, &map, GST_MAP_READ));
  if (detector->is_sls) {
    send_json(detector, ZMQ_SNDMORE,
              text("{'jsonversion': 4, 'bitmode': %zu, 'fileIndex': %d, 'detshape': [1, 1], "
                   "'shape': [%d, %d], 'size': %zu, 'frameIndex': %d, 'data': 1, "
                   "'completeImage': 1, 'frameNumber': %d, 'row': 0, 'column': 0, 'detType': 3}",
                   8 * format_named(frame->format)->size, series, frame->width, frame->height,
                   map.size, index, index + 1));
  } else {
    send_json(detector, ZMQ_SNDMORE,
              text("{'htype': 'dimage-1.0', 'series': %d, 'frame': %d}", series + 1, index));
    send_json(detector, ZMQ_SNDMORE,
              text("{'htype': 'dimage_d-1.0', 'shape': [%d, %d], 'type': '%s', 'encoding': '<'}",
                   frame->width, frame->height, frame->format));
  }
  send_part(detector, map.data, map.size, 0);
  gst_buffer_unmap(samples, &map);
}

void detector_send_series(Detector *detector, int series, const Array *frames) {
  zmq_pollitem_t source = {detector->socket, 0, detector->is_sls ? ZMQ_POLLIN : ZMQ_POLLOUT, 0};
  fail_unless(series > 0 || zmq_poll(&source, 1, PATIENCE_MILLISECONDS) == 1, "No source connects");
  if (!detector->is_sls)
    send_json(detector, 0,
              text("{'htype': 'dheader-1.0', 'series': %d, 'header_detail': 'none'}", series + 1));
  for (int index = 0; index < frames->frames; index++)
    send_frame(detector, series, index, array_frames(frames, index, 1));
  send_json(detector, 0,
            detector->is_sls ? "{'jsonversion': 4, 'data': 0}"
                             : text("{'htype': 'dseries_end-1.0', 'series': %d}", series + 1));
}

#else

Detector *detector_new(const char *source_factory) {
  skip_case("this build has no live sources");
}

void detector_free(Detector *detector) {}

int detector_port(const Detector *detector) {
  return 0;
}

void detector_send_series(Detector *detector, int series, const Array *frames) {}

#endif
