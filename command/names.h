/* Lists of names, and the one that a misspelt name was meant for. */
#pragma once

#include <glib.h>

/* `list` has names with spaces between them. NULL holds none. */
gboolean names_hold(const char *list, const char *name);

/* " Did you mean NAME?", or "" if none is near. */
char *names_suggest(char *const *names, const char *typed);
