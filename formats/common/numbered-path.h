/* A location in which the first %d, or one padded like %04d, stands for a file's number. %% is a
 * percent sign, and any other % is text. */
#pragma once

#include "core/error.h"

gboolean gf_path_is_numbered(const char *location);
/* Refuses a %d that may be the start of a word, as in 50%dose.npy. */
gboolean gf_numbered_path_check(const char *location, GError **error);
char *gf_numbered_path(const char *location, guint number);
/* The location that names just this path. */
char *gf_numbered_path_escape(const char *path);

/* Whether some number gives `path`. */
gboolean gf_numbered_path_reaches(const char *location, const char *path);
/* The paths that exist, of all that the location reaches. */
GPtrArray *gf_numbered_path_list_existing(const char *location);
