/* gf_op_correct_detector: gf_op_correct, and round it the steps that need the frame's layout. It
 * has the same parameters at the start of its own, and the same extras. */
#pragma once

#include "core/operations/correct.h"

GF_DECLARE_OPERATION(correct_detector)

GF_BEGIN_KEYS
typedef struct {
  GfCorrectSpec correct;
  /* The pixels that share a common mode, within the frame's size; 0 for none. */
  int group_width, group_height;
  int spreads; /* the large pixels between chips: see core/formulas/modules.h */
} GfCorrectDetectorSpec;
GF_END_KEYS

typedef struct {
  GfCorrectParameters correct;
  double common_mode_limit;
} GfCorrectDetectorParameters;

GF_INLINE bool gf_has_detector_steps(const GfCorrectDetectorSpec *spec) {
  return spec->group_width > 0 || spec->spreads;
}
