#include "formats/common/numbered-path.h"

#include <string.h>

typedef struct {
  const char *start, *end; /* NULL if there is none */
  int digits;
} Placeholder;

static Placeholder find_placeholder(const char *location) {
  for (const char *at = strchr(location, '%'); at; at = strchr(at + 1 + (at[1] == '%'), '%')) {
    gsize length = at[1] == '0' ? strspn(at + 1, G_CSET_DIGITS) : 0;
    if (length <= 3 && at[1 + length] == 'd')
      return (Placeholder){at, at + length + 2, (int)g_ascii_strtoull(at + 1, NULL, 10)};
  }
  return (Placeholder){0};
}

static char *replace(const char *text, gsize length, const char *old, const char *new) {
  g_autofree char *part = g_strndup(text, length);
  g_auto(GStrv) pieces = g_strsplit(part, old, -1);
  return g_strjoinv(new, pieces);
}

static char *unescape(const char *text, gsize length) {
  return replace(text, length, "%%", "%");
}

char *gf_numbered_path_escape(const char *path) {
  return replace(path, strlen(path), "%", "%%");
}

gboolean gf_path_is_numbered(const char *location) {
  return find_placeholder(location).start != NULL;
}

gboolean gf_numbered_path_check(const char *location, GError **error) {
  Placeholder placeholder = find_placeholder(location);
  if (!placeholder.start || placeholder.start[1] != 'd' || !g_ascii_isalpha(*placeholder.end))
    return TRUE;
  int before = (int)(placeholder.start - location);
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "%s: The %%d may be text, or a file's number. Write %.*s%%%s for a percent sign, "
                 "or %.*s%%01d%s for a number",
                 location, before, location, placeholder.start, before, location, placeholder.end);
}

char *gf_numbered_path(const char *location, guint number) {
  Placeholder placeholder = find_placeholder(location);
  if (!placeholder.start)
    return unescape(location, strlen(location));
  g_autofree char *before = unescape(location, placeholder.start - location);
  g_autofree char *after = unescape(placeholder.end, strlen(placeholder.end));
  return g_strdup_printf("%s%0*u%s", before, placeholder.digits, number, after);
}

/* The text after the placeholder may start with digits too, so every length is tried. */
static char *path_that_starts_with(const char *location, const char *start, gsize number_offset) {
  for (gsize end = number_offset; end < strlen(start) && g_ascii_isdigit(start[end]); end++) {
    g_autofree char *digits = g_strndup(start + number_offset, end + 1 - number_offset);
    g_autofree char *path = gf_numbered_path(location, (guint)g_ascii_strtoull(digits, NULL, 10));
    const char *rest = g_str_has_prefix(path, start) ? path + strlen(start) : NULL;
    if (rest && (!*rest || *rest == G_DIR_SEPARATOR))
      return g_steal_pointer(&path);
  }
  return NULL;
}

/* All of a location that has no placeholder. */
static char *text_before_number(const char *location) {
  const char *start = find_placeholder(location).start;
  return unescape(location, start ? (gsize)(start - location) : strlen(location));
}

gboolean gf_numbered_path_reaches(const char *location, const char *path) {
  g_autofree char *before = text_before_number(location);
  if (!gf_path_is_numbered(location))
    return g_str_equal(before, path);
  g_autofree char *found = path_that_starts_with(location, path, strlen(before));
  return g_strcmp0(found, path) == 0;
}

static void add_if_it_exists(GPtrArray *paths, const char *path) {
  if (path && g_file_test(path, G_FILE_TEST_EXISTS))
    g_ptr_array_add(paths, g_strdup(path));
}

GPtrArray *gf_numbered_path_list_existing(const char *location) {
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  g_autofree char *before = text_before_number(location);
  if (!gf_path_is_numbered(location)) {
    add_if_it_exists(paths, before);
    return paths;
  }
  /* The number may be in the name of a folder. */
  const char *slash = strrchr(before, G_DIR_SEPARATOR);
  g_autofree char *parent = g_strndup(before, slash ? slash + 1 - before : 0);
  g_autoptr(GDir) folder = g_dir_open(*parent ? parent : ".", 0, NULL);
  for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *entry = g_strconcat(parent, name, NULL);
    g_autofree char *path = path_that_starts_with(location, entry, strlen(before));
    add_if_it_exists(paths, path);
  }
  return paths;
}
