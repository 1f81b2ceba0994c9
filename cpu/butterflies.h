/* Transforms of 2 to 8 samples. `radix` is a constant where they are used, so that the loops unroll
 * and the roots of unity fold. */
#pragma once

#include "core/formulas/sample.h"

#define LARGEST_RADIX 8
#define UNROLLED _Pragma("GCC unroll 8")

GF_INLINE GfComplex times_minus_i(GfComplex z) {
  return gf_complex(z.im, -z.re);
}

GF_INLINE void dft_of_2(GfComplex *a, GfComplex *b) {
  GfComplex difference = gf_subtract(*a, *b);
  *a = gf_add(*a, *b);
  *b = difference;
}

GF_INLINE void dft_of_4(GfComplex *v) {
  dft_of_2(&v[0], &v[2]);
  dft_of_2(&v[1], &v[3]);
  GfComplex sums = v[1], differences = times_minus_i(v[3]);
  v[1] = gf_add(v[2], differences);
  v[3] = gf_subtract(v[2], differences);
  v[2] = gf_subtract(v[0], sums);
  v[0] = gf_add(v[0], sums);
}

GF_INLINE void dft_of_8(GfComplex *v) {
  GfComplex even[] = {v[0], v[2], v[4], v[6]}, odd[] = {v[1], v[3], v[5], v[7]};
  dft_of_4(even);
  dft_of_4(odd);
  odd[1] = gf_scale(gf_add(times_minus_i(odd[1]), odd[1]), (GfReal)M_SQRT1_2);
  odd[2] = times_minus_i(odd[2]);
  odd[3] = gf_scale(gf_subtract(times_minus_i(odd[3]), odd[3]), (GfReal)M_SQRT1_2);
  UNROLLED
  for (int k = 0; k < 4; k++) {
    v[k] = gf_add(even[k], odd[k]);
    v[k + 4] = gf_subtract(even[k], odd[k]);
  }
}

GF_INLINE void dft_of_odd(int radix, GfComplex *v) {
  GfComplex first = v[0], sums[LARGEST_RADIX / 2], differences[LARGEST_RADIX / 2];
  UNROLLED
  for (int j = 1; j <= radix / 2; j++) {
    sums[j] = gf_add(v[j], v[radix - j]);
    differences[j] = times_minus_i(gf_subtract(v[j], v[radix - j]));
    v[0] = gf_add(v[0], sums[j]);
  }
  UNROLLED
  for (int k = 1; k <= radix / 2; k++) {
    GfComplex even = first, odd = gf_complex(-0.0F, -0.0F);
    UNROLLED
    for (int j = 1; j <= radix / 2; j++) {
      double angle = 2 * GF_PI * (j * k % radix) / radix;
      even = gf_add(even, gf_scale(sums[j], (GfReal)cos(angle)));
      odd = gf_add(odd, gf_scale(differences[j], (GfReal)sin(angle)));
    }
    v[k] = gf_add(even, odd);
    v[radix - k] = gf_subtract(even, odd);
  }
}

GF_INLINE void dft(int radix, GfComplex *v) {
  if (radix == 2)
    dft_of_2(&v[0], &v[1]);
  else if (radix == 4)
    dft_of_4(v);
  else if (radix == 8)
    dft_of_8(v);
  else
    dft_of_odd(radix, v);
}

/* Unscaled: the forward transform with real and imaginary parts swapped. */
GF_INLINE void inverse_dft(int radix, GfComplex *v) {
  UNROLLED
  for (int k = 0; k < radix; k++)
    v[k] = gf_complex(v[k].im, v[k].re);
  dft(radix, v);
  UNROLLED
  for (int k = 0; k < radix; k++)
    v[k] = gf_complex(v[k].im, v[k].re);
}
