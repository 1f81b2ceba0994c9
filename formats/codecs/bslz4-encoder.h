/* Packs chunks for HDF5's filter 32008, with LZ4 and the default size of a block. */
#pragma once

#include <glib.h>

/* A chunk is this header, and then its samples' parts in order. */
#define GF_BSLZ4_HEADER_BYTES 12
/* The parts can be packed apart. All but the last have a multiple of so many bytes. */
#define GF_BSLZ4_BLOCK_BYTES 8192

void gf_bslz4_put_header(guint8 *to, gsize chunk_bytes);
/* The room that a part of `bytes` may take. */
gsize gf_bslz4_bound(gsize bytes);
/* `element_size` is 1, 2, 4 or 8. Returns the bytes that it has made. */
gsize gf_bslz4_pack(const guint8 *from, gsize bytes, gsize element_size, guint8 *to);

/* Whether other decoders take a chunk that ours has found sound. Ours also bears with zeros in the
 * header, a huge size of block, and any padding at the end. */
gboolean gf_bslz4_is_portable(GBytes *chunk, gsize chunk_bytes);
