/* GF_OP_CARRIER: the carrier of one off-axis hologram, as a GfCarrierPeak. Its spec is a GfShape in
 * single precision, with a batch of 1. It has no parameters. */
#pragma once

#include "core/operations/sideband.h"

/* In cycles a pixel. Nearer to zero lies the hologram's own broad peak. */
#define GF_LEAST_CARRIER_DISTANCE (1.0 / 16)

typedef struct {
  /* The largest magnitude's bits, above the complement of its place. So the greater of two ranks
   * has the larger magnitude, or else comes first. 0: none. */
  unsigned long long rank;
  float magnitude_at_zero;
} GfCarrierPeak;

/* Candidates lie in the first rows of the spectrum: those of zero and the positive frequencies. */
GF_INLINE int gf_carrier_rows(int height) {
  return (height + 1) / 2;
}

GF_INLINE GfCarrier gf_carrier_at(unsigned place, int width) {
  int column = (int)(place % width);
  GfCarrier carrier = {2 * column < width ? column : column - width, (int)(place / width)};
  return carrier;
}

typedef union {
  float value;
  unsigned bits;
} GfMagnitudeBits;

/* Of the sample at `place` in a full spectrum. */
GF_INLINE unsigned long long gf_carrier_rank(float magnitude, unsigned place, int width,
                                             int height) {
  GfCarrier carrier = gf_carrier_at(place, width);
  if (!isfinite(magnitude) || (carrier.y == 0 && carrier.x <= 0) ||
      gf_carrier_distance(carrier, width, height) < GF_LEAST_CARRIER_DISTANCE)
    return 0;
  GfMagnitudeBits as = {magnitude};
  return (unsigned long long)as.bits << 32 | ~place;
}

/* False for a frame with no fringes, whose peak is only rounding, and for one that is not finite.
 */
GF_INLINE bool gf_carrier_of_peak(const GfCarrierPeak *peak, int width, GfCarrier *carrier) {
  GfMagnitudeBits as;
  as.bits = (unsigned)(peak->rank >> 32);
  *carrier = gf_carrier_at(~(unsigned)peak->rank, width);
  return as.value > 1e-6 * peak->magnitude_at_zero;
}
