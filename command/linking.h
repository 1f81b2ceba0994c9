/* From a chain's stages to a pipeline, and to the line that makes the same. */
#pragma once

#include "command/chain.h"

/* With no stage yet. */
Chain *chain_new_empty(const Recipe *recipe, const Request *request);

/* Drops the stages that are not used, adds tees and queues, and makes `pipeline`. */
gboolean chain_link(Chain *self, GError **error);

/* Of a chain that is linked: a command for a POSIX shell. */
char *chain_to_launch_line(const Chain *self);
