/* The branch that saves a file, by its ending. */
#pragma once

#include "command/chain.h"

typedef enum {
  OUTPUT_DATA,
  OUTPUT_PICTURE,
  OUTPUT_PICTURES,
  OUTPUT_MOVIE,
  OUTPUT_UNKNOWN
} OutputKind;

/* With a %d in its name, a picture is one of many. */
OutputKind outputs_kind(const char *path);
gboolean outputs_is_movie(const char *path);
/* How many of the request's outputs are of that kind. */
guint outputs_count(const Request *request, OutputKind kind);

gboolean outputs_add(Chain *chain, const char *path, GError **error);
/* The sinks refuse the same and more, but only after a search that may take a while. */
gboolean outputs_check(const Chain *chain, GError **error);
