/* The simulated detector: main.c reads and paces the frames, and a protocol sends them. */
#pragma once

#include <glib.h>

#define MOST_PORTS 64

typedef enum { ENCODING_BSLZ4, ENCODING_LZ4, ENCODING_NONE } Encoding;

typedef struct {
  void *sockets[MOST_PORTS];
  int ports;
  Encoding encoding;
  double rate; /* frames a second; 0: as fast as they are taken */

  const char *format; /* as in the caps */
  int width, height, sample_bytes;
  gint64 frames; /* in a series */
  int series;    /* the current one, from 1 */
} Detector;

typedef struct {
  const char *name;
  int usual_port;
  gboolean publishes; /* on several ports, and drops what is not taken; else it pushes */
  void (*start_series)(const Detector *detector); /* may be NULL */
  void (*send_frame)(const Detector *detector, gint64 index, const guint8 *pixels);
  void (*end_series)(const Detector *detector);
} Protocol;

extern const Protocol dectris_v2, dectris_legacy, sls;

#define PIXEL_SIZE 75e-6

static inline gsize frame_bytes(const Detector *detector) {
  return (gsize)detector->width * detector->height * detector->sample_bytes;
}

void send_part(void *socket, const void *data, gsize bytes, gboolean has_more);
/* Single quotes are sent as double ones. */
void send_json(void *socket, gboolean has_more, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* In the detector's encoding. Plain LZ4 is one bare block unless `is_framed`. */
GByteArray *encode_frame(const Detector *detector, const guint8 *pixels, gboolean is_framed);
