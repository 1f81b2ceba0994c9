/* ifft(fft(line) * H) along one axis, for an even H.
 *
 * The inverse is the forward transform of the reversed spectrum, so that FFTW plans only once. And
 * a filter is a circular convolution, which a transform of any length from 2 n - 1 up computes
 * exactly: that is several times faster where n has a large prime factor. */
#pragma once

#include "cpu/lines.h"

#define line_filter_plan GF_PRECISE(line_filter_plan)
#define line_filter_clear GF_PRECISE(line_filter_clear)
#define line_filter_prepare GF_PRECISE(line_filter_prepare)
#define line_filter_run GF_PRECISE(line_filter_run)
#define line_filter_run_real_pair GF_PRECISE(line_filter_run_real_pair)
#define line_filter_invert GF_PRECISE(line_filter_invert)

typedef struct {
  int samples, length;
  LineFft *fft;
  LineFft *short_fft; /* of `samples`, where `length` is more */
} LineFilter;

LineFilter line_filter_plan(int samples, gboolean may_lengthen, gsize frame_pixels);
void line_filter_clear(LineFilter *filter);

/* All the lines below are different ones, aligned and with room for `length`. */

/* Turns H / samples into the `length` factors that the functions below take. */
void line_filter_prepare(const LineFilter *filter, GfComplex *factors, GfComplex *spare);
/* Spoils `line`. */
void line_filter_run(const LineFilter *filter, const GfComplex *factors, GfComplex *line,
                     GfComplex *result);
/* Filters the real parts of two lines in three transforms, and leaves the results in them. */
void line_filter_run_real_pair(const LineFilter *filter, const GfComplex *factors, GfComplex *first,
                               GfComplex *second, GfComplex *spare);
/* The unscaled inverse transform alone, of a filter that is not lengthened. */
void line_filter_invert(const LineFilter *filter, const GfComplex *spectrum, GfComplex *spare,
                        GfComplex *result);
