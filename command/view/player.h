/* Brings frames to the scene, as many as it and its viewers need, and shows each change of the
 * recipe at once. One thread uses it.
 *
 * A live input gives its newest frame when one is asked for, or every frame to a scene that
 * remembers. A file moves on by one picture when one is asked for, and starts over at its end. For
 * sums and a pixel's history it is read once, at full speed, and again after each change. */
#pragma once

#include "command/view/board.h"
#include "command/view/inbox.h"
#include "command/view/replay.h"
#include "command/view/scene.h"

typedef struct {
  Scene scene;
  Board *board;
  Inbox *inbox;   /* the caller's, of a live input */
  Replay *replay; /* or of a file */

  guint64 edition; /* grows whenever the scene has something new to show */
  guint64 frames_taken;
  gboolean is_paused;
  gboolean has_ended; /* the file has been read, and is not to start over */
  GError *failure;    /* of the last frame */

  /* private */
  guint64 results_before_pass;
  gint64 retry_time;
  gboolean has_found_focus;
} Player;

/* `self` is all zero but for `board`, and `inbox` where `file` is NULL. Clear it also where this
 * fails. */
gboolean player_init(Player *self, const Chain *file, const GPtrArray *recipe, GstElement *render,
                     GError **error);
void player_clear(Player *self);

/* Takes one buffer if it should and can, and tells whether it did. */
gboolean player_advance(Player *self, gboolean picture_is_wanted);

/* These fail if the frame at hand shows the change to be wrong. It is then taken back. */
gboolean player_change(Player *self, GstElement *element, const char *name, const GValue *value,
                       GError **error);
/* `criterion` is one of gpufresnel's `autofocus`. */
gboolean player_focus(Player *self, const char *criterion, GError **error);

/* A negative `x` picks none. This also starts the history afresh. */
void player_pick_pixel(Player *self, int x, int y);
/* Forgets all that has been summed. */
void player_start_afresh(Player *self);
