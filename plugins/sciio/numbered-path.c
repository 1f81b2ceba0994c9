#include "plugins/sciio/numbered-path.h"

#include <string.h>

typedef struct {
  const char *start, *end; /* NULL if there is none */
  int digits;
} Placeholder;

static Placeholder find_placeholder(const char *location) {
  for (const char *at = strchr(location, '%'); at; at = strchr(at + 1, '%')) {
    gsize length = at[1] == '0' ? strspn(at + 1, G_CSET_DIGITS) : 0;
    if (length <= 3 && at[1 + length] == 'd')
      return (Placeholder){at, at + length + 2, (int)g_ascii_strtoull(at + 1, NULL, 10)};
  }
  return (Placeholder){0};
}

gboolean gf_path_is_numbered(const char *location) {
  return find_placeholder(location).start != NULL;
}

char *gf_numbered_path(const char *location, guint number) {
  Placeholder placeholder = find_placeholder(location);
  if (!placeholder.start)
    return g_strdup(location);
  return g_strdup_printf("%.*s%0*u%s", (int)(placeholder.start - location), location,
                         placeholder.digits, number, placeholder.end);
}

char *gf_numbered_path_find_existing(const char *location) {
  Placeholder placeholder = find_placeholder(location);
  if (!placeholder.start || strchr(placeholder.end, G_DIR_SEPARATOR))
    return NULL;
  g_autofree char *pattern = g_path_get_basename(location), *parent = g_path_get_dirname(location);
  gsize suffix_length = strlen(placeholder.end);
  gsize prefix_length = strlen(pattern) - strlen(placeholder.start);
  g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    if (strlen(name) <= prefix_length + suffix_length)
      continue;
    g_autofree char *digits =
        g_strndup(name + prefix_length, strlen(name) - prefix_length - suffix_length);
    guint number = (guint)g_ascii_strtoull(digits, NULL, 10);
    g_autofree char *name_of_number = gf_numbered_path(pattern, number);
    if (g_str_equal(name, name_of_number))
      return gf_numbered_path(location, number);
  }
  return NULL;
}
