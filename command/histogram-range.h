/* A histogram's range, from some frames of a file. */
#pragma once

#include "command/survey.h"

/* Sets those of `min` and `max` that the stage "histogram" lacks, and notes both as found. */
gboolean histogram_choose_range(Chain *chain, const Glimpse *input, GError **error);
