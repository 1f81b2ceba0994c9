/* Compiled programs, kept in the user's cache folder so that only the first run waits for them. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* `key` holds all that the program depends on. NULL if the file is missing or damaged. */
GBytes *gf_program_cache_load(const char *backend, const char *key);
/* Where that fails, the next run compiles again. */
void gf_program_cache_save(const char *backend, const char *key, const void *program, gsize bytes);

G_END_DECLS
