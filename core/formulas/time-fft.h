/* What is done to the frames ahead of a plain transform along time. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operations/fft.h"

/* An inverse reads its frames this many further on, round the end of the batch. */
GF_INLINE int gf_time_shift(const GfFftSpec *spec) {
  return spec->inverse ? gf_layout_position(spec->layout, 0, spec->shape.batch) : 0;
}

GF_INLINE size_t gf_time_source(size_t frame, int shift, int frames) {
  return frame + shift < (size_t)frames ? frame + shift : frame + shift - frames;
}

/* A weight for each frame: the window, the norm, and a turning phase that centres a forward
 * transform, which can then work in place. */
GF_INLINE void gf_tabulate_time_weights(const GfFftSpec *spec, GfComplex *weights) {
  int n = spec->shape.batch;
  long long centre = spec->inverse ? 0 : gf_layout_position(spec->layout, 0, n);
  for (int t = 0; t < n; t++) {
    double size =
        gf_window_weight(spec->window, t, n) * gf_norm_scale(spec->norm, spec->inverse, n);
    double angle = 2 * GF_PI * (double)(t * centre % n) / n;
    weights[t] = gf_complex((GfReal)(size * cos(angle)), (GfReal)(size * sin(angle)));
  }
}
