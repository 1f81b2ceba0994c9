/* The decoders, against an encoder written from the formats' descriptions, and real data. */
#include "formats/codecs/codec.h"
#include "formats/codecs/lz4-walk.h"
#include "tests/support/support.h"

#include <lz4.h>

static void append_big_endian(GByteArray *bytes, guint64 value, int size) {
  while (size--)
    g_byte_array_append(bytes, &(guint8){value >> 8 * size}, 1);
}

static void append_block(GByteArray *out, GfCodec codec, const guint8 *from, int bytes, int size) {
  g_autofree guint8 *shuffled = g_malloc0(bytes);
  g_autofree char *packed = g_malloc(LZ4_compressBound(bytes));
  if (codec == GF_CODEC_BITSHUFFLE_LZ4) {
    for (int i = 0; i < 8 * bytes; i++) {
      int place = i % (8 * size) * (bytes / size) + i / (8 * size);
      shuffled[place / 8] |= (from[i / 8] >> i % 8 & 1) << place % 8;
    }
    from = shuffled;
  }
  int length = LZ4_compress_default((const char *)from, packed, bytes, LZ4_compressBound(bytes));
  gboolean stored = codec == GF_CODEC_LZ4_FRAMED && length >= bytes;
  append_big_endian(out, stored ? bytes : length, 4);
  g_byte_array_append(out, stored ? from : (guint8 *)packed, stored ? bytes : length);
}

static GfEncoded encode(GfCodec codec, const guint8 *plain, int bytes, int size, int block) {
  GByteArray *out = keep(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref);
  append_big_endian(out, bytes, 8);
  append_big_endian(out, block, 4);
  int in_blocks = codec == GF_CODEC_BITSHUFFLE_LZ4 ? bytes - bytes % (8 * size) : bytes;
  for (int at = 0; at < in_blocks; at += block)
    append_block(out, codec, plain + at, MIN(block, in_blocks - at), size);
  g_byte_array_append(out, plain + in_blocks, bytes - in_blocks);
  return (GfEncoded){codec, size, out->data, out->len};
}

/* The first half shrinks, and the second does not. */
static guint8 *sample_bytes(int bytes) {
  g_autoptr(GRand) random = g_rand_new_with_seed(bytes);
  guint8 *plain = keep(g_malloc(bytes), g_free);
  for (int i = 0; i < bytes; i++)
    plain[i] = i < bytes / 2 ? i / 50 : g_rand_int_range(random, 0, 256);
  return plain;
}

static const int element_sizes[] = {1, 2, 3, 4, 8, 16};

static void decodes_every_length(int row) {
  static const int counts[] = {1, 7, 8, 127, 128, 200, 256, 263, 1000, 1024, 1031, 150001};
  int size = element_sizes[row];
  for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
    int bytes = counts[i] * size;
    const guint8 *plain = sample_bytes(bytes);
    for (GfCodec codec = GF_CODEC_LZ4_FRAMED; codec <= GF_CODEC_BITSHUFFLE_LZ4; codec++) {
      GfEncoded encoded = encode(codec, plain, bytes, size, 1024 * size);
      g_autofree guint8 *decoded = g_malloc0(bytes);
      fail_unless(gf_decode(&encoded, decoded, bytes, NULL));
      fail_unless(!memcmp(decoded, plain, bytes), "codec %d, %d elements", codec, counts[i]);
    }
  }
}

static const GfCodec framings[] = {GF_CODEC_LZ4_FRAMED, GF_CODEC_BITSHUFFLE_LZ4};

static void trusts_no_length(int row) {
  enum { BYTES = 1206 };
  GfEncoded whole = encode(framings[row], sample_bytes(BYTES), BYTES, 2, 512);
  guint8 out[BYTES + 1] = {[BYTES] = 42};
  for (gsize at = 0; at < whole.bytes; at++) {
    g_autofree guint8 *cut = g_memdup2(whole.data, at);
    fail_if(gf_decode(&(GfEncoded){whole.codec, 2, cut, at}, out, BYTES, NULL), "cut at %zu", at);

    g_autofree guint8 *damaged = g_memdup2(whole.data, whole.bytes);
    damaged[at] ^= 0xff;
    gboolean decoded =
        gf_decode(&(GfEncoded){whole.codec, 2, damaged, whole.bytes}, out, BYTES, NULL);
    fail_if(decoded && at < 16, "byte %zu of the headers", at);
    fail_unless(out[BYTES] == 42);
  }
  g_autoptr(GError) error = NULL;
  fail_if(gf_decode(&whole, out, 1000, &error));
  assert_contains(error->message, "holds 1206 bytes, and its shape needs 1000");

  memset((guint8 *)whole.data, 0, 8);
  fail_unless(gf_decode(&whole, out, BYTES, NULL));
  fail_if(gf_decode(&whole, out, 1024, NULL));
}

/* Stretches of noise and of one value, with lengths round those that take another byte. */
static guint8 *stretches(int bytes) {
  static const int lengths[] = {1, 3, 5, 6, 14, 15, 16, 19, 20, 21, 40, 269, 270, 274, 275, 1400};
  g_autoptr(GRand) random = g_rand_new_with_seed(bytes);
  guint8 *plain = keep(g_malloc0(bytes), g_free);
  for (int at = 0, is_noise = 0; at < bytes; is_noise ^= 1) {
    int end = at + lengths[g_rand_int_range(random, 0, G_N_ELEMENTS(lengths))];
    for (; at < MIN(end, bytes); at++)
      plain[at] = is_noise ? g_rand_int(random) : 0;
  }
  return plain;
}

/* liblz4 lets a few faults pass, so the walk of one block alone is the stricter judge. */
static void finds_a_damaged_block_among_many(int row) {
  enum { BLOCKS = 21, BYTES = 2048, MOST_PACKED = BLOCKS * LZ4_COMPRESSBOUND(BYTES + 4) };
  const char *plain = (char *)stretches(BLOCKS * BYTES);
  char *chunk = keep(g_malloc0(MOST_PACKED), g_free), out[BYTES];
  guint32 starts[BLOCKS + 1] = {0};
  for (gsize i = 0; i < BLOCKS; i++)
    starts[i + 1] = starts[i] + 4 +
                    LZ4_compress_default(plain + i * BYTES, chunk + starts[i] + 4, BYTES,
                                         LZ4_COMPRESSBOUND(BYTES));
  fail_unless(gf_lz4_blocks_are_sound((guint8 *)chunk, starts, BLOCKS, BYTES));
  int refused = 0;
  for (int i = 0; i < BLOCKS; i++)
    for (guint32 first = starts[i] + 4, at = first; at < starts[i + 1]; at++) {
      const char right = chunk[at], wrong[] = {0, (char)255, (char)(right + 1), (char)(right - 16)};
      for (gsize j = 0; j < sizeof wrong; j++) {
        chunk[at] = wrong[j];
        gboolean is_sound = gf_lz4_blocks_are_sound((guint8 *)chunk, starts, BLOCKS, BYTES);
        int made = LZ4_decompress_safe(chunk + first, out, (int)(starts[i + 1] - first), BYTES);
        if ((is_sound && made != BYTES) ||
            is_sound != gf_lz4_blocks_are_sound((guint8 *)chunk, starts + i, 1, BYTES))
          fail("block %d, with %d at byte %u", i, wrong[j], at - first);
        refused += !is_sound;
      }
      chunk[at] = right;
    }
  fail_unless(refused > 1000);
}

static void decodes_a_real_frame(int row) {
  g_autofree char *data = NULL;
  GfEncoded encoded = {.codec = GF_CODEC_BITSHUFFLE_LZ4, .element_size = 2};
  fail_unless(g_file_get_contents(data_path("dectris/frame_sample"), &data, &encoded.bytes, NULL));
  encoded.data = (guint8 *)data;
  gsize count = (gsize)4148 * 4362;
  g_autofree guint16 *frame = g_new(guint16, count);
  fail_unless(gf_decode(&encoded, frame, 2 * count, NULL));
  guint64 sum = 0;
  for (gsize i = 0; i < count; i++)
    sum += frame[i];
  fail_unless_equals_uint64(sum, 82120214466);
  gsize block_bytes = 0;
  g_autofree guint32 *starts = gf_walk_blocks(&encoded, 2 * count, &block_bytes);
  fail_unless(starts && block_bytes == 8192);
}

TEST_MAIN(CASES(decodes_every_length, element_sizes), CASES(trusts_no_length, framings),
          CASE(finds_a_damaged_block_among_many), CASE(decodes_a_real_frame))
