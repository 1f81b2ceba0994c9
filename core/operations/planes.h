/* GF_OP_PLANES: each frame propagated to many distances, from one forward transform. It outputs the
 * planes, or only how sharp they are. */
#pragma once

#include "core/operations/propagate.h"

typedef struct {
  GfPropagateSpec wave; /* Fresnel, the angular spectrum or Paganin */
  int planes;           /* in a usual run */
  int scored;           /* output a GfGradientSums for each plane; then a run takes one frame */
} GfPlanesSpec;

typedef struct {
  /* Where planes are output, the distances follow from these two. So they alone are passed as the
   * parameters' bytes, and tables can be kept from run to run. Scoring passes no bytes. */
  GfOptics optics;
  double step;

  const double *distances; /* on the host */
  int count;
  /* Where planes are scored. */
  GfRegion region;
  bool same_frame; /* as in the last run, whose spectrum is still there */
} GfPlanesParameters;

/* Of the magnitude of the gradient, by central differences, over all of the region but its rim. */
typedef struct {
  double magnitudes, squares;
} GfGradientSums;
