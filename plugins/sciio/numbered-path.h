/* A location in which the first %d, or one padded like %04d, stands for a file's number. Any other
 * % is text. */
#pragma once

#include <glib.h>

gboolean gf_path_is_numbered(const char *location);
char *gf_numbered_path(const char *location, guint number);
/* The path of a file that exists and that some number would name, or NULL. Only a number in the
 * file's own name is searched for, and not one in a folder's. */
char *gf_numbered_path_find_existing(const char *location);
