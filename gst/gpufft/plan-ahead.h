#pragma once

#include "gst/gpufft/open-pipeline.h"

/* Has a new pipeline's elements plan for `caps`. It reads their errors from the bus, and leaves the
 * pipeline fit only to be stopped. */
gboolean gf_plan_ahead(const GfOpenPipeline *open, GstCaps *caps, GError **error);
