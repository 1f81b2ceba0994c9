#include "cpu/line-filter.h"

#include "core/operations/propagate.h"
#include "core/spectrum.h"

/* FFTW has fast code for prime factors up to 13. */
static gboolean is_fast_length(int n) {
  for (int factor = 2; factor <= 13; factor++)
    while (n % factor == 0)
      n /= factor;
  return n == 1;
}

LineFilter line_filter_plan(int samples, gboolean may_lengthen, gsize frame_pixels) {
  LineFilter filter = {.samples = samples, .length = samples};
  if (may_lengthen && !is_fast_length(samples)) {
    filter.length = (int)gf_smooth_length(2LL * samples - 1);
    filter.short_fft = line_fft_new(samples, FALSE, 0);
  }
  filter.fft = line_fft_new(filter.length, FALSE, frame_pixels);
  return filter;
}

void line_filter_clear(LineFilter *filter) {
  line_fft_free(filter->fft);
  line_fft_free(filter->short_fft);
}

/* The factors of a longer line are the transform of H's impulse response, laid out periodically
 * from -(n - 1) to n - 1. */
void line_filter_prepare(const LineFilter *filter, GfComplex *factors, GfComplex *spare) {
  int n = filter->samples, length = filter->length;
  if (!filter->short_fft)
    return;
  line_fft_run(filter->short_fft, factors, spare);
  memset(spare + n, 0, (length - n) * sizeof *spare);
  for (int i = 0; i < n; i++)
    spare[i] = spare[gf_negated_frequency(i, length)] =
        gf_scale(spare[i], (GfReal)1 / (GfReal)length);
  line_fft_run(filter->fft, spare, factors);
}

static void clear_beyond_samples(const LineFilter *filter, GfComplex *line) {
  memset(line + filter->samples, 0, (filter->length - filter->samples) * sizeof *line);
}

VECTORISED static void multiply(GfComplex *restrict line, const GfComplex *restrict factors,
                                int n) {
  for (int k = 0; k < n; k++)
    put(&line[k], gf_multiply(get(&line[k]), get(&factors[k])));
}

/* As whole samples, which the compiler can reverse in vector registers. */
VECTORISED static void reverse(const GfComplex *restrict from, GfComplex *restrict to, int n) {
  to[0] = from[0];
  for (int k = 1; k < n; k++)
    memcpy(&to[k], &from[n - k], sizeof *to);
}

void line_filter_invert(const LineFilter *filter, const GfComplex *spectrum, GfComplex *spare,
                        GfComplex *result) {
  reverse(spectrum, spare, filter->length);
  line_fft_run(filter->fft, spare, result);
}

void line_filter_run(const LineFilter *filter, const GfComplex *factors, GfComplex *line,
                     GfComplex *result) {
  clear_beyond_samples(filter, line);
  line_fft_run(filter->fft, line, result);
  multiply(result, factors, filter->length);
  line_filter_invert(filter, result, line, result);
}

VECTORISED static void swap_inner_parts(GfComplex *restrict a, GfComplex *restrict b, int n) {
  for (int i = 0; i < n; i++) {
    GfComplex from_a = get(&a[i]), from_b = get(&b[i]);
    put(&a[i], gf_complex(from_a.re, from_b.re));
    put(&b[i], gf_complex(from_a.im, from_b.im));
  }
}

VECTORISED static void multiply_by_parts(GfComplex *restrict by_real,
                                         GfComplex *restrict by_imaginary,
                                         const GfComplex *restrict factors, int n) {
  for (int k = 0; k < n; k++) {
    GfComplex z = get(&by_real[k]);
    put(&by_real[k], gf_scale(z, factors[k].re));
    put(&by_imaginary[k], gf_scale(z, factors[k].im));
  }
}

/* Re H and Im H each keep a real line real, so two lines pass through them as one complex line. */
void line_filter_run_real_pair(const LineFilter *filter, const GfComplex *factors, GfComplex *first,
                               GfComplex *second, GfComplex *spare) {
  swap_inner_parts(first, second, filter->samples);
  clear_beyond_samples(filter, first);
  line_fft_run(filter->fft, first, second);
  reverse(second, spare, filter->length);
  multiply_by_parts(spare, second, factors, filter->length);
  line_fft_run(filter->fft, spare, first);
  line_fft_run(filter->fft, second, spare);
  memcpy(second, spare, filter->samples * sizeof *second);
  swap_inner_parts(first, second, filter->samples);
}
