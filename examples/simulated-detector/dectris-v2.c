#include "detector.h"

#include <cbor.h>

enum { TAG_SHAPED_ARRAY = 40, TAG_SELF_DESCRIBED = 55799, TAG_COMPRESSED = 56500 };
#define CHANNEL "threshold_1"

/* Appends what one of libcbor's encoders writes: a number, or the head of a larger item. */
#define PUT(out, encoder, value)                                                                   \
  G_STMT_START {                                                                                   \
    guint8 head[9];                                                                                \
    g_byte_array_append(out, head, cbor_encode_##encoder(value, head, sizeof head));               \
  }                                                                                                \
  G_STMT_END

static void put_text(GByteArray *out, const char *text) {
  PUT(out, string_start, strlen(text));
  g_byte_array_append(out, (const guint8 *)text, strlen(text));
}

static void put_count(GByteArray *out, const char *key, guint64 count) {
  put_text(out, key);
  PUT(out, uint, count);
}

static void put_number(GByteArray *out, const char *key, double number) {
  put_text(out, key);
  PUT(out, double, number);
}

static GByteArray *new_message(const Detector *detector, const char *type, int more_keys) {
  GByteArray *out = g_byte_array_new();
  PUT(out, tag, TAG_SELF_DESCRIBED);
  PUT(out, map_start, 2 + more_keys);
  put_text(out, "type");
  put_text(out, type);
  put_count(out, "series_id", detector->series);
  return out;
}

static void start_series(const Detector *detector) {
  g_autoptr(GByteArray) out = new_message(detector, "start", 8);
  put_text(out, "detector_description");
  put_text(out, "Simulated detector");
  put_text(out, "image_dtype");
  put_text(out, detector->format);
  put_text(out, "channels");
  PUT(out, array_start, 1);
  put_text(out, CHANNEL);
  put_count(out, "number_of_images", detector->frames);
  put_count(out, "image_size_x", detector->width);
  put_count(out, "image_size_y", detector->height);
  put_number(out, "pixel_size_x", PIXEL_SIZE);
  put_number(out, "pixel_size_y", PIXEL_SIZE);
  send_part(detector->sockets[0], out->data, out->len, FALSE);
}

static guint64 typed_array_tag(const Detector *detector) {
  static const guint64 unsigned_tags[] = {[1] = 64, [2] = 69, [4] = 70};
  return g_str_equal(detector->format, "float32") ? 85 : unsigned_tags[detector->sample_bytes];
}

static void send_frame(const Detector *detector, gint64 index, const guint8 *pixels) {
  g_autoptr(GByteArray) out = new_message(detector, "image", 2);
  put_count(out, "image_id", index);
  put_text(out, "data");
  PUT(out, map_start, 1);
  put_text(out, CHANNEL);
  PUT(out, tag, TAG_SHAPED_ARRAY);
  PUT(out, array_start, 2);
  PUT(out, array_start, 2);
  PUT(out, uint, detector->height);
  PUT(out, uint, detector->width);
  PUT(out, tag, typed_array_tag(detector));
  if (detector->encoding != ENCODING_NONE) {
    gboolean shuffles = detector->encoding == ENCODING_BSLZ4;
    PUT(out, tag, TAG_COMPRESSED);
    PUT(out, array_start, 3);
    put_text(out, shuffles ? "bslz4" : "lz4");
    PUT(out, uint, shuffles ? detector->sample_bytes : 0);
  }
  g_autoptr(GByteArray) encoded = encode_frame(detector, pixels, TRUE);
  PUT(out, bytestring_start, encoded->len);
  g_byte_array_append(out, encoded->data, encoded->len);
  send_part(detector->sockets[0], out->data, out->len, FALSE);
}

static void end_series(const Detector *detector) {
  g_autoptr(GByteArray) out = new_message(detector, "end", 0);
  send_part(detector->sockets[0], out->data, out->len, FALSE);
}

const Protocol dectris_v2 = {"v2", 31001, FALSE, start_series, send_frame, end_series};
