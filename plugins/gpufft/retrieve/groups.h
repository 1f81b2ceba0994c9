/* Gathers the frames of one result from any buffers. A frame's number tells its distance, so a
 * frame that was lost upstream costs its own group, and shifts no other. */
#pragma once

#include "gst/gpufft/element.h"

/* Start it as {0}. */
typedef struct {
  int size;
  GfBlock *block;   /* with the frames so far; its fences order one group after another */
  GstBuffer *label; /* with the times and metas of the first of them */
  int held;
  guint64 origin, next; /* the numbers of a group's first frame, and of the frame that is due */
  guint64 results;      /* the groups before `origin` */
  gboolean has_origin, expects_jump, follows_a_loss;
} Groups;

/* Takes the input's frames from `*done` on, up to the end of a group, and advances `*done`. Where
 * that completes the group, `label` is an empty buffer that is stamped for its result. If the group
 * came in parts, `frames` is where it lies until the next call. A whole one stays in the input. */
gboolean groups_take(Groups *groups, GfElement *element, GfInput *input, int *done, GfSpan *frames,
                     GstBuffer **label, GError **error);

/* Counts the frames that it holds as dropped, and starts the next group with the next frame. */
void groups_end(Groups *groups, GfElement *element);
/* The same for a seek, after which a frame's number still tells its distance. */
void groups_expect_jump(Groups *groups, GfElement *element);
