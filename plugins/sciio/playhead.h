/* stacksrc's place among the frames that it has picked from a file, and what the next buffer may
 * hold: frames that are all whole or all incomplete, with no break in their numbers. */
#pragma once

#include "plugins/sciio/files/reader.h"

typedef struct {
  GfReader *reader;
  int step;
  gboolean loops;
  guint64 selected; /* frames in one pass */
  guint64 cursor;   /* the next of those */
} GfPlayhead;

/* Whether the frames carry the file's own numbers. Those of a loop, or of every nth frame, would
 * break all the time. */
gboolean gf_playhead_has_numbers(const GfPlayhead *playhead);

/* Lowers `frames` to those that go in one buffer, and gives that buffer's label. */
gboolean gf_playhead_plan(const GfPlayhead *playhead, guint64 *frames, GfRecordLabel *label,
                          GError **error);
/* Leaves the cursor where it is. */
gboolean gf_playhead_read(const GfPlayhead *playhead, guint64 frames, guint8 *to, GError **error);
void gf_playhead_advance(GfPlayhead *playhead, guint64 frames);
