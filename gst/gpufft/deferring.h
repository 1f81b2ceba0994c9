/* What the ways of joining share: when an element may defer a job, and how the next finds it. */
#pragma once

#include "gst/gpufft/deferred-job.h"
#include "gst/gpufft/element.h"

/* An application that lends a stream, or asks for waits, counts on the element's own kernels. */
gboolean gf_element_may_join(const GfElement *self);
/* Counts a buffer. FALSE for a while after deferred frames had to be made after all. */
gboolean gf_element_should_defer(GfElement *self);
/* Tells whether that has happened since it was last asked. */
gboolean gf_element_deferred_in_vain(const GfElement *self);

/* Whether a deferred job may go on reading it. */
gboolean gf_input_may_be_kept(const GfInput *input);
GfDeferredJob *gf_element_defer(GfElement *self, const GfOrder *order, const GfInput *input);
/* A bare buffer, which takes the job. */
GstBuffer *gf_element_wrap_job(GfElement *self, GfDeferredJob *job);

/* NULL unless the buffer is a job that has been deferred on the element's device. */
GfDeferredJob *gf_element_ref_deferred_job(const GfElement *self, GstBuffer *buffer);
