#include "command/view/board.h"

#include "command/view/json.h"

#define MOST_NOTICES 16

struct Board {
  BoardReader reader;
  gpointer reader_data;

  GMutex lock; /* covers the rest */
  GPtrArray *notices;
  guint64 notices_posted;
  char *problem;
  char *facts; /* as text, since JSON-GLib's counts of references are for one thread */
};

Board *board_new(BoardReader reader, gpointer data) {
  Board *self = g_new(Board, 1);
  *self = (Board){.reader = reader,
                  .reader_data = data,
                  .notices = g_ptr_array_new_with_free_func(g_free),
                  .facts = g_strdup("{}")};
  g_mutex_init(&self->lock);
  return self;
}

void board_free(Board *self) {
  g_ptr_array_unref(self->notices);
  g_free(self->problem);
  g_free(self->facts);
  g_mutex_clear(&self->lock);
  g_free(self);
}

void board_post_notice(Board *self, const char *text, gboolean for_terminal_too) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (for_terminal_too && g_ptr_array_find_with_equal_func(self->notices, text, g_str_equal, NULL))
    return;
  if (self->notices->len == MOST_NOTICES)
    g_ptr_array_remove_index(self->notices, 0);
  g_ptr_array_add(self->notices, g_strdup(text));
  self->notices_posted++;
  if (for_terminal_too)
    self->reader(text, self->reader_data);
}

void board_set_problem(Board *self, const char *text) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (g_strcmp0(self->problem, text) == 0)
    return;
  g_free(self->problem);
  self->problem = g_strdup(text);
  if (text)
    self->reader(text, self->reader_data);
}

void board_set_facts(Board *self, JsonObject *facts) {
  g_autoptr(JsonObject) owned = facts;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  g_free(self->facts);
  self->facts = json_to_text(owned);
}

void board_describe(Board *self, JsonObject *to) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  JsonArray *notices = json_array_new();
  for (guint i = 0; i < self->notices->len; i++) {
    JsonObject *notice = json_object_new();
    json_put_number(notice, "number", (double)(self->notices_posted - self->notices->len + i + 1));
    json_put_text(notice, "text", self->notices->pdata[i]);
    json_array_add_object_element(notices, notice);
  }
  json_object_set_array_member(to, "notices", notices);
  json_put_text(to, "problem", self->problem);
  json_object_set_member(to, "facts", json_from_string(self->facts, NULL));
}
