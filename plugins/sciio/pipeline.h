/* What a sink needs of the whole pipeline round it. */
#pragma once

#include <gst/gst.h>

/* Whether a stacksrc in it reads the file at `path`, under any name. */
gboolean gf_pipeline_reads(GstElement *sink, const char *path);

/* For a sink that does not preroll, before it posts EOS: makes sure that the pipeline forwards it.
 */
void gf_pipeline_prepare_for_eos(GstElement *sink);
