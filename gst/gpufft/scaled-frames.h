/* A bare scale that rides on the next element's loads, as a flat field does in joining.h. It has a
 * term of its own, since not every transform that takes a flat field takes it. */
#pragma once

#include "gst/gpufft/joining.h"

/* For the element that scales, as gf_element_offer_raw_frames is. It then defers gf_op_convert. */
gboolean gf_element_offer_frames_to_scale(GfElement *self, int format);

/* For the transform: an `accepts` that takes a flat field too. */
gboolean gf_element_accepts_frames_to_scale(GfElement *self, const GstStructure *term);
/* As gf_element_run_into. Where the frames have yet to be scaled, it sets `scale`, which lies in
 * the job's parameters, and runs the joined plan with no flat field. */
gboolean gf_element_run_scaling(GfElement *self, GfInput *input, int first, GfJob job, float *scale,
                                GError **error);
