/* The frames of a file, read as they are asked for, and from the start as often as wanted. */
#pragma once

#include "command/chain.h"
#include "command/view/processor.h"

typedef struct Replay Replay;

/* `input` has only the stages that give the raw frames, and must last as long. `listener` gets
 * their warnings. */
Replay *replay_new(const Chain *input, ProcessorListener listener, gpointer data, GError **error);
void replay_free(Replay *self);

/* NULL at the end, and on an error. */
GstSample *replay_next(Replay *self, GError **error);
gboolean replay_rewind(Replay *self, GError **error);
/* It lasts until the next rewinding. */
GstElement *replay_source(const Replay *self);
