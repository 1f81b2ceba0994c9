/* Reads an element's counts a few times from a thread of its own, while the pipeline runs. */
#pragma once

#include <gst/gst.h>

typedef struct ReadOut ReadOut;

/* `signal` is snapshot or snapshot-into. */
ReadOut *read_out_new(GstElement *element, const char *signal);
/* Call it for each buffer; the first call starts the thread. FALSE once that is done. */
gboolean read_out_note_buffer(ReadOut *self);
void read_out_free(ReadOut *self);
