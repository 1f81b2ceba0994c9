/* Decodes the compression that detectors use, in streams and in HDF5 chunks alike. No length in
 * the input is trusted. */
#pragma once

#include <glib.h>

typedef enum {
  GF_CODEC_NONE,
  GF_CODEC_LZ4_BLOCK,       /* one bare LZ4 block */
  GF_CODEC_LZ4_FRAMED,      /* HDF5 filter 32004 */
  GF_CODEC_BITSHUFFLE_LZ4,  /* HDF5 filter 32008 */
  GF_CODEC_BITSHUFFLE_ZSTD, /* the same */
  GF_CODEC_ZSTD,            /* HDF5 filter 32015 */
  GF_CODEC_BLOSC            /* HDF5 filter 32001 */
} GfCodec;

typedef struct {
  GfCodec codec;
  gsize element_size; /* only bitshuffle needs it */
  const guint8 *data;
  gsize bytes;
} GfEncoded;

/* Fills exactly `bytes` at `to`, or fails with a clause that says what is wrong, for the caller to
 * put after the name of the file or message. The blocks are shared out by gf_parallel_for, and it
 * may be called from such a loop. */
gboolean gf_decode(const GfEncoded *encoded, void *to, gsize bytes, GError **error);

/* Checks bitshuffle-LZ4 for gf_op_unpack by a walk over its sequences, which copies nothing and so
 * costs a small part of decoding. Returns where its pieces start, which the caller frees; gf_decode
 * would then succeed too. NULL if it is damaged, or beyond that operation. */
guint32 *gf_walk_blocks(const GfEncoded *encoded, gsize bytes, gsize *block_bytes);

/* Whether the input can decode to `bytes`, as far as its header and length tell. This is quick, so
 * that nothing is allocated for a size that is merely claimed. */
gboolean gf_check_decoded_size(const GfEncoded *encoded, gsize bytes, GError **error);
/* The decoded size that the input's header claims, or 0. */
guint64 gf_stated_size(const GfEncoded *encoded);
