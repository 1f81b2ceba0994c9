/* Frames that a program gives an element, in place of the file that a property would name. The
 * property then holds a name such as "<array 1>", which is new each time. */
#pragma once

#include "gst/gpufft/element.h"

/* Sets `property`, which is a row of the element's table. The element holds a reference to
 * `frames`, whose bytes must not change. It waits for the streaming thread. */
void gf_element_give_frames(GfElement *self, const GfProperty *property, GstSample *frames);
/* Lends the frames of that name, or returns NULL. The caller holds the element's lock. */
GstSample *gf_element_given_frames(GfElement *self, const char *location);
