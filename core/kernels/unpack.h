/* The plain way of gf_op_unpack: a thread expands each block into the work area, and then one
 * un-shuffles each 8 elements. */
#pragma once

#include "core/formulas/unpack.h"

/* Blocks are few, and threads that run in step wait for each other's loops. So only one item in so
 * many takes a block, which spreads them over the device. */
enum { GF_ITEMS_A_BLOCK = 8 };

typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(unsigned char, shuffled);
  GF_ARRAY(unsigned char, out);
  GfGrid grid;
  GfUnpackSpec spec;
  GfUnpackParameters parameters;
} GfUnpacking;

/* Repeats the `period` bytes at `from`. It reads none that it writes, so 8 loads are in flight. */
GF_INLINE void gf_repeat_bytes(GF_GLOBAL unsigned char *to, unsigned count,
                               GF_GLOBAL const unsigned char *from, unsigned period) {
  for (unsigned done = 0, phase = 0; done < count; done += 8) {
    unsigned char bytes[8];
    GF_UNROLLED_BY_8
    for (unsigned i = 0; i < 8; i++) {
      bytes[i] = from[phase];
      phase = phase + 1 == period ? 0 : phase + 1;
    }
    GF_UNROLLED_BY_8
    for (unsigned i = 0; i < 8; i++)
      if (done + i < count)
        to[done + i] = bytes[i];
  }
}

GF_INLINE void expand_block(const GfUnpacking *k, GfAt at) {
  if (at.x % GF_ITEMS_A_BLOCK != 0)
    return;
  unsigned index = at.x / GF_ITEMS_A_BLOCK;
  GfChunk chunk = gf_chunk_of(&k->spec, k->parameters, k->in, at.frame);
  size_t frame_start = (size_t)at.frame * k->spec.shape.width;
  if (index == gf_unpack_blocks(&k->spec)) {
    gf_copy_loose_elements(&k->spec, chunk, k->out + frame_start);
    return;
  }
  GF_GLOBAL unsigned char *to = k->shuffled + frame_start + (size_t)index * k->spec.block_bytes;
  GfLz4Block block = gf_chunk_block(&k->spec, chunk, index);
  for (GfLz4Sequence next; gf_lz4_next(&block, &next);) {
    GF_GLOBAL unsigned char *match = to + next.to + next.literals;
    gf_repeat_bytes(to + next.to, next.literals, block.bytes + next.from, next.literals);
    gf_repeat_bytes(match, next.match, match - next.distance, next.distance);
  }
}

GF_EACH(expand_block, GfUnpacking, GF_FOR_ANY)

GF_INLINE void unshuffle_column(const GfUnpacking *k, GfAt at) {
  unsigned column_bytes = 8 * k->spec.element_size, columns = k->spec.block_bytes / column_bytes;
  unsigned index = at.x / columns, column = at.x % columns;
  size_t block_start = (size_t)at.frame * k->spec.shape.width + (size_t)index * k->spec.block_bytes;
  gf_unshuffle_column(k->spec.element_size, k->shuffled + block_start + column,
                      gf_plain_block_bytes(&k->spec, index) / column_bytes,
                      k->out + block_start + (size_t)column * column_bytes);
}

GF_EACH(unshuffle_column, GfUnpacking, GF_FOR_ANY)
