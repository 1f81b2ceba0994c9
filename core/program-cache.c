#include "core/program-cache.h"

#include <glib/gstdio.h>

/* A file of the cache is a seal, and then the program that it is the checksum of. A driver trusts
 * its programs, and a damaged one could crash it or give wrong results. */
#define SEAL_LENGTH 64 /* SHA-256, in hexadecimal */

static char *path_for(const char *backend, const char *key) {
  g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
  return g_build_filename(g_get_user_cache_dir(), "gst-gpufft", backend, name, NULL);
}

GBytes *gf_program_cache_load(const char *backend, const char *key) {
  g_autofree char *path = path_for(backend, key), *file = NULL;
  gsize bytes = 0;
  if (!g_file_get_contents(path, &file, &bytes, NULL) || bytes <= SEAL_LENGTH)
    return NULL;
  g_autoptr(GBytes) program = g_bytes_new(file + SEAL_LENGTH, bytes - SEAL_LENGTH);
  g_autofree char *seal = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, program);
  return memcmp(seal, file, SEAL_LENGTH) == 0 ? g_steal_pointer(&program) : NULL;
}

void gf_program_cache_save(const char *backend, const char *key, const void *program, gsize bytes) {
  g_autofree char *path = path_for(backend, key), *folder = g_path_get_dirname(path);
  g_autofree char *seal = g_compute_checksum_for_data(G_CHECKSUM_SHA256, program, bytes);
  g_autoptr(GString) file = g_string_append_len(g_string_new(seal), program, (gssize)bytes);
  if (g_mkdir_with_parents(folder, 0700) == 0)
    g_file_set_contents_full(path, file->str, (gssize)file->len,
                             G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                             0600, NULL);
}
