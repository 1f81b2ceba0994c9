/* A pipeline from a launch line that may lack its source, its sink or both. Pads of the caller's
 * stand in for them, so that frames go in and out with no thread in between. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

typedef struct {
  GstElement *pipeline;
  GstPad *feed; /* to push into; NULL if the line has a source */
  GstPad *tap;  /* where the output arrives; NULL if every branch has a sink */
} GfOpenPipeline;

/* `open` is all zero. Clear it also where this fails. */
gboolean gf_open_pipeline_init(GfOpenPipeline *open, const char *description,
                               GstPadChainFunction on_output, GError **error);
/* The same, for a pipeline that has been built. */
gboolean gf_open_pipeline_init_for(GfOpenPipeline *open, GstElement *pipeline,
                                   GstPadChainFunction on_output, GError **error);
/* Stops the pipeline first. */
void gf_open_pipeline_clear(GfOpenPipeline *open);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfOpenPipeline, gf_open_pipeline_clear)

/* Sends caps from `feed`, and the first time the events that start a stream. */
gboolean gf_open_pipeline_set_caps(const GfOpenPipeline *open, GstCaps *caps);
/* For a refusal that no element has explained. */
gboolean gf_fail_caps_refused(const GstCaps *caps, GError **error);

/* The error in an error message, after the name of the element that posted it. */
GError *gf_error_of_message(GstMessage *message);
