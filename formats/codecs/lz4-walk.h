/* Checks many LZ4 blocks at once, by the rules of core/formulas/lz4.h. */
#pragma once

#include <glib.h>

enum { GF_MOST_WALKED_BLOCKS = 512, GF_MOST_WALKED_BYTES = 3 << 29 };

/* Whether each of the blocks is sound, and holds `plain_bytes`. Block i lies from `starts[i]` to
 * `starts[i + 1]` in `chunk`, with the four bytes of its length in front. The chunk is no larger
 * than GF_MOST_WALKED_BYTES. */
gboolean gf_lz4_blocks_are_sound(const guint8 *chunk, const guint32 *starts, guint count,
                                 guint plain_bytes);
