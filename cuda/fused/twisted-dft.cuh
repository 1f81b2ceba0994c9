/* Small transforms whose inputs have factors. Those ride on the butterflies' fused multiply-adds,
 * which spares about a fifth of the arithmetic of a line's transform. */
#pragma once

#include "cuda/fused/dft.cuh"
#include "cuda/fused/twists.h"

/* a + w b and a - w b, in six operations. */
DEVICE void butterfly_by(GfComplex a, GfComplex b, GfComplex w, GfComplex &sum,
                         GfComplex &difference) {
  sum = add_scaled(add_scaled(a, b, w.re), times_minus_i(b), -w.im);
  difference = add_scaled(gf_scale(sum, -1), a, 2);
}

/* The transform of v[j] * w[j], where the first sample may have no factor. */
template <int N>
DEVICE void dft_of_products(GfComplex (&v)[N], const GfComplex (&w)[N], bool first_has_factor) {
  if constexpr (N % 2 == 1) {
    UNROLLED for (int j = first_has_factor ? 0 : 1; j < N; j++) v[j] = gf_multiply(v[j], w[j]);
    dft(v);
  } else if constexpr (N == 2) {
    butterfly_by(first_has_factor ? gf_multiply(v[0], w[0]) : v[0], v[1], w[1], v[0], v[1]);
  } else {
    /* As dft splits it, but so that the first butterflies are of two samples. */
    constexpr int EVEN = prime_power(N), PARTS = EVEN == N ? 2 : N / EVEN, PART = N / PARTS;
    GfComplex parts[PARTS][PART];
    UNROLLED for (int p = 0; p < PARTS; p++) {
      GfComplex factors[PART];
      UNROLLED for (int q = 0; q < PART; q++) {
        int j = (q * PARTS + p * (EVEN == N ? 1 : PART)) % N;
        parts[p][q] = v[j];
        factors[q] = w[j];
      }
      dft_of_products(parts[p], factors, first_has_factor || p > 0);
    }
    UNROLLED for (int q = 0; q < PART; q++) {
      if constexpr (EVEN == N) {
        butterfly<N>(parts[0][q], parts[1][q], q, v[q], v[q + PART]);
      } else {
        GfComplex across[PARTS];
        UNROLLED for (int p = 0; p < PARTS; p++) across[p] = parts[p][q];
        dft(across);
        UNROLLED for (int k = q; k < N; k += PART) v[k] = across[k % PARTS];
      }
    }
  }
}

/* The transform of v[j] * w^j, where `twists` are those of w: see twists.h. */
template <bool HALVES, int N> DEVICE void twisted_dft(GfComplex (&v)[N], const GfComplex *twists) {
  if constexpr (twist_is_halved(N, HALVES)) {
    GfComplex halves[2][N / 2];
    UNROLLED for (int j = 0; j < N; j++) halves[j % 2][j / 2] = v[j];
    twisted_dft<HALVES>(halves[0], twists);
    twisted_dft<HALVES>(halves[1], twists);
    UNROLLED for (int k = 0; k < N / 2; k++) {
      constexpr int FIRST = twist_count(N / 2, HALVES);
      GfComplex w = twists[FIRST + k % (N / 4)];
      butterfly_by(halves[0][k], halves[1][k], k < N / 4 ? w : times_minus_i(w), v[k],
                   v[k + N / 2]);
    }
  } else {
    GfComplex powers[N] = {};
    UNROLLED for (int j = 1; j < N; j++) powers[j] = twists[j - 1];
    dft_of_products(v, powers, false);
  }
}
