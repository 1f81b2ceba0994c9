/* What a transform can do with each sample as it stores it, in place of the next element. */
#pragma once

#include "core/operations/propagate.h"
#include "core/operations/render.h"

GF_BEGIN_KEYS
/* {0} is none. */
typedef struct {
  GfPart part;
  /* For a picture of that part, with dense rows and a linear stretch. */
  int channels; /* as in GfRenderSpec, or 0 */
  GfColormap colormap;
  float low, slope; /* see core/formulas/linear-tone.h */
} GfLastStep;

/* For a plan's `drawing`: a propagation to a real part, which stores its picture. */
typedef struct {
  GfPropagateSpec wave;
  int channels;
} GfDrawingSpec;
GF_END_KEYS

typedef struct {
  GfOptics optics;
  GfLastStep step;
} GfDrawingParameters;
