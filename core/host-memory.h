/* Ordinary memory, aligned for vector instructions. */
#pragma once

#include "core/error.h"

G_BEGIN_DECLS

gsize gf_host_free_bytes(void);
/* Refuses what the machine cannot hold now, rather than be killed when the pages are touched. */
gboolean gf_host_memory_check(gsize bytes, GError **error);

/* Free it with free(). */
gpointer gf_host_memory_new(gsize bytes, GError **error);
/* Has the kernel back a large piece now. Until then it counts as free, so that several pieces may
 * each be found to fit, and together get the process killed. */
void gf_host_memory_claim(gpointer memory, gsize bytes);

/* The error for memory that has run out; `where` is "host" or a device's name. */
gboolean gf_fail_memory(GError **error, const char *where, gsize needed, gsize available);

G_END_DECLS
