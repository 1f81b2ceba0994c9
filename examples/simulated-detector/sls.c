/* Each port sends a band of rows, as the two of a Jungfrau module do. */
#include "detector.h"

static void send_frame(const Detector *detector, gint64 index, const guint8 *pixels) {
  gsize bytes = frame_bytes(detector) / detector->ports;
  gint64 number = (detector->series - 1) * detector->frames + index + 1;
  for (int port = 0; port < detector->ports; port++) {
    send_json(detector->sockets[port], TRUE,
              "{'jsonversion': 4, 'bitmode': %d, 'fileIndex': %d, 'detshape': [1, %d], "
              "'shape': [%d, %d], 'size': %zu, 'frameIndex': %" G_GINT64_FORMAT ", 'progress': %g, "
              "'fname': 'simulated', 'data': 1, 'completeImage': 1, "
              "'frameNumber': %" G_GINT64_FORMAT ", 'row': %d, 'column': 0, 'detType': 3, "
              "'flipRows': 0}",
              8 * detector->sample_bytes, detector->series - 1, detector->ports, detector->width,
              detector->height / detector->ports, bytes, index,
              100.0 * (double)(index + 1) / (double)detector->frames, number, port);
    send_part(detector->sockets[port], pixels + port * bytes, bytes, FALSE);
  }
}

static void end_series(const Detector *detector) {
  for (int port = 0; port < detector->ports; port++)
    send_json(detector->sockets[port], FALSE, "{'jsonversion': 4, 'data': 0}");
}

const Protocol sls = {"sls", 30001, TRUE, NULL, send_frame, end_series};
