/* A chain as a line for gst-launch-1.0. A value is read twice: by the shell, and then by GStreamer.
 */
#include "command/linking.h"
#include "command/values.h"

#include <string.h>

static gboolean is_plain(const char *text, const char *also) {
  g_autofree char *plain =
      g_strconcat(G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_+./:,%", also, NULL);
  return *text && !text[strspn(text, plain)];
}

static void append_word(GString *line, const char *word) {
  g_autofree char *quoted = is_plain(word, "=") ? g_strdup(word) : g_shell_quote(word);
  g_string_append_printf(line, " %s", quoted);
}

static void append_property(GString *line, GstElement *element, const char *name) {
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), name, &value);
  g_autofree char *text = value_to_text(&value);
  g_autoptr(GString) word = g_string_new(text);
  if (!is_plain(text, "")) {
    g_string_replace(word, "\\", "\\\\", 0);
    g_string_replace(word, "\"", "\\\"", 0);
    g_string_append_c(g_string_prepend_c(word, '"'), '"');
  }
  g_string_prepend(g_string_prepend_c(word, '='), name);
  append_word(line, word->str);
}

static void append_stages(GString *line, const GPtrArray *stages, gboolean follows) {
  for (guint i = 0; i < stages->len; i++) {
    const Stage *stage = stages->pdata[i];
    g_string_append_printf(line, "%s %s", follows || i > 0 ? " !" : "", stage->step.factory);
    if (g_str_equal(stage->step.factory, "tee"))
      append_property(line, stage->element, "name");
    for (guint j = 0; j < stage->set->len; j++)
      append_property(line, stage->element, ((GParamSpec *)stage->set->pdata[j])->name);
  }
}

char *chain_to_launch_line(const Chain *self) {
  GString *line = g_string_new("gst-launch-1.0");
  append_stages(line, self->trunk, FALSE);
  for (guint i = 0; i < self->branches->len; i++)
    if (!((Branch *)self->branches->pdata[i])->after)
      append_stages(line, ((Branch *)self->branches->pdata[i])->stages, TRUE);
  for (guint i = 0; i < self->branches->len; i++) {
    const Branch *branch = self->branches->pdata[i];
    if (branch->after) {
      g_string_append_printf(line, " %s.", branch->after);
      append_stages(line, branch->stages, TRUE);
    }
  }
  return g_string_free(line, FALSE);
}
