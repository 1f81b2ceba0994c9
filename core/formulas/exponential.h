/* The complex exponential. The C library's is a call for each sample, which keeps the CPU from
 * using vectors, so in single precision it has series in its place. They are good to 3e-7. */
#pragma once

#include "core/formulas/sample.h"

#if defined(__CUDA_ARCH__) && !GF_IN_DOUBLE

/* sinf and cosf each bring a long loop for huge angles, and this needs none. */
GF_INLINE GfComplex gf_exponential(GfComplex z) {
  GfComplex turned;
  sincospif(z.im * (float)(1 / GF_PI), &turned.im, &turned.re);
  return gf_scale(turned, expf(z.re));
}

#elif GF_IN_DOUBLE || defined(__CUDACC__) || defined(GF_IN_OPENCL)

GF_INLINE GfComplex gf_exponential(GfComplex z) {
  return gf_scale(gf_complex(GF_MATH(cos)(z.im), GF_MATH(sin)(z.im)), GF_MATH(exp)(z.re));
}

#else

GF_INLINE float gf_real_exponential(float x) {
  const float most = 87; /* of a result that is a normal number */
  x = x > -most ? (x < most ? x : most) : -most;
  const double ln2 = 0.69314718055994531;
  float octaves = rintf(x * (float)(1 / ln2)), rest = (float)(x - octaves * ln2), series = 1;
#pragma GCC unroll 8
  for (int n = 7; n > 0; n--)
    series = 1 + series * rest * (1.0F / (float)n);
  union {
    int bits;
    float value;
  } power = {((int)octaves + 127) << 23};
  return series * power.value;
}

GF_INLINE GfComplex gf_exponential(GfComplex z) {
  /* Within a quarter of a turn of 0, or of its opposite. */
  double half_turns = rint(z.im * (1 / GF_PI));
  float angle = (float)(z.im - half_turns * GF_PI), sine = 1, cosine = 1;
#pragma GCC unroll 8
  for (int n = 12; n > 0; n -= 2) {
    sine = 1 - sine * angle * angle * (1.0F / (float)(n * (n + 1)));
    cosine = 1 - cosine * angle * angle * (1.0F / (float)(n * (n - 1)));
  }
  float size = gf_real_exponential(z.re);
  return gf_scale(gf_complex(cosine, sine * angle),
                  half_turns == 2 * rint(half_turns / 2) ? size : -size);
}

#endif
