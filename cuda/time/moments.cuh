/* The moments of a band, as gf_op_band has them. */
#pragma once

#include "cuda/time/movie.cuh"

/* Of a bin's power, in `weighted`. */
DEVICE double weight_of(const GfBandParameters &bins, int bin) {
  return bins.moment == GF_MOMENT_RMS ? bin * bin : bin;
}

DEVICE float moment_of(const GfBandParameters &bins, double power, double weighted) {
  if (bins.moment == GF_MOMENT_POWER)
    return (float)power;
  double mean = weighted / power;
  return (float)(bins.spacing * (bins.moment == GF_MOMENT_RMS ? sqrt(mean) : mean));
}
