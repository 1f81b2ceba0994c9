/* What the elements must compute, written from their documented formulas in the plainest way. */
#pragma once

#include "tests/support/array.h"

/* A number for a launch line. */
const char *number_text(double value);

Array *array_scaled(const Array *array, double factor, double offset);
/* The tolerance for a result in this format. */
double tolerance_of(const Array *result);

Array *expected_spectrum(const Array *frames, const char *axes, const char *layout,
                         const char *norm);

/* The frames under a window of gpufft's, along "xy", "x" or "y". */
Array *expected_windowing(const Array *frames, const char *window, const char *axes);

/* The settings of gpufresnel. */
typedef struct {
  const char *method, *input, *output, *padding;
  int margin;
  double wavelength, index, pixel_x, pixel_y, distance;
} Optics;

extern const char *const methods[2];
/* Oblong pixels, and phases of up to about 20 radians. */
Optics usual_optics(const char *method);
/* "gpufresnel" with all those settings. */
const char *fresnel_line(const Optics *optics);
/* The complex field, whatever `output` is. */
Array *expected_field(const Array *frames, const Optics *optics);
/* Zeros of the padded size, and the same field for another H of that size. */
Array *blank_transfer(const Array *frames, const Optics *optics);
Array *expected_filtering(const Array *frames, const Optics *optics, const Array *h);
Array *expected_paganin(const Array *frames, const Optics *optics, double delta_beta);
/* These check the format and the values of gpufresnel's output. */
void assert_output_of(const Array *got, const Array *field, const Optics *optics);
void assert_propagated(const Array *got, const Array *frames, const Optics *optics);

typedef struct {
  int x, y;
  double radius; /* 0: the usual one */
  gboolean crop;
} Disc;

double usual_radius(const Array *frames, Disc disc);
Array *expected_sideband(const Array *frames, Disc disc);

double bin_edge(int index, int bins, double min, double max);
Array *expected_histogram(const Array *frames, int bins, double min, double max);
