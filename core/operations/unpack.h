/* gf_op_unpack: decodes frames from bitshuffle-LZ4 chunks, as HDF5's filter 32008 stores them.
 *
 * `in` starts with a table of gf_unpack_pieces() unsigneds for each frame, which say where in `in`
 * its pieces start. A piece is a block with the four bytes of its length in front, but the last is
 * the up to 7 elements that bitshuffle leaves as they are. `out` need not be aligned.
 *
 * The host has checked the chunks, so no fault is reported. Whatever the table and the chunks hold,
 * nothing is touched outside `in` and the frames. */
#pragma once

#include "core/shape.h"

GF_DECLARE_OPERATION(unpack)

enum {
  GF_UNPACK_LENGTH_BYTES = 4,
  GF_UNPACK_LEAST_BLOCK = 256,
  GF_UNPACK_LARGEST_BLOCK = 32 << 10,
  GF_UNPACK_LARGEST_FRAME = 1 << 30,
  GF_UNPACK_LARGEST_BATCH = 4096
};

GF_BEGIN_KEYS
typedef struct {
  GfShape shape;         /* one row of GF_UINT8, in GF_SINGLE */
  unsigned element_size; /* 1, 2, 4 or 8 */
  unsigned block_bytes;  /* a multiple of 8 elements */
} GfUnpackSpec;
GF_END_KEYS

typedef struct {
  unsigned in_bytes; /* with the table */
} GfUnpackParameters;

/* Of a frame's bytes, those that are in blocks. */
GF_INLINE unsigned gf_unpack_shuffled_bytes(const GfUnpackSpec *spec) {
  return (unsigned)spec->shape.width & ~(8 * spec->element_size - 1);
}

GF_INLINE unsigned gf_unpack_blocks(const GfUnpackSpec *spec) {
  return (gf_unpack_shuffled_bytes(spec) + spec->block_bytes - 1) / spec->block_bytes;
}

GF_INLINE unsigned gf_unpack_pieces(const GfUnpackSpec *spec) {
  return gf_unpack_blocks(spec) + 1;
}
