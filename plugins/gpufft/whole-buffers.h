/* For the elements that work along time, where every result is made of all a buffer's frames. */
#pragma once

#include "gst/gpufft/element.h"

/* Start it as {0}. */
typedef struct {
  gboolean dropped_last;
  gboolean has_reduced;
  guint64 last_first_frame, least_hop; /* of the buffers that were reduced; 0: no hop yet */
} GfWholeBuffers;

/* Whether the buffer has fewer frames than `least`, which `what` needs. That is reported. */
gboolean gf_drop_if_short(GfWholeBuffers *buffers, GfElement *element, GfInput *input, int least,
                          const char *what);

/* Runs the task on the buffer, or on the job's `in` where it has one, and pushes its result:
 * `count` frames as `out` describes them. */
gboolean gf_reduce_buffer(GfWholeBuffers *buffers, GfElement *element, GfInput *input,
                          const GfFrameInfo *out, int count, GfJob job, GError **error);
