#include "command/view/view.h"

#include "command/linking.h"
#include "command/run.h"
#include "command/signals.h"
#include "command/tell.h"
#include "command/view/json.h"
#include "command/view/parts.h"
#include "command/view/server.h"

#include <unistd.h>

#define TICK_MILLISECONDS 50

static int wanted_port;

const GOptionEntry view_options[] = {{"listen", 0, 0, G_OPTION_ARG_INT, &wanted_port,
                                      "The page's port, on 127.0.0.1. By default, any that is free",
                                      "PORT"},
                                     {0}};

typedef struct {
  Parts parts;
  GstElement *pipeline; /* NULL for a file that is read on demand */
  Board *board;
  Inbox *inbox;
  Studio *studio;
  Server *server;
  GError *false_start; /* atomic */
} View;

static void view_clear(View *self) {
  g_clear_pointer(&self->server, server_free);
  g_clear_pointer(&self->studio, studio_free);
  while (g_main_context_iteration(NULL, FALSE))
    continue;
  g_clear_pointer(&self->inbox, inbox_free);
  g_clear_pointer(&self->board, board_free);
  g_clear_error(&self->false_start);
  parts_clear(&self->parts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

static gboolean print_warning(gpointer text) {
  tell(stderr, "gpufft: warning: %s", (const char *)text);
  return G_SOURCE_REMOVE;
}

/* The terminal is the main thread's, which draws the progress there. */
static void warn_on_terminal(const char *text, gpointer unused) {
  g_idle_add_full(G_PRIORITY_DEFAULT, print_warning, g_strdup(text), g_free);
}

static void warn_on_page(GstMessage *message, gpointer board) {
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING)
    return;
  g_autoptr(GError) warning = NULL;
  gst_message_parse_warning(message, &warning, NULL);
  board_post_notice(board, warning->message, FALSE);
}

static void end_run(const GError *error, gpointer data) {
  View *self = data;
  if (self->pipeline)
    gst_element_post_message(
        self->pipeline, gst_message_new_error(GST_OBJECT(self->pipeline), (GError *)error, NULL));
  g_atomic_pointer_set(&self->false_start, g_error_copy(error));
}

static gboolean link_input(View *self, GError **error) {
  Chain *input = self->parts.input;
  guint last = input->trunk->len - 1;
  while (!((Stage *)input->trunk->pdata[last])->is_used)
    last--;
  GstElement *last_element = ((Stage *)input->trunk->pdata[last])->element;
  if (input->branches->len == 0)
    branch_add(chain_add_branch(input, NULL), (Step){"output", .factory = "fakesink"});
  if (!chain_link(input, error))
    return FALSE;
  self->pipeline = input->pipeline;
  gst_object_set_name(GST_OBJECT(self->pipeline), "view");
  self->inbox = inbox_new(last_element->srcpads->data);
  return TRUE;
}

static JsonObject *describe(const Parts *parts, const Request *request) {
  g_autofree char *input = request_input(request, NULL);
  g_autofree char *recording = g_strjoinv(", ", request->outputs);
  JsonObject *about = json_object_new();
  json_put_text(about, "input", input);
  json_put_text(about, "recipe", parts->recipe ? parts->recipe->name : NULL);
  json_put_text(about, "recording", *recording ? recording : NULL);
  json_put_text(about, "criterion", parts->criterion);
  return about;
}

static gboolean start(View *self, Request *request, GError **error) {
  if (wanted_port < 0 || wanted_port > G_MAXUINT16)
    return gf_fail(error, GF_ERROR_SETTINGS, "--listen takes a port from 1 to 65535");
  if (!parts_init(&self->parts, request, error))
    return FALSE;
  const Chain *input = self->parts.input;
  gboolean records = *request->outputs != NULL;
  if ((input->is_live || records) && !link_input(self, error))
    return FALSE;
  self->board = board_new(warn_on_terminal, NULL);
  StudioSetup setup = {.file = self->pipeline ? NULL : input,
                       .inbox = self->inbox,
                       .source = chain_find(input, "input")->element,
                       .recipe = self->parts.elements,
                       .render = self->parts.render,
                       .board = self->board,
                       .on_false_start = records ? NULL : end_run,
                       .data = self};
  self->studio = studio_new(&setup, error);
  if (self->studio)
    self->server = server_new(self->studio, describe(&self->parts, request), wanted_port, error);
  return self->server != NULL;
}

static void announce(const Server *server, const Request *request) {
  /* With --json, the summary has the standard output to itself. */
  FILE *to = request->json ? stderr : stdout;
  tell(to, "%s", server_url(server));
  (void)fflush(to);
  if (!request->quiet)
    tell(stderr,
         "Open that in a browser. From another machine, first: ssh -N -L %d:127.0.0.1:%d %s@%s\n"
         "Ctrl-C ends the view.",
         server_port(server), server_port(server), g_get_user_name(), g_get_host_name());
}

static gboolean tick(gpointer unused) {
  return G_SOURCE_CONTINUE;
}

static int serve_file(View *self, const Request *request) {
  guint ticker = g_timeout_add(TICK_MILLISECONDS, tick, NULL);
  while (!signals_caught() && !g_atomic_pointer_get(&self->false_start))
    g_main_context_iteration(NULL, TRUE);
  g_source_remove(ticker);
  const GError *error = g_atomic_pointer_get(&self->false_start);
  return error ? run_refuse(request, error) : STATUS_WHOLE;
}

int view_run(Request *request) {
  g_autoptr(GError) error = NULL;
  g_auto(View) self = {0};
  if (!start(&self, request, &error))
    return run_refuse(request, error);
  signals_catch();
  announce(self.server, request);
  RunWatcher watcher = {
      .on_message = warn_on_page, .data = self.board, .keeps_nothing = !*request->outputs};
  int status =
      self.pipeline ? run_to_end(self.pipeline, request, &watcher) : serve_file(&self, request);
  /* All is saved, and nobody waits for a search or a retrieval that may take minutes on a CPU. */
  if (!studio_stop(self.studio, G_TIME_SPAN_SECOND)) {
    (void)fflush(NULL);
    _exit(status);
  }
  return status;
}
