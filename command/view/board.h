/* What the view has to tell beside its pictures. Any thread may write or read it. */
#pragma once

#include <gst/gst.h>
#include <json-glib/json-glib.h>

typedef struct Board Board;

/* Gets each notice and problem once, for the terminal, on the thread that posted it. */
typedef void (*BoardReader)(const char *text, gpointer data);

Board *board_new(BoardReader reader, gpointer data);
void board_free(Board *self);

/* One for the terminal is dropped if it is among the last few, since a file that plays in a loop
 * repeats its warnings. */
void board_post_notice(Board *self, const char *text, gboolean for_terminal_too);
/* Why there is no new picture; NULL once that is over. */
void board_set_problem(Board *self, const char *text);
/* Takes `facts`, which stand until the next. */
void board_set_facts(Board *self, JsonObject *facts);

/* Adds `facts`, `notices` and `problem`. */
void board_describe(Board *self, JsonObject *to);
