/* Makes a stop save what the pipeline holds.
 *
 * GStreamer stops a pipeline from its sinks up, and drops whatever is on the way. So the first of
 * our elements to see a stop coming holds it up, and takes EOS from the sources to every sink that
 * writes a file. Any element, ours or not, then gives up what it holds as at the end of a stream.
 * A pause is no stop, and a pipeline that writes no file is left alone. */
#pragma once

#include <gst/base/gstbasesink.h>

/* For `change_state`, before it chains up. */
void gf_wind_down_before(GstElement *element, GstStateChange change);

/* For a sink that has just reached PAUSED, and that does not preroll. */
void gf_wind_down_prepare_paused_sink(GstBaseSink *sink);

/* Whether a bin round the element is on its way to READY or NULL. */
gboolean gf_pipeline_is_stopping(gpointer element);
