#include "detector.h"

#include <lz4.h>

#define BLOCK_BYTES 8192

static void append_big_endian(GByteArray *out, guint64 value, int bytes) {
  while (bytes--)
    g_byte_array_append(out, &(guint8){value >> 8 * bytes}, 1);
}

/* A row for each bit of a sample, of that bit of every sample. */
static void shuffle_bits(const guint8 *from, guint8 *to, gsize bytes, gsize sample_bytes) {
  gsize row_bytes = bytes / sample_bytes / 8;
  for (gsize group = 0; group < row_bytes; group++)
    for (gsize byte = 0; byte < sample_bytes; byte++) {
      guint64 eight = 0;
      for (gsize i = 0; i < 8; i++)
        eight |= (guint64)from[(8 * group + i) * sample_bytes + byte] << 8 * i;
      /* The product gathers the lowest bit of each byte in the highest byte. */
      for (gsize bit = 0; bit < 8; bit++)
        to[(8 * byte + bit) * row_bytes + group] =
            (eight >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56;
    }
}

static void append_block(GByteArray *out, const guint8 *block, int bytes, gboolean may_store) {
  char packed[LZ4_COMPRESSBOUND(BLOCK_BYTES)];
  int length = LZ4_compress_default((const char *)block, packed, bytes, sizeof packed);
  gboolean stores = may_store && length >= bytes;
  append_big_endian(out, stores ? bytes : length, 4);
  g_byte_array_append(out, stores ? block : (const guint8 *)packed, stores ? bytes : length);
}

static void append_framed(GByteArray *out, const Detector *detector, const guint8 *pixels) {
  gboolean shuffles = detector->encoding == ENCODING_BSLZ4;
  gsize bytes = frame_bytes(detector);
  gsize in_blocks = shuffles ? bytes - bytes % ((gsize)8 * detector->sample_bytes) : bytes;
  append_big_endian(out, bytes, 8);
  append_big_endian(out, BLOCK_BYTES, 4);
  for (gsize at = 0; at < in_blocks; at += BLOCK_BYTES) {
    guint8 shuffled[BLOCK_BYTES];
    gsize block = MIN(BLOCK_BYTES, in_blocks - at);
    if (shuffles)
      shuffle_bits(pixels + at, shuffled, block, detector->sample_bytes);
    append_block(out, shuffles ? shuffled : pixels + at, (int)block, !shuffles);
  }
  g_byte_array_append(out, pixels + in_blocks, bytes - in_blocks);
}

GByteArray *encode_frame(const Detector *detector, const guint8 *pixels, gboolean is_framed) {
  int bytes = (int)frame_bytes(detector);
  GByteArray *out = g_byte_array_new();
  if (detector->encoding == ENCODING_NONE) {
    g_byte_array_append(out, pixels, bytes);
  } else if (detector->encoding == ENCODING_BSLZ4 || is_framed) {
    append_framed(out, detector, pixels);
  } else {
    g_byte_array_set_size(out, LZ4_compressBound(bytes));
    g_byte_array_set_size(
        out, LZ4_compress_default((const char *)pixels, (char *)out->data, bytes, (int)out->len));
  }
  return out;
}
