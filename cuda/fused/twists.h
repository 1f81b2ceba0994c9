/* The factors with which twisted_dft transforms v[j] * w^j.
 *
 * A radix that is halved has the twists of w^2 for its half, and then w times the first quarter of
 * its roots of unity. Any other has the powers of w, from the first. */
#pragma once

#include "cuda/fused/line-layout.h"

/* Halving spares half of the loads. But then most multiply-adds read three registers, which takes a
 * GPU longer than two. So a layout with registers to spare reads every twiddle. */
GF_INLINE GF_CONSTEXPR bool twists_are_halved(LineLayout layout) {
  return layout.twiddle_step > 1;
}

GF_INLINE GF_CONSTEXPR bool twist_is_halved(int radix, bool halves) {
  return halves && (radix % 8 == 0 || radix == 4);
}

GF_INLINE GF_CONSTEXPR int twist_count(int radix, bool halves) {
  int count = 0;
  for (; twist_is_halved(radix, halves); radix /= 2)
    count += radix / 4;
  return count + radix - 1;
}

/* The stages of round-trip.cuh that have twists, in the order of its table. A stage's entry
 * [k][set] is twists 2 k and 2 k + 1 of w = exp(-2 pi i set / (radix * sets)). */
typedef enum {
  TWISTS_MIDDLE_OUT,
  TWISTS_INNER,
  TWISTS_MIDDLE_BACK,
  TWISTS_OUTER,
  TWISTED_STAGES
} TwistedStage;

GF_INLINE GF_CONSTEXPR int twisted_radix(LineLayout layout, int stage) {
  return stage == TWISTS_INNER   ? layout.inner
         : stage == TWISTS_OUTER ? layout.outer
                                 : layout.middle;
}

GF_INLINE GF_CONSTEXPR int twist_sets(LineLayout layout, int stage) {
  return stage == TWISTS_MIDDLE_OUT    ? layout.outer
         : stage == TWISTS_MIDDLE_BACK ? layout.inner
                                       : line_length(layout) / twisted_radix(layout, stage);
}

GF_INLINE GF_CONSTEXPR int twist_pairs_before(LineLayout layout, int stage) {
  int pairs = 0;
  for (int before = 0; before < stage; before++)
    pairs += (twist_count(twisted_radix(layout, before), twists_are_halved(layout)) + 1) / 2 *
             twist_sets(layout, before);
  return pairs;
}
