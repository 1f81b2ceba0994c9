#include "command/request.h"

#include "formats/common/location.h"

#include <string.h>

GOptionEntry *request_list_options(Request *self) {
  const GOptionEntry options[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &self->outputs,
       "Save data, a picture or a movie, by the ending. May be repeated", "FILE"},
      {"overwrite", 0, 0, G_OPTION_ARG_NONE, &self->overwrite,
       "Replace outputs that exist, but never an input", NULL},
      {"json", 0, 0, G_OPTION_ARG_NONE, &self->json, "Print the summary as JSON", NULL},
      {"print", 0, 0, G_OPTION_ARG_NONE, &self->print,
       "Print the equal gst-launch-1.0 line, and write nothing", NULL},
      {"quiet", 'q', 0, G_OPTION_ARG_NONE, &self->quiet, "Print only warnings and errors", NULL},
      {"help", 'h', 0, G_OPTION_ARG_NONE, &self->help, "List the command's settings", NULL},
      {0}};
  return g_memdup2(options, sizeof options);
}

/* A file such as T=300K.tif is an input. */
static gboolean is_setting(const char *word) {
  gsize length = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
  if (length == 0 || word[length] != '=')
    return FALSE;
  g_auto(GfLocation) location;
  gf_location_resolve(&location, word);
  return !g_file_test(location.paths->pdata[0], G_FILE_TEST_EXISTS);
}

static void add_word(Request *self, const char *word, gboolean may_be_dashed) {
  /* --distance=13mm is a natural way to write a setting. */
  if (may_be_dashed && g_str_has_prefix(word, "--"))
    word += 2;
  g_ptr_array_add(self->words, g_strdup(word));
  char *copy = g_strdup(word);
  gboolean sets = is_setting(word);
  for (char *at = copy; sets && *at != '='; at++)
    *at = (char)(*at == '_' ? '-' : *at);
  g_ptr_array_add(sets ? self->settings : self->inputs, copy);
}

gboolean request_parse(Request *self, char **arguments, const GOptionEntry *more, GError **error) {
  *self = (Request){.words = g_ptr_array_new_with_free_func(g_free),
                    .inputs = g_ptr_array_new_with_free_func(g_free),
                    .settings = g_ptr_array_new_with_free_func(g_free)};
  g_autoptr(GOptionContext) context = g_option_context_new(NULL);
  g_autofree GOptionEntry *options = request_list_options(self);
  g_option_context_set_help_enabled(context, FALSE);
  g_option_context_set_ignore_unknown_options(context, TRUE);
  g_option_context_add_main_entries(context, options, NULL);
  if (more)
    g_option_context_add_main_entries(context, more, NULL);

  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, "gpufft");
  g_strv_builder_addv(builder, (const char **)arguments);
  g_auto(GStrv) rest = g_strv_builder_end(builder);
  gboolean ok = g_option_context_parse_strv(context, &rest, error);
  if (!self->outputs)
    self->outputs = g_new0(char *, 1);
  gboolean in_options = TRUE;
  for (char **word = rest + 1; ok && *word; word++)
    if (in_options && g_str_equal(*word, "--"))
      in_options = FALSE;
    else if (in_options && **word == '-' && !(g_str_has_prefix(*word, "--") && is_setting(*word)))
      return gf_fail(error, GF_ERROR_SETTINGS,
                     "There is no option %s. A setting is written as name=value", *word);
    else
      add_word(self, *word, in_options);
  return ok;
}

void request_clear(Request *self) {
  g_clear_pointer(&self->words, g_ptr_array_unref);
  g_clear_pointer(&self->inputs, g_ptr_array_unref);
  g_clear_pointer(&self->settings, g_ptr_array_unref);
  g_clear_pointer(&self->outputs, g_strfreev);
}

/* What the names share at both ends, with a star between. */
static char *glob_round(const GPtrArray *names) {
  const char *first = names->pdata[0];
  gsize length = strlen(first), head = length, tail = length, shortest = length;
  for (guint i = 1; i < names->len; i++) {
    const char *name = names->pdata[i];
    gsize size = strlen(name), same = 0;
    shortest = MIN(shortest, size);
    while (same < head && name[same] == first[same])
      same++;
    head = same;
    for (same = 0; same < MIN(tail, size) && name[size - 1 - same] == first[length - 1 - same];)
      same++;
    tail = same;
  }
  return g_strdup_printf("%.*s*%s", (int)head, first, first + length - MIN(tail, shortest - head));
}

static gboolean matches_just(const char *pattern, GPtrArray *names) {
  g_auto(GfLocation) location;
  gf_location_resolve(&location, pattern);
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  g_ptr_array_extend(sorted, names, NULL, NULL);
  gf_sort_naturally(sorted);
  gboolean same = location.paths->len == sorted->len;
  for (guint i = 0; same && i < sorted->len; i++)
    same = g_str_equal(location.paths->pdata[i], sorted->pdata[i]);
  return same;
}

char *request_input(const Request *self, GError **error) {
  GPtrArray *inputs = self->inputs;
  if (inputs->len == 1)
    return g_strdup(inputs->pdata[0]);
  if (inputs->len == 0) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "Name an input: a file, a glob, dectris://HOST, sls://HOST or a camera");
    return NULL;
  }
  g_autofree char *pattern = glob_round(inputs);
  if (matches_just(pattern, inputs))
    return g_steal_pointer(&pattern);
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
              "Both %s and %s stand as the input. Name an output by -o, write settings as "
              "name=value with no spaces, quote a name that has spaces, and quote a glob for "
              "several files: 'run/f*.tif'",
              (char *)inputs->pdata[0], (char *)inputs->pdata[1]);
  return NULL;
}
