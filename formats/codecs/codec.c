#include "formats/codecs/codec.h"

#include "core/error.h"
#include "core/operations/unpack.h"
#include "core/parallel.h"
#include "formats/codecs/libraries.h"
#include "formats/codecs/lz4-walk.h"
#include "formats/codecs/unshuffle.h"

#include <lz4.h>
#include <stdatomic.h>
#include <string.h>

/* Filters 32004 and 32008: the decoded size (u64) and the block size (u32), then each block after
 * its length (u32), all big-endian. */
#define HEADER_BYTES 12
#define LENGTH_BYTES 4
#define LZ4_GREATEST_RATIO 255
/* 4 bytes repeat a value for a block of 128 KiB. Blosc holds no stronger compressor. */
#define ZSTD_GREATEST_RATIO 32768
/* A thread takes about this much output at a time. */
#define SHARE_BYTES ((gsize)256 << 10)
#define LEAST_BYTES_AHEAD 2048
#define CACHE_LINE 64

typedef struct {
  const GfEncoded *encoded;
  guint8 *to;
  gsize block_bytes;
  gsize bytes_in_blocks; /* decoded; bitshuffle leaves up to 7 elements out of them */
  gsize share_bytes;     /* whole blocks */
  gsize shares;
  gsize *share_starts; /* in the input, and last where the blocks end */
  _Atomic(const char *) fault;
} Blocks;

static guint64 read_big_endian(const guint8 *data, int bytes) {
  guint64 value = 0;
  for (int i = 0; i < bytes; i++)
    value = value << 8 | data[i];
  return value;
}

static gboolean is_shuffled(const GfEncoded *encoded) {
  return encoded->codec == GF_CODEC_BITSHUFFLE_LZ4 || encoded->codec == GF_CODEC_BITSHUFFLE_ZSTD;
}

static gboolean has_blocks(const GfEncoded *encoded) {
  return is_shuffled(encoded) || encoded->codec == GF_CODEC_LZ4_FRAMED;
}

static const char *compressor_of(const GfEncoded *encoded) {
  GfCodec codec = encoded->codec;
  return codec == GF_CODEC_BLOSC                                       ? "Blosc"
         : codec == GF_CODEC_ZSTD || codec == GF_CODEC_BITSHUFFLE_ZSTD ? "Zstd"
                                                                       : "LZ4";
}

guint64 gf_stated_size(const GfEncoded *encoded) {
  switch (encoded->codec) {
  case GF_CODEC_NONE:
    return encoded->bytes;
  case GF_CODEC_ZSTD:
    return gf_zstd_stated_size(encoded->data, encoded->bytes);
  case GF_CODEC_BLOSC:
    return gf_blosc_stated_size(encoded->data, encoded->bytes);
  default:
    return has_blocks(encoded) && encoded->bytes >= HEADER_BYTES ? read_big_endian(encoded->data, 8)
                                                                 : 0;
  }
}

static gboolean expand_lz4(const guint8 *from, gsize from_bytes, guint8 *to, gsize bytes) {
  return from_bytes <= G_MAXINT && bytes <= G_MAXINT &&
         LZ4_decompress_safe((const char *)from, (char *)to, (int)from_bytes, (int)bytes) ==
             (int)bytes;
}

gboolean gf_check_decoded_size(const GfEncoded *encoded, gsize bytes, GError **error) {
  if (has_blocks(encoded) && encoded->bytes < HEADER_BYTES)
    return gf_fail(error, GF_ERROR_INPUT, "the compressed data has %zu bytes, less than a header",
                   encoded->bytes);
  /* Some writers leave the header zero. */
  guint64 stated = gf_stated_size(encoded);
  if (stated != bytes && (stated != 0 || encoded->codec == GF_CODEC_NONE))
    return gf_fail(error, GF_ERROR_INPUT,
                   "the data holds %" G_GUINT64_FORMAT " bytes, and its shape needs %zu", stated,
                   bytes);
  const char *compressor = compressor_of(encoded);
  if (bytes / (g_str_equal(compressor, "LZ4") ? LZ4_GREATEST_RATIO : ZSTD_GREATEST_RATIO) >
      encoded->bytes)
    return gf_fail(error, GF_ERROR_INPUT, "%zu bytes of %s cannot hold %zu", encoded->bytes,
                   compressor, bytes);
  return TRUE;
}

static gboolean size_blocks(Blocks *blocks, gsize bytes, GError **error) {
  const GfEncoded *encoded = blocks->encoded;
  gsize element = encoded->element_size;
  if (is_shuffled(encoded) && (element == 0 || element > G_MAXINT / 8 || bytes % element))
    return gf_fail(error, GF_ERROR_INPUT, "%zu bytes do not divide into elements of %zu", bytes,
                   element);
  gsize unit = is_shuffled(encoded) ? 8 * element : 1;
  gsize block = read_big_endian(encoded->data + 8, 4);
  if (block == 0 && is_shuffled(encoded))
    block = gf_default_shuffle_block(element) * element;
  if (block == 0 || block % unit)
    return gf_fail(error, GF_ERROR_INPUT, "the block size, %zu, is not a positive multiple of %zu",
                   block, unit);
  blocks->block_bytes = block;
  blocks->bytes_in_blocks = bytes - bytes % unit;
  return TRUE;
}

/* Each length would wait for memory, but blocks are mostly as long as their neighbours. */
static void guess_next_lengths(const GfEncoded *encoded, gsize at, gsize block_length) {
  gsize guess = at + MAX(3 * block_length, LEAST_BYTES_AHEAD);
  for (gsize near = guess - CACHE_LINE; near <= guess + CACHE_LINE; near += CACHE_LINE)
    __builtin_prefetch(encoded->data + MIN(near, encoded->bytes));
}

/* Checks every length, so that decoding need not. */
static gboolean follow_lengths(Blocks *blocks) {
  const GfEncoded *encoded = blocks->encoded;
  gsize at = HEADER_BYTES;
  for (gsize done = 0, share = 0; done < blocks->bytes_in_blocks; done += blocks->block_bytes) {
    if (done == share * blocks->share_bytes)
      blocks->share_starts[share++] = at;
    if (encoded->bytes - at < LENGTH_BYTES)
      return FALSE;
    gsize length = read_big_endian(encoded->data + at, LENGTH_BYTES);
    at += LENGTH_BYTES;
    if (encoded->bytes - at < length)
      return FALSE;
    at += length;
    guess_next_lengths(encoded, at, LENGTH_BYTES + length);
  }
  blocks->share_starts[blocks->shares] = at;
  return TRUE;
}

/* The caller frees `share_starts`, also after a failure. */
static gboolean find_shares(Blocks *blocks, gsize blocks_a_share, gsize bytes, GError **error) {
  const GfEncoded *encoded = blocks->encoded;
  blocks->share_bytes = blocks_a_share * blocks->block_bytes;
  blocks->shares = gf_divide_up(blocks->bytes_in_blocks, blocks->share_bytes);
  blocks->share_starts = g_new(gsize, blocks->shares + 1);
  const gsize *end = &blocks->share_starts[blocks->shares];
  gsize left_over = bytes - blocks->bytes_in_blocks;
  if (!follow_lengths(blocks) || encoded->bytes - *end < left_over)
    return gf_fail(error, GF_ERROR_INPUT, "the compressed data is cut short, at %zu bytes",
                   encoded->bytes);
  if (gf_stated_size(encoded) == 0 && encoded->bytes - *end > left_over)
    return gf_fail(error, GF_ERROR_INPUT, "the data holds more than the %zu bytes of its shape",
                   bytes);
  return TRUE;
}

static gboolean decode_block(const GfEncoded *encoded, const guint8 *from, gsize length, guint8 *to,
                             gsize bytes, guint8 *scratch) {
  if (is_shuffled(encoded)) {
    gboolean is_zstd = encoded->codec == GF_CODEC_BITSHUFFLE_ZSTD;
    if (!(is_zstd ? gf_expand_zstd : expand_lz4)(from, length, scratch, bytes))
      return FALSE;
    gf_unshuffle_bits(scratch, to, bytes / encoded->element_size, encoded->element_size);
    return TRUE;
  }
  if (length != bytes)
    return expand_lz4(from, length, to, bytes);
  /* Filter 32004 stores a block that does not shrink as it is. */
  memcpy(to, from, bytes);
  return TRUE;
}

static void decode_share(gpointer data, gsize share, int worker) {
  Blocks *blocks = data;
  const GfEncoded *encoded = blocks->encoded;
  gsize done = share * blocks->share_bytes;
  gsize end = MIN(done + blocks->share_bytes, blocks->bytes_in_blocks);
  g_autofree guint8 *scratch =
      is_shuffled(encoded) ? g_try_malloc(MIN(blocks->block_bytes, end - done)) : NULL;
  if (is_shuffled(encoded) && !scratch) {
    blocks->fault = "there is no memory for a block of the compressed data";
    return;
  }
  const guint8 *from = encoded->data + blocks->share_starts[share];
  for (; done < end && !blocks->fault; done += blocks->block_bytes) {
    gsize length = read_big_endian(from, LENGTH_BYTES);
    if (!decode_block(encoded, from + LENGTH_BYTES, length, blocks->to + done,
                      MIN(blocks->block_bytes, end - done), scratch))
      blocks->fault = encoded->codec == GF_CODEC_BITSHUFFLE_ZSTD ? "a Zstd block is damaged"
                                                                 : "an LZ4 block is damaged";
    from += LENGTH_BYTES + length;
  }
}

static gboolean decode_blocks(const GfEncoded *encoded, guint8 *to, gsize bytes, GError **error) {
  Blocks blocks = {.encoded = encoded, .to = to};
  if (!size_blocks(&blocks, bytes, error))
    return FALSE;
  gboolean is_whole = find_shares(&blocks, MAX(SHARE_BYTES / blocks.block_bytes, 1), bytes, error);
  g_autofree gsize *starts = blocks.share_starts;
  if (!is_whole)
    return FALSE;
  memcpy(to + blocks.bytes_in_blocks, encoded->data + starts[blocks.shares],
         bytes - blocks.bytes_in_blocks);

  gf_parallel_for(blocks.shares, decode_share, &blocks);
  const char *fault = blocks.fault;
  return !fault || gf_fail(error, GF_ERROR_INPUT, "%s", fault);
}

typedef struct {
  const guint8 *chunk;
  const guint32 *starts;
  gsize count, block_bytes;
  atomic_bool is_damaged;
} Walk;

static void walk_some(gpointer data, gsize index, int worker) {
  Walk *walk = data;
  gsize first = index * GF_MOST_WALKED_BLOCKS;
  if (!gf_lz4_blocks_are_sound(walk->chunk, walk->starts + first,
                               MIN(walk->count - first, GF_MOST_WALKED_BLOCKS), walk->block_bytes))
    walk->is_damaged = TRUE;
}

/* Each block is a share here. The last may be short. */
static gboolean walk_all(const Blocks *blocks, const guint32 *starts) {
  Walk walk = {blocks->encoded->data, starts, blocks->bytes_in_blocks / blocks->block_bytes,
               blocks->block_bytes, FALSE};
  gf_parallel_for(gf_divide_up(walk.count, GF_MOST_WALKED_BLOCKS), walk_some, &walk);
  return !walk.is_damaged &&
         gf_lz4_blocks_are_sound(walk.chunk, starts + walk.count, blocks->shares - walk.count,
                                 blocks->bytes_in_blocks % blocks->block_bytes);
}

guint32 *gf_walk_blocks(const GfEncoded *encoded, gsize bytes, gsize *block_bytes) {
  Blocks blocks = {.encoded = encoded};
  gsize element = encoded->element_size;
  if (element > 8 || (element & (element - 1)) != 0 || bytes > GF_UNPACK_LARGEST_FRAME ||
      encoded->bytes > GF_MOST_WALKED_BYTES || !gf_check_decoded_size(encoded, bytes, NULL) ||
      !size_blocks(&blocks, bytes, NULL) || blocks.block_bytes < GF_UNPACK_LEAST_BLOCK ||
      blocks.block_bytes > GF_UNPACK_LARGEST_BLOCK)
    return NULL;
  gboolean is_whole = find_shares(&blocks, 1, bytes, NULL);
  g_autofree gsize *found = blocks.share_starts;
  if (!is_whole)
    return NULL;
  g_autofree guint32 *starts = g_new(guint32, blocks.shares + 1);
  for (gsize i = 0; i <= blocks.shares; i++)
    starts[i] = found[i];
  if (!walk_all(&blocks, starts))
    return NULL;
  *block_bytes = blocks.block_bytes;
  return g_steal_pointer(&starts);
}

static gboolean refuse_block(const GfEncoded *encoded, gsize bytes, GError **error) {
  return gf_fail(error, GF_ERROR_INPUT, "the %s block is damaged, or does not hold %zu bytes",
                 compressor_of(encoded), bytes);
}

gboolean gf_decode(const GfEncoded *encoded, void *to, gsize bytes, GError **error) {
  if (!gf_check_decoded_size(encoded, bytes, error))
    return FALSE;
  if (bytes == 0)
    return TRUE;
  switch (encoded->codec) {
  case GF_CODEC_NONE:
    gf_parallel_copy(to, encoded->data, bytes);
    return TRUE;
  case GF_CODEC_LZ4_BLOCK:
    return expand_lz4(encoded->data, encoded->bytes, to, bytes) ||
           refuse_block(encoded, bytes, error);
  case GF_CODEC_ZSTD:
    return gf_expand_zstd(encoded->data, encoded->bytes, to, bytes) ||
           refuse_block(encoded, bytes, error);
  case GF_CODEC_BLOSC:
    return gf_expand_blosc(encoded->data, encoded->bytes, to, bytes) ||
           refuse_block(encoded, bytes, error);
  default:
    return decode_blocks(encoded, to, bytes, error);
  }
}
