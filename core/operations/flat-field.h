/* gf_op_flat_field: (sample - dark) * scale in single precision, which is all that most corrections
 * are. It keeps nothing from frame to frame, so a transform can do it as it loads. The spec is a
 * GfShape, and the job's `flat_field` has the maps. */
#pragma once

#include "core/shape.h"

GF_DECLARE_OPERATION(flat_field)

/* One pixel's. A scale of NaN masks it. */
typedef struct __attribute__((aligned(8))) GfFlatField {
  float dark, scale;
} GfFlatField;

typedef struct {
  float max_valid;
  float masked, threshold; /* as in GfFinish */
} GfFlatFieldParameters;

/* The formats whose samples a float holds exactly. */
GF_INLINE bool gf_flat_field_takes(GfFormat format) {
  return format == GF_UINT8 || format == GF_UINT16 || format == GF_INT16 || format == GF_FLOAT32;
}

GF_INLINE float gf_flat_fielded(GfFlatField pixel, float sample) {
  return (sample - pixel.dark) * pixel.scale;
}
