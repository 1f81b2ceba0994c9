#include "command/names.h"

#include <string.h>

gboolean names_hold(const char *list, const char *name) {
  g_auto(GStrv) names = g_strsplit(list ? list : "", " ", -1);
  return g_strv_contains((const char **)names, name);
}

/* Levenshtein's, in any letter case. */
static gsize edits_between(const char *a, const char *b) {
  gsize length = strlen(b);
  g_autofree gsize *row = g_new0(gsize, length + 1);
  for (gsize j = 0; j <= length; j++)
    row[j] = j;
  for (; *a; a++) {
    gsize diagonal = row[0]++;
    for (gsize j = 1; j <= length; j++) {
      gsize replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
      diagonal = row[j];
      row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

char *names_suggest(char *const *names, const char *typed) {
  const gsize length = strlen(typed), most_edits = length < 4 ? 1 : length < 9 ? 2 : 3;
  const char *best = NULL;
  gsize least = most_edits + 1;
  for (; *names; names++) {
    gsize edits = edits_between(*names, typed);
    if (length >= 3 && g_str_has_prefix(*names, typed))
      edits = MIN(edits, most_edits);
    if (edits < least) {
      least = edits;
      best = *names;
    }
  }
  return best ? g_strdup_printf(" Did you mean %s?", best) : g_strdup("");
}
