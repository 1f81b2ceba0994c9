/* The discrete Fourier transform from its definition, in double, to check the fast ones by. */
#pragma once

#include "tests/support/array.h"

/* `axes` is "xy", "x" or "y". As in NumPy, only the inverse is scaled. */
Array *dft(const Array *array, const char *axes);
Array *inverse_dft(const Array *array, const char *axes);

/* numpy.fft.fftshift */
Array *fft_shift(const Array *array, const char *axes);
/* numpy.fft.fftfreq(length)[index] */
double fft_frequency(int index, int length);
