/* Memory and streams that belong to the application, or to another library. A foreign stream is
 * the back end's own handle: for CUDA a cudaStream_t, where NULL is the default stream. */
#pragma once

#include "core/block.h"

G_BEGIN_DECLS

/* A block round memory that somebody else owns; `device` is NULL for GF_MEMORY_HOST. `release`
 * runs once the block is unreferenced and the work queued on it is done, on any thread. Dropping
 * the last reference never waits for that. */
GfBlock *gf_block_new_foreign(GfDevice *device, GfMemoryKind kind, gpointer data, gsize size,
                              GDestroyNotify release, gpointer owner);
/* The same for GPU memory, whose device and context it finds out. It refuses any other pointer,
 * and a size that passes the allocation's end; `release` is then not called. */
GfBlock *gf_block_new_foreign_device(gpointer data, gsize size, GDestroyNotify release,
                                     gpointer owner, GError **error);
/* The same for host memory, which is GF_MEMORY_PINNED if somebody has pinned it. */
GfBlock *gf_block_new_foreign_host(gpointer data, gsize size, GDestroyNotify release,
                                   gpointer owner);

/* What is queued on `stream` so far writes the block: all later access waits for it. */
gboolean gf_block_follow(GfBlock *block, gpointer stream, GError **error);
/* What is queued on `stream` from now on waits until it may access the block. */
gboolean gf_block_precede(GfBlock *block, GfAccess access, gpointer stream, GError **error);
/* The block comes back from one who used it on `stream`, where work on it may still be queued.
 * The stream need not exist any more. */
gboolean gf_block_take_back(GfBlock *block, gpointer stream, GError **error);

/* For core/block.c: calls `free_block` once the block is idle. */
void gf_release_when_idle(GfBlock *block, GDestroyNotify free_block);
/* Waits for the releases that are under way. */
void gf_finish_releases(void);

G_END_DECLS
