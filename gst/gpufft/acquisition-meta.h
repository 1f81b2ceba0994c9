/* A buffer's acquisition, and what is known of each of its frames. */
#pragma once

#include <gst/gst.h>

#include "gst/gpufft/acquisition.h"

/* Replaces what the buffer has. It takes a reference to `acquisition`, and copies `facts`, which
 * may be NULL. With no acquisition it does nothing. */
void gf_buffer_set_acquisition(GstBuffer *buffer, GfAcquisition *acquisition,
                               const GfFrameFacts *facts, gsize frames);

/* These give NULL if there is none. What they give lasts as long as the buffer. */
GfAcquisition *gf_buffer_get_acquisition(GstBuffer *buffer);
/* Also NULL unless they are of so many frames. */
const GfFrameFacts *gf_buffer_get_facts(GstBuffer *buffer, gsize frames);

/* For a buffer that has the metas of one of `frames` frames, and holds `count` of those from
 * `first` on, each `repeats` times. */
void gf_buffer_select_facts(GstBuffer *buffer, gsize frames, gsize first, gsize count,
                            gsize repeats);
/* For a buffer whose frames are each made of many. */
void gf_buffer_forget_facts(GstBuffer *buffer);
