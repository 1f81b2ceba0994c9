/* What a sink needs of the whole pipeline round it. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

/* Refuses paths of which one is, under any name, a file that another element of it uses. */
gboolean gf_pipeline_check_unused(GstElement *sink, const GPtrArray *paths, GError **error);

/* For a sink that does not preroll, before it posts EOS: makes sure that the pipeline forwards it.
 */
void gf_pipeline_prepare_for_eos(GstElement *sink);
