/* An error that waits until the results are safe.
 *
 * An application stops the pipeline at an error, which would lose what queues, encoders and
 * histograms still hold. But it also stops listening at the pipeline's EOS. So the source ends its
 * stream as usual, and the error is posted as that EOS enters the last sink. */
#pragma once

#include <gst/gst.h>

typedef struct GfLateError GfLateError;

/* Before the pad pushes EOS. The error comes from the pad's element. */
GfLateError *gf_late_error_new(GstPad *source_pad, const GError *error);
/* Posts the error now, if EOS has not arrived. */
void gf_late_error_end(GfLateError *self);
