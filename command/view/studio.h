/* The thread that does all of the view's work, and what it can be asked for. It shares nothing with
 * a recording but the frames, so that no setting, error or browser can hold that up. */
#pragma once

#include "command/view/panels.h"
#include "command/view/player.h"

#include <gio/gio.h>

typedef struct Studio Studio;

typedef struct {
  const Chain *file;       /* of a file's raw frames; or else */
  Inbox *inbox;            /* of a live input, */
  GstElement *source;      /* which this gives */
  const GPtrArray *recipe; /* of elements, at least one */
  GstElement *render;
  Board *board;
  /* Optional. The studio's thread calls it in place of showing an error from before any picture. */
  void (*on_false_start)(const GError *error, gpointer data);
  gpointer data;
} StudioSetup;

/* All that `setup` points to must last as long, but for the list `recipe`. */
Studio *studio_new(const StudioSetup *setup, GError **error);
/* Tells whether its thread has ended in time, as it does unless one frame takes it very long. */
gboolean studio_stop(Studio *self, gint64 microseconds);
/* Orders that still wait are answered with an error. */
void studio_free(Studio *self);

/* Adds `controls`, and what the board has. It never waits for the studio's work. */
void studio_describe(Studio *self, JsonObject *to);

typedef enum {
  ORDER_PANEL, /* `panel`, once there is one that is newer than the edition `after` */
  ORDER_SET,   /* the control `name`, to `text` */
  ORDER_FOCUS, /* by the criterion `text` */
  ORDER_PICK,  /* the pixel `x`, `y` */
  ORDER_PAUSE,
  ORDER_RESUME,
  ORDER_START_AFRESH
} OrderKind;

typedef struct {
  OrderKind kind;
  Panel panel;
  guint64 after;
  const char *name, *text;
  int x, y;
} Order;

/* With no bytes, there is nothing to send: all went well, or nothing new has come for a while. */
typedef struct {
  Content content;
  guint64 edition;
} Answer;

/* Copies `order`. `done` is called in the caller's main context, with a GTask for an Answer. */
void studio_order(Studio *self, const Order *order, GAsyncReadyCallback done, gpointer data);
void answer_free(Answer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)
