/* What the user asked for, as it was typed. */
#pragma once

#include "core/error.h"

typedef struct {
  GPtrArray *words;    /* those that are no option, in order */
  GPtrArray *inputs;   /* the words that are no setting */
  GPtrArray *settings; /* the words of the form name=value */
  GStrv outputs;       /* of -o; never NULL */
  gboolean overwrite, json, print, quiet, help;
} Request;

/* `arguments` follow the command's name, and end in NULL. `more` are the command's own options, or
 * NULL. Clear the request also where this fails. */
gboolean request_parse(Request *self, char **arguments, const GOptionEntry *more, GError **error);
void request_clear(Request *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* The options that every command has, bound to `self`. The caller frees the table. */
GOptionEntry *request_list_options(Request *self);

/* The one file, glob or address that the inputs stand for. A shell has made many of a glob. */
char *request_input(const Request *self, GError **error);
