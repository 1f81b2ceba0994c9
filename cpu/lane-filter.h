/* ifft(fft(line) * H) for many lines at once, one in each lane of the vector registers.
 *
 * With nothing to shuffle or reorder, this takes about half of FFTW's time. A filter is a circular
 * convolution, which any length from 2 n - 1 up computes exactly: that covers the lengths with a
 * prime factor over 7. */
#pragma once

#include "cpu/lines.h"

#define lane_filter_new GF_PRECISE(lane_filter_new)
#define lane_filter_free GF_PRECISE(lane_filter_free)
#define lane_filter_length GF_PRECISE(lane_filter_length)
#define lane_filter_prepare GF_PRECISE(lane_filter_prepare)
#define lane_filter_run GF_PRECISE(lane_filter_run)

#define LANES 16

/* One position of all the lines. */
typedef struct {
  GfReal re[LANES], im[LANES];
} Lanes;

typedef struct LaneFilter LaneFilter;

LaneFilter *lane_filter_new(int samples);
void lane_filter_free(LaneFilter *filter);
/* The arrays below have room for so many positions. */
int lane_filter_length(const LaneFilter *filter);

/* Turns an even H, over the number of samples, into the factors that a run takes. */
void lane_filter_prepare(const LaneFilter *filter, GfComplex *factors, GfComplex *spare);
void lane_filter_run(const LaneFilter *filter, const GfComplex *factors, Lanes *lines);
