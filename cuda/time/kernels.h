/* Kernels for buffers so short that all of a pixel's samples fit in registers. Each function queues
 * its work on `stream`, and leaves it to the caller to check the launch. */
#pragma once

#include "core/formulas/sample.h"
#include "cuda/toolkit/runtime.h"

G_BEGIN_DECLS

/* The side of every matrix here, whatever the count of frames: the rest is zero. */
enum { SVD_SIDE = 32, SVD_ENTRIES = SVD_SIDE * SVD_SIDE };

typedef struct {
  const void *samples;
  GfFormat format;
  int frames;
  size_t pixels;
  float max_valid;
} Movie;

/* No sum of squares of these can overflow a double. */
static inline gboolean movie_takes_format(GfFormat format) {
  return format == GF_UINT16 || format == GF_FLOAT32 || format == GF_COMPLEX64;
}

/* `gram` gets Re + Im of X·Xᴴ, by rows. That loses nothing, since the first is symmetric and the
 * second antisymmetric. Only pixels that have data in every frame count. */
gsize gram_scratch_bytes(gsize pixels);
void launch_gram(const Movie *movie, double *scratch, double *gram, cudaStream_t stream);

/* As gf_strongest_eigenvectors, but all of them, SVD_SIDE entries apart. */
void launch_eigenvectors(const Movie *movie, const double *gram, GfComplex128 *vectors,
                         cudaStream_t stream);

/* The results of gf_op_svd, from those vectors. */
typedef struct {
  const GfComplex128 *vectors;
  int removed;
  gboolean gives_components;
  void *out;
  GfPrecision precision;
} Projection;
void launch_projection(const Movie *movie, const Projection *projection, cudaStream_t stream);

/* The forward transform of each pixel's samples, with a weight for each frame. */
gboolean spectra_take_length(int frames);
void launch_spectra(const Movie *movie, const GfComplex64 *weights, GfComplex64 *out,
                    cudaStream_t stream);

G_END_DECLS
