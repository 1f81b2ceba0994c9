/* Reads the sequences of an LZ4 block, and copies nothing. The host checks a block with this, and
 * the kernels decode it with this, so they agree on which blocks are sound.
 *
 * It refuses all that the format lets a decoder refuse, so every decoder takes what it takes. */
#pragma once

#include "core/portable.h"

enum {
  GF_LZ4_LEAST_MATCH = 4,
  GF_LZ4_LAST_LITERALS = 5, /* a block ends in at least so many */
  GF_LZ4_LAST_MATCH = 12,   /* and no match starts nearer to its end */
  GF_LZ4_GOES_ON = 15,      /* half of a token, where more bytes of the length follow */
  /* No sum of lengths can overflow in a block of so many bytes. */
  GF_LZ4_MOST_BYTES = 1 << 20
};

/* Start it with `at` and `made` 0. Neither size is over GF_LZ4_MOST_BYTES. */
typedef struct {
  GF_GLOBAL const unsigned char *bytes;
  unsigned size, plain_size;
  unsigned at, made; /* how far it has come in each */
} GfLz4Block;

/* `literals` bytes go from `from` in the block to `to` in its output. After them come `match` bytes
 * that repeat the last `distance`. The last sequence has no match. */
typedef struct {
  unsigned from, to, literals, distance, match;
} GfLz4Sequence;

/* One that the block's end cuts short is found out by what should follow it. */
GF_INLINE unsigned gf_lz4_length(GfLz4Block *block, unsigned length) {
  if (length == GF_LZ4_GOES_ON)
    for (unsigned more = 255; more == 255 && block->at < block->size; length += more)
      more = block->bytes[block->at++];
  return length;
}

/* False if the block is damaged. Otherwise all of the sequence is within both sizes. */
GF_INLINE bool gf_lz4_next(GfLz4Block *block, GfLz4Sequence *next) {
  if (block->at >= block->size)
    return false;
  unsigned token = block->bytes[block->at++];
  next->literals = gf_lz4_length(block, token >> 4);
  next->from = block->at;
  next->to = block->made;
  next->distance = next->match = 0;
  block->at += next->literals;
  block->made += next->literals;
  if (block->at + 2 > block->size)
    return block->at == block->size && block->made == block->plain_size;

  next->distance = block->bytes[block->at] | (unsigned)block->bytes[block->at + 1] << 8;
  block->at += 2;
  if (next->distance - 1 >= block->made || block->made + GF_LZ4_LAST_MATCH > block->plain_size)
    return false;
  next->match = GF_LZ4_LEAST_MATCH + gf_lz4_length(block, token & 15);
  block->made += next->match;
  return block->made + GF_LZ4_LAST_LITERALS <= block->plain_size;
}
