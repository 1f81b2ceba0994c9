/* The samples of each pass of an unwrapping; see core/operations/unwrap.h. */
#pragma once

#include "core/formulas/sample.h"
#include "core/spectrum.h"

/* A cosine transform is a Fourier transform of the even samples, and then the odd ones backwards
 * (Makhoul's method). This is where that order has sample `i`. */
GF_INLINE int gf_cosine_position(int i, int n) {
  return i % 2 == 0 ? i / 2 : n - 1 - i / 2;
}

GF_INLINE size_t gf_cosine_index(int x, int y, int width, int height) {
  return (size_t)gf_cosine_position(y, height) * width + gf_cosine_position(x, width);
}

/* To or from a sample with no data there is none. */
GF_INLINE GfReal gf_wrapped_difference(GfReal to, GfReal from) {
  GfReal angle = to - from;
  angle -= (GfReal)(2 * GF_PI) * GF_MATH(rint)(angle * (GfReal)(0.5 / GF_PI));
  return isnan(angle) ? 0 : angle;
}

/* The sum of the wrapped differences to a pixel's neighbours. Past an edge there is none. */
GF_INLINE GfReal gf_wrapped_laplacian(const GfReal *phase, int x, int y, int width, int height) {
  const GfReal *here = phase + (size_t)y * width + x;
  GfReal across = gf_wrapped_difference(here[x > 0 ? -1 : 0], *here) +
                  gf_wrapped_difference(here[x < width - 1], *here);
  return across + (gf_wrapped_difference(here[y > 0 ? -width : 0], *here) +
                   gf_wrapped_difference(here[y < height - 1 ? width : 0], *here));
}

/* A table has exp(-i pi k / 2n), for k up to n/2, along x and then along y. */
GF_INLINE int gf_cosine_twiddle_count(int width, int height) {
  return width / 2 + 1 + height / 2 + 1;
}

GF_INLINE void gf_tabulate_cosine_twiddles(GfComplex *table, int width, int height) {
  for (int i = 0; i < gf_cosine_twiddle_count(width, height); i++) {
    int down = i - (width / 2 + 1);
    double angle = -GF_PI / 2 * (down < 0 ? (double)i / width : (double)down / height);
    table[i] = gf_complex((GfReal)cos(angle), (GfReal)sin(angle));
  }
}

/* The Laplacian's eigenvalue is -4 (sin^2 + sin^2); as 2 cos - 2 it would cancel at the low
 * frequencies, which matter most. Each coefficient comes doubled. The mean becomes zero. */
GF_INLINE GfReal gf_undo_laplacian(GfReal doubled, GfReal sine_x, GfReal sine_y) {
  GfReal squares = sine_x * sine_x + sine_y * sine_y;
  return squares == 0 ? 0 : doubled / (-8 * squares);
}

typedef struct {
  GfComplex at, mirrored;
} GfMirroredPair;

/* The half spectrum of the solution at (kx, ky) and (kx, -ky), with ky up to height/2, from that
 * of the Laplacian. The two hold four cosine coefficients: of kx and width - kx, with ky and
 * height - ky. */
GF_INLINE GfMirroredPair gf_solve_poisson(const GfComplex *spectrum, const GfComplex *twiddles,
                                          int kx, int ky, int width, int height) {
  size_t pitch = gf_layout_width(GF_LAYOUT_HALF, width);
  GfComplex x = twiddles[kx], y = twiddles[pitch + ky];
  GfComplex turn = gf_multiply(x, y), mirrored_turn = gf_multiply(x, gf_conjugate(y));
  GfComplex p = gf_multiply(turn, spectrum[ky * pitch + kx]);
  GfComplex q = gf_multiply(mirrored_turn, spectrum[gf_negated_frequency(ky, height) * pitch + kx]);
  GfReal low = gf_undo_laplacian(p.re + q.re, x.im, y.im);
  GfReal high = gf_undo_laplacian(q.re - p.re, x.re, y.re);
  GfReal high_x = gf_undo_laplacian(-(p.im + q.im), x.re, y.im);
  GfReal high_y = gf_undo_laplacian(q.im - p.im, x.im, y.re);
  GfMirroredPair solution = {
      gf_multiply(gf_conjugate(turn), gf_complex(low - high, -(high_y + high_x))),
      gf_multiply(gf_conjugate(mirrored_turn), gf_complex(low + high, high_y - high_x))};
  return solution;
}

GF_INLINE void gf_store_mirrored_pair(GfComplex *spectrum, GfMirroredPair pair, int kx, int ky,
                                      int width, int height) {
  size_t pitch = gf_layout_width(GF_LAYOUT_HALF, width);
  spectrum[gf_negated_frequency(ky, height) * pitch + kx] = pair.mirrored;
  spectrum[ky * pitch + kx] = pair.at;
}

/* From the inverse transform's `solution`. What had no data in `phase` has none here. */
GF_INLINE GfReal gf_unwrapped(const GfReal *solution, const GfReal *phase, int x, int y, int width,
                              int height) {
  return isfinite(phase[(size_t)y * width + x]) ? solution[gf_cosine_index(x, y, width, height)]
                                                : (GfReal)NAN;
}
