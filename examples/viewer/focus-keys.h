/* The arrow keys of a pipeline's video window move a gpufresnel's distance. */
#pragma once

#include <gst/gst.h>

void focus_keys_attach(GstElement *fresnel);
