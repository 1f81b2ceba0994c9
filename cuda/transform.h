/* cuFFT plans that several streams can share: each brings its own work area. */
#pragma once

#include "core/shape.h"
#include "core/spectrum.h"
#include "cuda/runtime.h"

G_BEGIN_DECLS

typedef enum { COMPLEX_TO_COMPLEX, REAL_TO_HALF, HALF_TO_REAL } TransformKind;

typedef struct Transform Transform;

/* Frames that pass through a work area go so many bytes at a time, to stay in the L2 cache. */
#define CACHED_CHUNK_BYTES ((gsize)16 << 20)

/* The real kinds need a transform along x, and a width over 1. */
Transform *transform_new(const GfShape *shape, GfAxes axes, TransformKind kind, gsize chunk_bytes,
                         GError **error);
/* A complex transform of frames with two sides over 1, and the code of
 * callbacks_compile_for_cufft. */
Transform *transform_new_with_callback(const GfShape *shape, GfAxes axes, GBytes *code,
                                       gboolean stores, GError **error);
void transform_free(Transform *transform);
gsize transform_work_bytes(const Transform *transform);

/* How many of the frames that remain one run takes; at most what it gives for G_MAXINT. */
int transform_chunk(const Transform *transform, int remaining);

/* Unscaled. HALF_TO_REAL spoils `in`, and real frames must be aligned like complex ones. */
gboolean transform_run(Transform *transform, gboolean inverse, const void *in, void *out,
                       int frames, void *work, cudaStream_t stream, GError **error);

G_END_DECLS
