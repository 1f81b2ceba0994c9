/* What each command does to its frames. */
#pragma once

#include "command/survey.h"

struct Recipe {
  const char *name; /* NULL ends the table */
  const char *summary;
  const char *example;  /* what follows the command's name */
  Step steps[6];        /* after the input's, "correct" and "crop" */
  const char *look;     /* defaults for gpurender, or NULL */
  Step for_one_picture; /* what makes one frame of many; with no factory, the first is drawn */
  gboolean sums;        /* it gives one result for all the frames, unless `interval` is set */
  gboolean finds;       /* it finds something to print, so it needs no output */
  gboolean batches;     /* it is much faster with several small frames in a buffer */
  /* Optional: the defaults that depend on the settings or on the input. */
  gboolean (*settle)(Chain *chain, const Glimpse *input, GError **error);
  const char *unless_set; /* those defaults, for --help */
};

extern const Recipe recipes[];

/* NULL if there is none of that name. */
const Recipe *recipe_find(const char *name);

/* Once the user's settings are applied. */
gboolean recipe_settle(Chain *chain, GError **error);
