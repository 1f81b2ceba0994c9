/* How a spectrum is laid out, scaled and windowed. */
#pragma once

#include "core/format.h"

typedef enum {
  GF_LAYOUT_UNSTATED = GF_UNSTATED,
  GF_LAYOUT_FULL,
  GF_LAYOUT_CENTERED,
  GF_LAYOUT_HALF
} GfLayout;

typedef enum {
  GF_NORM_UNSTATED = GF_UNSTATED,
  GF_NORM_BACKWARD,
  GF_NORM_ORTHO,
  GF_NORM_FORWARD
} GfNorm;

typedef enum {
  GF_AXES_UNSTATED = GF_UNSTATED,
  GF_AXES_XY,
  GF_AXES_X,
  GF_AXES_Y,
  GF_AXES_TIME,
  GF_AXES_XY_TIME
} GfAxes;

typedef enum { GF_WINDOW_NONE, GF_WINDOW_HANN, GF_WINDOW_HAMMING, GF_WINDOW_BLACKMAN } GfWindow;

GF_INLINE bool gf_axes_have_x(GfAxes axes) {
  return axes != GF_AXES_Y && axes != GF_AXES_TIME;
}

GF_INLINE bool gf_axes_have_y(GfAxes axes) {
  return axes != GF_AXES_X && axes != GF_AXES_TIME;
}

/* Time runs over the frames of a buffer. */
GF_INLINE bool gf_axes_have_time(GfAxes axes) {
  return axes == GF_AXES_TIME || axes == GF_AXES_XY_TIME;
}

/* The columns that `layout` stores of a spectrum that is `width` wide in full. */
GF_INLINE int gf_layout_width(GfLayout layout, int width) {
  return layout == GF_LAYOUT_HALF ? width / 2 + 1 : width;
}

/* Where `layout` keeps frequency `k` of a transformed axis of `n` samples. */
GF_INLINE int gf_layout_position(GfLayout layout, int k, int n) {
  int shifted = layout == GF_LAYOUT_CENTERED ? k + n / 2 : k;
  return shifted < n ? shifted : shifted - n;
}

/* The frequency that `layout` keeps at `position`. */
GF_INLINE int gf_layout_frequency(GfLayout layout, int position, int n) {
  int k = layout == GF_LAYOUT_CENTERED ? position - n / 2 : position;
  return k < 0 ? k + n : k;
}

GF_INLINE int gf_negated_frequency(int k, int n) {
  return k == 0 ? 0 : n - k;
}

/* A change of layout. With `from` equal to `to` it is the identity, for any frame. */
typedef struct {
  GfLayout from, to;
  GfAxes axes;
  int width, height; /* of the whole spectrum */
} GfRelayout;

typedef struct {
  int x, y;
  bool conjugate;
} GfSpectrumSource;

/* Where sample (x, y) of the new layout lies in the old one. */
GF_INLINE GfSpectrumSource gf_relayout_source(const GfRelayout *change, int x, int y) {
  GfSpectrumSource source = {x, y, false};
  if (change->from == change->to)
    return source;
  if (gf_axes_have_x(change->axes)) {
    int kx = gf_layout_frequency(change->to, x, change->width);
    source.conjugate = change->from == GF_LAYOUT_HALF && kx > change->width / 2;
    source.x =
        source.conjugate ? change->width - kx : gf_layout_position(change->from, kx, change->width);
  }
  if (gf_axes_have_y(change->axes)) {
    int ky = gf_layout_frequency(change->to, y, change->height);
    source.y = source.conjugate ? gf_negated_frequency(ky, change->height)
                                : gf_layout_position(change->from, ky, change->height);
  }
  return source;
}

GF_INLINE bool gf_relayout_moves_frames(const GfRelayout *change) {
  return change->from != change->to && gf_axes_have_time(change->axes);
}

/* The frame of the old layout that has column `x` of the new one's `frame`, of `n`. */
GF_INLINE int gf_relayout_source_frame(const GfRelayout *change, int x, int frame, int n) {
  int k = gf_layout_frequency(change->to, frame, n);
  return gf_relayout_source(change, x, 0).conjugate ? gf_negated_frequency(k, n)
                                                    : gf_layout_position(change->from, k, n);
}

/* The factor that `norm` puts on a transform over `samples` samples. */
GF_INLINE double gf_norm_scale(GfNorm norm, bool inverse, double samples) {
  if (norm == GF_NORM_ORTHO)
    return 1 / sqrt(samples);
  return (norm == GF_NORM_BACKWARD) == inverse ? 1 / samples : 1;
}

/* Periodic windows. An axis of one sample is left as it is, as in scipy.signal.get_window. */
GF_INLINE double gf_window_weight(GfWindow window, int i, int n) {
  if (window == GF_WINDOW_NONE || n == 1)
    return 1;
  double angle = 2 * GF_PI * i / n;
  if (window == GF_WINDOW_BLACKMAN)
    return 0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle);
  return window == GF_WINDOW_HANN ? 0.5 - 0.5 * cos(angle) : 0.54 - 0.46 * cos(angle);
}
