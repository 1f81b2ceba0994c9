/* The 0.1 and 99.9 percentiles of a picture's values, by radix selection: each round counts one
 * digit of the keys that agree with the digits found so far. */
#pragma once

#include "core/formulas/sample.h"

#if GF_IN_DOUBLE
typedef unsigned long long GfKey;
#else
typedef unsigned GfKey;
#endif

enum {
  GF_KEY_BITS = 8 * sizeof(GfKey),
  GF_DIGIT_BITS = 11,
  GF_DIGITS = 1 << GF_DIGIT_BITS,
  GF_SELECTION_ROUNDS = (GF_KEY_BITS + GF_DIGIT_BITS - 1) / GF_DIGIT_BITS,
  GF_MOST_KEYS = 1 << 18 /* a larger frame is sampled */
};

#define GF_NO_KEY (~(GfKey)0)
#define GF_KEY_SIGN ((GfKey)1 << (GF_KEY_BITS - 1))

typedef union {
  GfReal value;
  GfKey bits;
} GfKeyCast;

/* Keys sort as their values do. What is not finite has none. */
GF_INLINE GfKey gf_key_of(GfReal value) {
  GfKeyCast cast = {value};
  return !isfinite(value)          ? GF_NO_KEY
         : cast.bits & GF_KEY_SIGN ? ~cast.bits
                                   : cast.bits | GF_KEY_SIGN;
}

GF_INLINE GfReal gf_value_of_key(GfKey key) {
  GfKeyCast cast = {0};
  cast.bits = key & GF_KEY_SIGN ? key & ~GF_KEY_SIGN : ~key;
  return cast.value;
}

GF_INLINE unsigned gf_key_count(size_t pixels) {
  return pixels < GF_MOST_KEYS ? (unsigned)pixels : (unsigned)GF_MOST_KEYS;
}

/* The pixel behind key `i`: one from each of equal stretches, at a scrambled place in it, so that
 * no pattern in the frame can line up with the sample. */
GF_INLINE unsigned gf_sampled_pixel(unsigned i, size_t pixels) {
  if (pixels <= GF_MOST_KEYS)
    return i;
  unsigned scrambled = i * 0x9e3779b1U;
  scrambled = (scrambled ^ scrambled >> 15) * 0x85ebca6bU;
  return (unsigned)(((size_t)i << 16 | scrambled >> 16) * pixels / ((size_t)GF_MOST_KEYS << 16));
}

/* `end` is 0 for the lower percentile, and 1 for the upper. */
GF_INLINE unsigned gf_percentile_rank(int end, unsigned count) {
  return count == 0 ? 0 : (unsigned)rint((end ? 0.999 : 0.001) * (count - 1));
}

/* The bits that are left below the digit of a round. */
GF_INLINE int gf_digit_shift(int round) {
  int shift = GF_KEY_BITS - (round + 1) * GF_DIGIT_BITS;
  return shift > 0 ? shift : 0;
}

/* The digit of `key` in this round, or -1 if it does not start like `found`. */
GF_INLINE int gf_digit_of(GfKey key, GfKey found, int round) {
  if (key == GF_NO_KEY || (round > 0 && (key ^ found) >> gf_digit_shift(round - 1) != 0))
    return -1;
  return (int)((key ^ found) >> gf_digit_shift(round));
}
