/* A look at the first frames of an input, before the run itself. */
#pragma once

#include "command/chain.h"
#include "core/frame.h"
#include "gst/gpufft/runner.h"

/* A chain with copies of the trunk's stages before the one so named, and no branch. */
Chain *survey_new(const Chain *chain, const char *before);
/* Links it, and starts it with its end open. Free the runner before the survey. */
GfRunner *survey_start(Chain *survey, GError **error);
/* The next output. NULL at the end, and with `error` set after a failure. */
GstSample *survey_pull(GfRunner *runner, GError **error);
/* The same, where a first output must come. */
GstSample *survey_pull_first(GfRunner *runner, GError **error);

typedef struct Glimpse {
  GfFrameInfo frame;
  gint64 count;      /* of the frames that it will give; 0: unknown */
  GstSample *sample; /* the first, with the acquisition */
} Glimpse;

/* Of the raw frames. This takes one from a live source, so only `gpufft info` does that. */
gboolean survey_glimpse(const Chain *chain, Glimpse *glimpse, GError **error);
void glimpse_clear(Glimpse *glimpse);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Glimpse, glimpse_clear)
