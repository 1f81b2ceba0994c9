/* Point operations that ride on a neighbouring transform: a flat field on its loads, and a part or
 * a picture on its stores.
 *
 * The two elements agree by a term (queries.h), which only lets the transform plan for it. Caps and
 * buffers stay what they would be: the frames between them are deferred (deferred.h). So a probe,
 * or a neighbour whose settings have changed meanwhile, gets those frames as ever. */
#pragma once

#include "gst/gpufft/deferred-job.h"
#include "gst/gpufft/element.h"

/* For the element that corrects. */

/* In `configure`: tells whether the next element would take such frames raw. GF_UNSTATED withdraws
 * the offer. */
gboolean gf_element_offer_raw_frames(GfElement *self, int format);
/* The same for a bare scale, which fewer transforms take. It then defers gf_op_convert. */
gboolean gf_element_offer_frames_to_scale(GfElement *self, int format);
/* As gf_element_transform on the whole input, but it defers the order where that is safe. The order
 * needs no `in`, `frames` or `output_bytes`. */
gboolean gf_element_transform_later(GfElement *self, GfInput *input, gsize output_frame_bytes,
                                    GfOrder order, GError **error);

/* For the transform. gf_element_run and gf_element_run_into then join the flat field. */

/* Its `accepts`. */
gboolean gf_element_accepts_raw_frames(GfElement *self, const GstStructure *term);
/* That of one which takes a scale too, and its gf_element_run_into. Where the frames have yet to be
 * scaled, that sets `scale`, which lies in the job's parameters, and gives no flat field. */
gboolean gf_element_accepts_frames_to_scale(GfElement *self, const GstStructure *term);
gboolean gf_element_run_scaling(GfElement *self, GfInput *input, int first, GfJob job, float *scale,
                                GError **error);
/* In `configure`, once the task is prepared: see gf_task_join. */
void gf_element_plan_joined(GfElement *self, const GfOperation *operation, const void *spec);
/* gf_task_prepare_filling of the element's task, and then that. */
gboolean gf_element_prepare_joined(GfElement *self, const GfFrameInfo *to_fill,
                                   const GfOperation *operation, const void *spec, GError **error);
/* In `configure`: what the next element would make of such frames; {0} if it cannot tell. */
GfLastStep gf_element_ask_for_last_step(GfElement *self, const GfFrameInfo *frames);
/* Runs the task's joined plan, which ends in `step` and gives `bytes`, on the whole input. `buffer`
 * gets that result and the deferred `order`, or stays NULL where the plan cannot run this time. */
gboolean gf_element_run_to_last_step(GfElement *self, GfInput *input, GfOrder order,
                                     const void *parameters, GfLastStep step, gsize bytes,
                                     GstBuffer **buffer, GError **error);

/* For the element after it. */

/* In its `accepts`: the frames that the term asks about, and where to answer; NULL for another
 * term. */
GfLastStep *gf_term_get_last_step(const GstStructure *term, const GfFrameInfo **frames);
/* A bare buffer of the `bytes` that the transform has made of the input by `step`, or NULL. */
GstBuffer *gf_element_take_finished(GfElement *self, GfInput *input, GfLastStep step, gsize bytes);
