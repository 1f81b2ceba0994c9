/* gf_op_doppler: gf_op_time_fft and then gf_op_band, with no spectrum in memory; and optionally the
 * steps before those. Every run has the spec's batch of frames.
 *
 * It has no plain way, since that is the operations one by one: see gst/gpufft/time-joining.h. */
#pragma once

#include "core/kernels/band.h"
#include "core/operations/propagate.h"

enum { GF_MOST_DOPPLER_FRAMES = 64, GF_MOST_FILTERED_FRAMES = 32, GF_MOST_DOPPLER_REMOVED = 16 };

typedef enum {
  /* Periodic Fresnel propagation of real frames. The band must treat f and -f alike. */
  GF_DOPPLER_FOCUSES = 1,
  GF_DOPPLER_FILTERS = 2, /* gf_op_svd, with frames as its output */
  /* gf_op_fill, with the job's `gap_counts`: before any propagation, or else after any filter. */
  GF_DOPPLER_FILLS = 4
} GfDopplerStep;

GF_BEGIN_KEYS
typedef struct {
  GfShape shape;
  int steps;
  int removed;
  GfWindow window;
  GfNorm norm;
} GfDopplerSpec;
GF_END_KEYS

typedef struct {
  GfOptics optics;
  GfBandParameters band; /* its layout and its limit play no part */
  double max_valid;
} GfDopplerParameters;

/* A back end that has the operation plans every such spec. */
static inline bool gf_doppler_takes(const GfDopplerSpec *spec) {
  GfFormat format = spec->shape.format;
  int n = spec->shape.batch;
  return spec->shape.precision == GF_SINGLE && (n == 16 || n == 32 || n == 64) &&
         (format == GF_UINT16 || format == GF_FLOAT32 ||
          (format == GF_COMPLEX64 && !(spec->steps & GF_DOPPLER_FOCUSES))) &&
         (!(spec->steps & GF_DOPPLER_FILTERS) ||
          (n <= GF_MOST_FILTERED_FRAMES && spec->removed <= GF_MOST_DOPPLER_REMOVED));
}

GF_DECLARE_OPERATION(doppler)
