/* Gives each name=value to the stage that it is meant for. */
#pragma once

#include "command/chain.h"

gboolean settings_apply(Chain *chain, GError **error);

typedef struct {
  const char *name; /* as it is typed: min, or picture.min where an earlier stage takes min */
  Stage *stage;
  GParamSpec *spec;
} Setting;

/* All of the chain's, as Setting, with those of the recipe's own stages first. */
GArray *settings_list(const Chain *chain);
