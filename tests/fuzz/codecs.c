/* Bitshuffle, LZ4, Zstd, Blosc and LZF. An input is the codec (a byte), the element size (a byte),
 * the decoded size less one (three bytes, little-endian), and the encoded data. */
#include "tests/fuzz/fuzz.h"

#include "formats/codecs/codec.h"
#include "formats/hdf5/lzf.h"

#include <string.h>

#define PREFIX_BYTES 5
#define LZF (GF_CODEC_BLOSC + 1)
/* Enough for the work to be shared among threads. */
#define MOST_BYTES ((gsize)1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < PREFIX_BYTES)
    return 0;
  int codec = data[0] % (LZF + 1);
  gsize bytes = 1 + (data[2] | data[3] << 8 | data[4] << 16) % MOST_BYTES;
  GfEncoded encoded = {codec, data[1], data + PREFIX_BYTES, size - PREFIX_BYTES};
  /* Filled differently, so that a byte which is left unwritten shows. */
  g_autofree guint8 *first = memset(g_malloc(bytes), 0, bytes);
  g_autofree guint8 *second = memset(g_malloc(bytes), 0xff, bytes);
  if (codec == LZF) {
    gsize made = gf_lzf_decode(encoded.data, encoded.bytes, first, bytes);
    g_assert(made <= bytes && gf_lzf_decode(encoded.data, encoded.bytes, second, bytes) == made);
    g_assert(memcmp(first, second, made) == 0);
    return 0;
  }
  g_autoptr(GError) error = NULL;
  gboolean decodes = gf_decode(&encoded, first, bytes, &error);
  g_assert(decodes == !error);
  g_assert(gf_decode(&encoded, second, bytes, NULL) == decodes);
  g_assert(!decodes || memcmp(first, second, bytes) == 0);
  /* A chunk that passes the walk goes on undecoded, so every decoder must take it. */
  gsize block_bytes = 0;
  g_autofree guint32 *starts =
      codec == GF_CODEC_BITSHUFFLE_LZ4 ? gf_walk_blocks(&encoded, bytes, &block_bytes) : NULL;
  g_assert(!starts || decodes);
  return 0;
}
