/* Small transforms of any length, held in registers. Every loop unrolls, so that indices and roots
 * of unity become constants. */
#pragma once

#include "core/formulas/sample.h"

#define DEVICE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

/* A GfComplex, as CUDA's own loads and stores take it. */
#if GF_IN_DOUBLE
using RealPair = double2;
#else
using RealPair = float2;
#endif

/* cos(2 pi k / n), for the compiler. */
__device__ constexpr double cosine_of_turn(int k, int n) {
  k %= n;
  double angle = 2 * GF_PI * (2 * k > n ? n - k : k) / n, term = 1, sum = 1;
  for (int i = 2; i < 40; i += 2) {
    term *= -angle * angle / (i * (i - 1));
    sum += term;
  }
  return sum;
}

/* exp(-2 pi i k / N) = cosine[k] - i sine[k] */
template <int N> struct Roots {
  GfReal cosine[N] = {}, sine[N] = {};
  GfReal ratio[N] = {}; /* the smaller of the two over the larger */

  __device__ constexpr Roots() {
    for (int k = 0; k < N; k++) {
      double c = cosine_of_turn(k, N), s = cosine_of_turn(4 * k + 3 * N, 4 * N);
      cosine[k] = (GfReal)c;
      sine[k] = (GfReal)s;
      ratio[k] = (GfReal)(cosine_is_larger(k) ? s / c : c / s);
    }
  }

  __device__ static constexpr bool cosine_is_larger(int k) {
    return (8 * k + N) / (2 * N) % 2 == 0;
  }
};

__device__ constexpr int smallest_factor(int n) {
  int factor = 2;
  while (n % factor != 0)
    factor++;
  return factor;
}

/* The largest power of the smallest prime factor that divides n. */
__device__ constexpr int prime_power(int n) {
  int power = smallest_factor(n);
  while (n % (power * smallest_factor(n)) == 0)
    power *= smallest_factor(n);
  return power;
}

DEVICE GfComplex add_scaled(GfComplex sum, GfComplex z, GfReal factor) {
  return gf_complex(GF_MATH(fma)(z.re, factor, sum.re), GF_MATH(fma)(z.im, factor, sum.im));
}

DEVICE GfComplex times_minus_i(GfComplex z) {
  return gf_complex(z.im, -z.re);
}

/* a + w b and a - w b for w = root k of N: with w's larger part taken out, six operations. */
template <int N>
DEVICE void butterfly(GfComplex a, GfComplex b, int k, GfComplex &sum, GfComplex &difference) {
  constexpr Roots<N> roots;
  if (k == 0 || 4 * k == N) {
    b = k == 0 ? b : times_minus_i(b);
    sum = gf_add(a, b);
    difference = gf_subtract(a, b);
    return;
  }
  bool by_cosine = Roots<N>::cosine_is_larger(k);
  GfComplex turned = by_cosine ? add_scaled(b, times_minus_i(b), roots.ratio[k])
                               : add_scaled(times_minus_i(b), b, roots.ratio[k]);
  GfReal larger = by_cosine ? roots.cosine[k] : roots.sine[k];
  sum = add_scaled(a, turned, larger);
  difference = add_scaled(a, turned, -larger);
}

template <int N> DEVICE void dft(GfComplex (&v)[N]);

/* Outputs k and N - k share their cosine terms, and their sine terms but for the sign. */
template <int N> DEVICE void dft_of_odd_prime(GfComplex (&v)[N]) {
  constexpr Roots<N> roots;
  constexpr int HALF = N / 2;
  GfComplex first = v[0], sums[HALF], differences[HALF];
  UNROLLED for (int j = 0; j < HALF; j++) {
    sums[j] = gf_add(v[j + 1], v[N - 1 - j]);
    differences[j] = times_minus_i(gf_subtract(v[j + 1], v[N - 1 - j]));
    v[0] = gf_add(v[0], sums[j]);
  }
  UNROLLED for (int k = 1; k <= HALF; k++) {
    GfComplex even = first, odd = gf_scale(differences[0], roots.sine[k]);
    UNROLLED for (int j = 0; j < HALF; j++) {
      even = add_scaled(even, sums[j], roots.cosine[(j + 1) * k % N]);
      if (j > 0)
        odd = add_scaled(odd, differences[j], roots.sine[(j + 1) * k % N]);
    }
    v[k] = gf_add(even, odd);
    v[N - k] = gf_subtract(even, odd);
  }
}

/* Good and Thomas: lengths with no common factor need no twiddles between them. */
template <int A, int B> DEVICE void dft_of_coprimes(GfComplex (&v)[A * B]) {
  GfComplex rows[A][B], columns[B][A];
  UNROLLED for (int a = 0; a < A; a++) {
    UNROLLED for (int b = 0; b < B; b++) rows[a][b] = v[(a * B + b * A) % (A * B)];
    dft(rows[a]);
    UNROLLED for (int b = 0; b < B; b++) columns[b][a] = rows[a][b];
  }
  UNROLLED for (int b = 0; b < B; b++) dft(columns[b]);
  UNROLLED for (int k = 0; k < A * B; k++) v[k] = columns[k % B][k % A];
}

/* Cooley and Tukey, splitting off the prime P. */
template <int P, int Q> DEVICE void dft_of_prime_power(GfComplex (&v)[P * Q]) {
  constexpr Roots<P * Q> roots;
  GfComplex parts[P][Q];
  UNROLLED for (int p = 0; p < P; p++) {
    UNROLLED for (int q = 0; q < Q; q++) parts[p][q] = v[q * P + p];
    dft(parts[p]);
  }
  UNROLLED for (int k = 0; k < Q; k++) {
    if constexpr (P == 2) {
      butterfly<P * Q>(parts[0][k], parts[1][k], k, v[k], v[k + Q]);
    } else {
      GfComplex turned[P];
      UNROLLED for (int p = 0; p < P; p++) {
        GfComplex root = gf_complex(roots.cosine[p * k], -roots.sine[p * k]);
        turned[p] = p * k == 0 ? parts[p][k] : gf_multiply(parts[p][k], root);
      }
      dft(turned);
      UNROLLED for (int p = 0; p < P; p++) v[k + p * Q] = turned[p];
    }
  }
}

template <int N> DEVICE void dft(GfComplex (&v)[N]) {
  if constexpr (N > 1) {
    constexpr int PRIME = smallest_factor(N), POWER = prime_power(N);
    if constexpr (POWER != N)
      dft_of_coprimes<POWER, N / POWER>(v);
    else if constexpr (PRIME == N && N > 2)
      dft_of_odd_prime(v);
    else
      dft_of_prime_power<PRIME, N / PRIME>(v);
  }
}

/* Unscaled. It is the forward transform with real and imaginary parts swapped, which is free. */
template <int N> DEVICE void inverse_dft(GfComplex (&v)[N]) {
  UNROLLED for (int k = 0; k < N; k++) v[k] = gf_complex(v[k].im, v[k].re);
  dft(v);
  UNROLLED for (int k = 0; k < N; k++) v[k] = gf_complex(v[k].im, v[k].re);
}
