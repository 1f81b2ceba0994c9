/* The pointwise steps into and out of cuFFT's transforms of a padded field. */
#pragma once

#include "core/formulas/optics.h"
#include "cuda/pointwise.cuh"

/* They differ between the two precisions, which are linked together. */
namespace { // NOLINT(cert-dcl59-cpp, misc-anonymous-namespace-in-header)

/* The frames that the steps below work on. */
struct Frames {
  GfFormat format;
  GfPropagateSpec spec;
  const void *in;
  void *out;
  GfReal delta_beta;
  GfComplex *padded = nullptr;
  const GfComplex *transfer = nullptr;
  const GfComplex128 *sums = nullptr;

  __device__ size_t index(int x, int y, size_t frame) const {
    return (frame * spec.shape.height + y) * spec.shape.width + x;
  }

  __device__ GfComplex &padded_at(int x, int y, size_t frame) const {
    return padded[(frame * spec.padded_height + y) * spec.padded_width + x];
  }

  /* In a table of [ky][kx]. */
  __device__ size_t table_place(int kx, int ky) const {
    return (size_t)gf_table_index(spec.method, ky, spec.padded_height) *
               gf_table_length(spec.method, spec.padded_width) +
           gf_table_index(spec.method, kx, spec.padded_width);
  }

  __device__ GfComplex load_field(GfFormat known, int x, int y, size_t frame) const {
    return gf_field(spec.input, gf_load(known, in, index(x, y, frame)));
  }

  __device__ void store_output(GfComplex u, int x, int y, size_t frame) const {
    if (spec.output == GF_PART_ALL)
      gf_store(COMPLEX_FORMAT, out, index(x, y, frame), u);
    else
      gf_store(REAL_FORMAT, out, index(x, y, frame),
               gf_output(spec.method, spec.output, delta_beta, u));
  }
};

struct Pad : Frames {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    int column = gf_padding_source(spec.padding, x, spec.shape.width, spec.padded_width);
    int row = gf_padding_source(spec.padding, y, spec.shape.height, spec.padded_height);
    return column < 0 || row < 0
               ? gf_padding_constant(spec.padding, sums + frame, gf_shape_pixels(&spec.shape))
               : load_field(known, column, row, frame);
  }

  __device__ void write(GfComplex u, int x, int y, size_t frame) const {
    padded_at(x, y, frame) = u;
  }
};

/* At a distance of 0. */
struct PassOn : Frames {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    return load_field(known, x, y, frame);
  }

  __device__ void write(GfComplex u, int x, int y, size_t frame) const {
    store_output(u, x, y, frame);
  }
};

struct CutOut : PassOn {
  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t frame) const {
    return padded_at(x + gf_padding_start(spec.shape.width, spec.padded_width),
                     y + gf_padding_start(spec.shape.height, spec.padded_height), frame);
  }
};

GfShape padded_shape(const GfPropagateSpec &spec, int batch) {
  return {spec.shape.format, spec.padded_width, spec.padded_height, batch, spec.shape.precision};
}

} // namespace
