/* The pointwise work before and after a transform. */
#pragma once

#include "core/formulas/convert.h"
#include "core/operations/fft.h"
#include "cuda/pointwise.cuh"

namespace {

/* Copies frames, with a new layout, format and scale. */
struct Pass {
  GfFormat format;
  const char *in;
  GfRelayout relayout;
  GfFormat out_format;
  void *out;
  GfReal scale = 1;
  const GfReal *weights = nullptr;
  /* irfft2 ignores what would be imaginary at zero frequency and Nyquist; cuFFT does not. */
  bool make_hermitian = false;

  __host__ __device__ int width() const {
    return gf_layout_width(relayout.to, relayout.width);
  }

  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    size_t pixels = (size_t)gf_layout_width(relayout.from, relayout.width) * relayout.height;
    const char *samples = in + frame * pixels * gf_format_size(known);
    GfComplex z = gf_load_relaid(known, samples, &relayout, x, y);
    if (!make_hermitian || (x != 0 && 2 * x != relayout.width))
      return z;
    int mirror = gf_axes_have_y(relayout.axes) ? gf_negated_frequency(y, relayout.height) : y;
    return gf_scale(gf_add(z, gf_conjugate(gf_load_relaid(known, samples, &relayout, x, mirror))),
                    0.5);
  }

  __device__ void write(GfComplex z, int x, int y, size_t frame) const {
    z = gf_scale(z, weights ? scale * weights[x] * weights[relayout.width + y] : scale);
    size_t index = (frame * relayout.height + y) * width() + x;
    if (out_format == COMPLEX_FORMAT)
      gf_store(COMPLEX_FORMAT, out, index, z);
    else
      gf_store(REAL_FORMAT, out, index, z);
  }

  gboolean launch(int frames, const GfJob *job, GError **error) const {
    return launch_pointwise<GF_UINT16, REAL_FORMAT, COMPLEX_FORMAT>(*this, width(), relayout.height,
                                                                    frames, job->stream, error);
  }
};

/* Leaves `table` NULL without a window. */
gboolean upload_weights(const GfFftSpec *spec, GfPlanBody *plan, GfReal **table, GError **error) {
  if (spec->window == GF_WINDOW_NONE)
    return TRUE;
  int count = spec->shape.width + spec->shape.height;
  g_autofree GfReal *weights = g_new(GfReal, count);
  for (int i = 0; i < count; i++)
    weights[i] = (GfReal)gf_fft_weight(spec, i);
  plan->table_bytes += count * sizeof *weights;
  *table = (GfReal *)cuda_upload_table(weights, count * sizeof *weights, error);
  return *table != nullptr;
}

} // namespace
