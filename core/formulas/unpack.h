/* The steps of gf_op_unpack that its plain and tuned kernels share. */
#pragma once

#include "core/formulas/lz4.h"
#include "core/kernel.h"
#include "core/operations/unpack.h"

/* One frame's view of `in`. */
typedef struct {
  GF_GLOBAL const unsigned char *bytes;
  GF_GLOBAL const unsigned *starts;
  unsigned size;
} GfChunk;

GF_INLINE GfChunk gf_chunk_of(const GfUnpackSpec *spec, GfUnpackParameters parameters,
                              GF_GLOBAL const void *in, unsigned frame) {
  GfChunk chunk = {(GF_GLOBAL const unsigned char *)in,
                   (GF_GLOBAL const unsigned *)in + (size_t)frame * gf_unpack_pieces(spec),
                   parameters.in_bytes};
  return chunk;
}

/* A frame's last block may be short. */
GF_INLINE unsigned gf_plain_block_bytes(const GfUnpackSpec *spec, unsigned index) {
  unsigned left = gf_unpack_shuffled_bytes(spec) - index * spec->block_bytes;
  return left < spec->block_bytes ? left : spec->block_bytes;
}

/* Empty, and so damaged, if the table puts it outside `in`. */
GF_INLINE GfLz4Block gf_chunk_block(const GfUnpackSpec *spec, GfChunk chunk, unsigned index) {
  unsigned start = chunk.starts[index], end = chunk.starts[index + 1];
  unsigned size = end - start - GF_UNPACK_LENGTH_BYTES;
  bool is_inside = start <= end && end <= chunk.size && size <= GF_LZ4_MOST_BYTES &&
                   end - start >= GF_UNPACK_LENGTH_BYTES;
  GfLz4Block block = {chunk.bytes + (is_inside ? start + GF_UNPACK_LENGTH_BYTES : 0),
                      is_inside ? size : 0, gf_plain_block_bytes(spec, index), 0, 0};
  return block;
}

GF_INLINE void gf_copy_loose_elements(const GfUnpackSpec *spec, GfChunk chunk,
                                      GF_GLOBAL unsigned char *frame) {
  unsigned start = chunk.starts[gf_unpack_blocks(spec)], shuffled = gf_unpack_shuffled_bytes(spec);
  unsigned count = (unsigned)spec->shape.width - shuffled;
  if (start <= chunk.size && count <= chunk.size - start)
    for (unsigned i = 0; i < count; i++)
      frame[shuffled + i] = chunk.bytes[start + i];
}

/* Bit j of byte i becomes bit i of byte j, by swapping ever larger squares across the diagonal. */
GF_INLINE GfUint64 gf_transpose_bits(GfUint64 bits) {
  GfUint64 swapped = (bits ^ bits >> 7) & 0x00aa00aa00aa00aaUL;
  bits ^= swapped ^ swapped << 7;
  swapped = (bits ^ bits >> 14) & 0x0000cccc0000ccccUL;
  bits ^= swapped ^ swapped << 14;
  swapped = (bits ^ bits >> 28) & 0x00000000f0f0f0f0UL;
  return bits ^ swapped ^ swapped << 28;
}

/* `size` is a constant, so that the loops unroll and `planes` lies in registers. */
GF_INLINE void gf_unshuffle_sized(unsigned size, GF_GLOBAL const unsigned char *column,
                                  unsigned row_bytes, GF_GLOBAL unsigned char *to) {
  GfUint64 planes[8] = {0}; /* one byte of each of the 8 elements */
  GF_WHOLLY_UNROLLED_ON_GPU
  for (unsigned row = 0; row < 8 * size; row++)
    planes[row / 8] |= (GfUint64)column[(size_t)(row * row_bytes)] << row % 8 * 8;
  GF_WHOLLY_UNROLLED_ON_GPU
  for (unsigned plane = 0; plane < size; plane++)
    planes[plane] = gf_transpose_bits(planes[plane]);
  GF_WHOLLY_UNROLLED_ON_GPU
  for (unsigned first = 0; first < 8 * size; first += 8) {
    GfUint64 word = 0;
    GF_WHOLLY_UNROLLED_ON_GPU
    for (unsigned i = 0; i < 8; i++)
      word |= (planes[(first + i) % size] >> (first + i) / size * 8 & 255) << 8 * i;
    if ((size_t)to % sizeof word == 0)
      *(GF_GLOBAL GfUint64 *)(to + first) = word;
    else
      for (unsigned i = 0; i < 8; i++)
        to[first + i] = (unsigned char)(word >> 8 * i);
  }
}

/* A shuffled block has a row for each bit of an element. A column of its bytes gives 8 elements. */
GF_INLINE void gf_unshuffle_column(unsigned element_size, GF_GLOBAL const unsigned char *column,
                                   unsigned row_bytes, GF_GLOBAL unsigned char *to) {
  if (element_size == 1)
    gf_unshuffle_sized(1, column, row_bytes, to);
  else if (element_size == 2)
    gf_unshuffle_sized(2, column, row_bytes, to);
  else if (element_size == 4)
    gf_unshuffle_sized(4, column, row_bytes, to);
  else
    gf_unshuffle_sized(8, column, row_bytes, to);
}
