/* Kernels for buffers so short that all of a pixel's samples fit in registers. Each function queues
 * its work on `stream`, and leaves it to the caller to check the launch. */
#pragma once

#include "core/formulas/gaps.h"
#include "core/operations/doppler.h"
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

static inline Movie movie_of(const GfJob *job, double max_valid) {
  const GfShape *shape = (const GfShape *)job->plan->spec;
  Movie movie = {gf_span_address(job->in), shape->format, job->frames, gf_shape_pixels(shape),
                 gf_limit(max_valid).as_float};
  return movie;
}

/* No sum of squares of these can overflow a double. */
static inline gboolean movie_takes_format(GfFormat format) {
  return format == GF_UINT16 || format == GF_FLOAT32 || format == GF_COMPLEX64;
}

/* On the device. The blocks' parts of the Gram matrix follow it. */
typedef struct {
  GfComplex128 vectors[SVD_ENTRIES];
  double gram[SVD_ENTRIES];
} SvdWork;
gsize svd_work_bytes(gsize pixels);

/* `gram` gets Re + Im of X·Xᴴ, by rows. That loses nothing, since the first is symmetric and the
 * second antisymmetric. Of real frames, only its symmetric part means anything. Only pixels that
 * have data in every frame count. */
void launch_gram(const Movie *movie, SvdWork *work, cudaStream_t stream);

/* As gf_strongest_eigenvectors, but all of them, SVD_SIDE entries apart. */
void launch_eigenvectors(const Movie *movie, SvdWork *work, cudaStream_t stream);

/* The first `count` of them, much sooner, and in any phase. Where the frames hold nothing more but
 * rounding, the rest are zero. */
void launch_strongest_vectors(const Movie *movie, int count, SvdWork *work, cudaStream_t stream);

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

/* A band of that transform, of the frames less their components along `vectors`. */
typedef struct {
  const GfComplex128 *vectors;
  int removed;
  float weights[GF_MOST_DOPPLER_FRAMES];
  GfBandParameters bins;
} Band;

/* How gaps are filled before the transform, as gf_op_fill would. */
typedef struct {
  GfGapCounts *counts; /* NULL: they are not, and their pixels are NaN */
  void *scratch;
  int width;
  gboolean spoil_pixels; /* a gap in one frame is one in all, as after gf_op_svd */
} Mending;

/* The result of gf_op_band. */
gsize mending_scratch_bytes(gsize pixels);
void launch_band(const Movie *movie, const Band *band, const Mending *mending, float *map,
                 cudaStream_t stream);

/* Of real frames: a frame of Re − Im, which is Hartley's transform, for each of the band's bins.
 * They must have no gaps. `matrix` is room for a weight for each bin and frame. */
void launch_hartley_frames(const Movie *movie, const Band *band, float *matrix, float *frames,
                           cudaStream_t stream);
/* The result of gf_op_band, from a frame of power for each bin, in that same order. */
void launch_sum_of_bins(const float *frames, gsize pixels, const GfBandParameters *bins, float *map,
                        cudaStream_t stream);

static inline __host__ __device__ int count_bins(GfBinRange range) {
  return range.end > range.first ? range.end - range.first : 0;
}

static inline int count_all_bins(const GfBandParameters *bins) {
  return count_bins(bins->ranges[0]) + count_bins(bins->ranges[1]);
}

G_END_DECLS
