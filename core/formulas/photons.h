/* The photons whose neighbours tracking leaves out, since those hold some of their charge.
 *
 * A photon is a raw sample that is well over its pixel's last one. That needs no pedestal. So a hot
 * pixel holds no other back, and the photons of all frames can be found before any is corrected. */
#pragma once

#include "core/portable.h"

#define GF_PHOTON_SIGMAS 5

GF_INLINE double gf_photon_rise(double noise) {
  return GF_PHOTON_SIGMAS * noise;
}

/* A pixel's last sample is kept with its bits inverted. The zeros of a new work area are then NaN,
 * which no sample rises over. */
GF_INLINE double gf_complement(double sample) {
  union {
    double value;
    GfUint64 bits;
  } both = {sample};
  both.bits = ~both.bits;
  return both.value;
}
