/* The source that an input's name stands for. */
#pragma once

#include "command/chain.h"

/* Starts an empty chain with the stages from "input" to "frames". */
gboolean inputs_add(Chain *chain, const char *input, GError **error);

/* Whether stacksrc reads it. */
gboolean inputs_is_stack(const Chain *chain);
