/* Frames that have not been made yet, because the next element has a cheaper way to what it wants
 * of them. They are made as soon as anybody asks for the buffer's bytes, so nobody else can tell.
 *
 * Each kind is a struct that starts with a GfDeferred. It does not change once it is in a buffer,
 * and owns all that `make` needs, since a buffer may outlast its element. */
#pragma once

#include "core/block.h"

typedef struct GfDeferred GfDeferred;

typedef struct {
  /* Returns a block that starts with the frames, whose writes are done or queued. Any thread may
   * call it. */
  GfBlock *(*make)(GfDeferred *self, GError **error);
  void (*clear)(GfDeferred *self);
} GfDeferredKind;

struct GfDeferred {
  const GfDeferredKind *kind;
  GfDevice *gpu; /* that has the block of `make`, or NULL for the host */
};

/* Returns `size` bytes, which are zeros after the GfDeferred. */
static inline gpointer gf_deferred_new(const GfDeferredKind *kind, GfDevice *gpu, gsize size) {
  GfDeferred *self = g_atomic_rc_box_alloc0(size);
  *self = (GfDeferred){kind, gpu};
  return self;
}

static inline GfDeferred *gf_deferred_ref(GfDeferred *self) {
  return g_atomic_rc_box_acquire(self);
}

static inline void gf_deferred_unref(GfDeferred *self) {
  g_atomic_rc_box_release_full(self, (GDestroyNotify)self->kind->clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfDeferred, gf_deferred_unref)
