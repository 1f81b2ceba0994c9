/* Numbers from frames: one pixel's history, and a frame's range. */
#pragma once

#include "command/view/processor.h"

#include <json-glib/json-glib.h>

typedef struct Values Values;

/* Samples count as the gpurender `render` shows them, and on its device. */
Values *values_new(GstElement *render, GError **error);
void values_free(Values *self);

void values_forget_history(Values *self);
/* Adds the pixel's value in each of the frames. A pixel outside them has none. */
gboolean values_note_pixel(Values *self, GstSample *frames, int x, int y, GError **error);
/* The histogram of those: `counts` in bins of `step` from `first`, and what sums them up. */
JsonObject *values_describe_history(const Values *self);

/* `low` and `high`, between which nearly all of the samples lie. */
JsonObject *values_describe_range(Values *self, GstSample *frames, GError **error);
