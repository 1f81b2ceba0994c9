#include "command/view/server.h"

#include "command/view/access.h"
#include "command/view/json.h"
#include "core/frame.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define PAGE_FOLDER "/gpufft/view/"

struct Server {
  SoupServer *soup;
  Studio *studio;
  JsonObject *about;
  GHashTable *sockets; /* of the connections */
  char *token, *url;
  int port;
};

static void add_header(SoupServerMessage *message, const char *name, const char *value) {
  soup_message_headers_replace(soup_server_message_get_response_headers(message), name, value);
}

static void respond(SoupServerMessage *message, guint status, const char *media_type,
                    GBytes *bytes) {
  soup_server_message_set_status(message, status, NULL);
  if (!bytes)
    return;
  add_header(message, "Content-Type", media_type);
  soup_message_body_append_bytes(soup_server_message_get_response_body(message), bytes);
}

static void refuse(SoupServerMessage *message, guint status, const char *why) {
  g_autoptr(GBytes) text = g_bytes_new(why, strlen(why));
  respond(message, status, "text/plain; charset=utf-8", text);
}

static gboolean close_if_abandoned(gpointer socket, gpointer unused, gpointer data) {
  char next = 0;
  if (g_socket_is_closed(socket))
    return TRUE;
  gssize waiting = recv(g_socket_get_fd(socket), &next, 1, MSG_PEEK | MSG_DONTWAIT);
  if (waiting > 0 || (waiting < 0 && errno == EAGAIN))
    return FALSE;
  g_socket_close(socket, NULL);
  return TRUE;
}

/* libsoup 3.2 never closes a connection that its client has left between two requests. In a long
 * run those would use up the descriptors that a recording needs for its next file. */
static void note_connection(const Server *self, GSocket *socket) {
  if (g_hash_table_contains(self->sockets, socket))
    return;
  g_hash_table_foreach_remove(self->sockets, close_if_abandoned, NULL);
  g_hash_table_add(self->sockets, g_object_ref(socket));
}

/* This comes before any body, which no request needs and none may fill the memory with. */
static void on_headers(SoupServer *soup, SoupServerMessage *message, const char *path,
                       GHashTable *query, gpointer data) {
  const Server *self = data;
  note_connection(self, soup_server_message_get_socket(message));
  soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
  add_header(message, "Cache-Control", "no-store");
  add_header(message, "Content-Security-Policy",
             "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  add_header(message, "Referrer-Policy", "same-origin");
  add_header(message, "X-Content-Type-Options", "nosniff");
  if (!access_admit(message, self->token))
    refuse(message, SOUP_STATUS_FORBIDDEN,
           "Open the whole URL that gpufft view has printed. It is new for each run.\n");
}

static void send_page_file(SoupServerMessage *message, const char *name) {
  static const char *const media_types[][2] = {{".html", "text/html; charset=utf-8"},
                                               {".css", "text/css; charset=utf-8"},
                                               {".js", "text/javascript; charset=utf-8"},
                                               {".svg", "image/svg+xml"}};
  g_autofree char *path = g_strconcat(PAGE_FOLDER, name, NULL);
  g_autoptr(GBytes) bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
  for (gsize i = 0; bytes && i < G_N_ELEMENTS(media_types); i++)
    if (g_str_has_suffix(name, media_types[i][0])) {
      respond(message, SOUP_STATUS_OK, media_types[i][1], bytes);
      return;
    }
  refuse(message, SOUP_STATUS_NOT_FOUND, "There is no such thing here");
}

static void send_state(const Server *self, SoupServerMessage *message) {
  g_autoptr(JsonObject) state = json_object_new();
  json_object_set_object_member(state, "about", json_object_ref(self->about));
  studio_describe(self->studio, state);
  g_autoptr(GBytes) bytes = json_to_bytes(state);
  respond(message, SOUP_STATUS_OK, "application/json", bytes);
}

#define IS_GONE "gpufft-is-gone"

static void note_gone(SoupServerMessage *message) {
  g_object_set_data(G_OBJECT(message), IS_GONE, message);
}

static void on_answer(GObject *unused, GAsyncResult *result, gpointer data) {
  g_autoptr(SoupServerMessage) message = data;
  g_autoptr(GError) error = NULL;
  g_autoptr(Answer) answer = g_task_propagate_pointer(G_TASK(result), &error);
  if (g_object_get_data(G_OBJECT(message), IS_GONE))
    return;
  if (answer) {
    g_autofree char *edition = g_strdup_printf("%" G_GUINT64_FORMAT, answer->edition);
    add_header(message, "Edition", edition);
    respond(message, answer->content.bytes ? SOUP_STATUS_OK : SOUP_STATUS_NO_CONTENT,
            answer->content.media_type, answer->content.bytes);
  } else {
    refuse(message, SOUP_STATUS_UNPROCESSABLE_ENTITY, error->message);
  }
  soup_server_message_unpause(message);
}

static void place_order(const Server *self, SoupServerMessage *message, const Order *order) {
  soup_server_message_pause(message);
  g_signal_connect(message, "finished", G_CALLBACK(note_gone), NULL);
  g_signal_connect(message, "disconnected", G_CALLBACK(note_gone), NULL);
  studio_order(self->studio, order, on_answer, g_object_ref(message));
}

static const char *text_in(GHashTable *query, const char *name) {
  return query ? g_hash_table_lookup(query, name) : NULL;
}

/* −1 unless it is a whole number from 0 to `most`. */
static gint64 number_in(GHashTable *query, const char *name, gint64 most) {
  const char *text = text_in(query, name);
  gint64 number = -1;
  return text && g_ascii_string_to_signed(text, 10, 0, most, &number, NULL) ? number : -1;
}

static void get(const Server *self, SoupServerMessage *message, const char *name,
                GHashTable *query) {
  int panel = gf_name_index(panel_names, name);
  gint64 after = number_in(query, "after", G_MAXINT64);
  if (panel != GF_UNSTATED)
    place_order(self, message, &(Order){ORDER_PANEL, .panel = panel, .after = MAX(after, 0)});
  else if (g_str_equal(name, "state"))
    send_state(self, message);
  else
    send_page_file(message, *name ? name : "index.html");
}

static void post(const Server *self, SoupServerMessage *message, const char *name,
                 GHashTable *query) {
  static const char *const actions[] = {[ORDER_PANEL] = "",
                                        [ORDER_SET] = "set",
                                        [ORDER_FOCUS] = "focus",
                                        [ORDER_PICK] = "pick",
                                        [ORDER_PAUSE] = "pause",
                                        [ORDER_RESUME] = "resume",
                                        [ORDER_START_AFRESH] = "afresh",
                                        NULL};
  int kind = gf_name_index(actions, name);
  if (kind <= ORDER_PANEL) {
    refuse(message, SOUP_STATUS_NOT_FOUND, "There is no such action");
    return;
  }
  int x = (int)number_in(query, "x", GF_MAX_SIDE), y = (int)number_in(query, "y", GF_MAX_SIDE);
  place_order(self, message,
              &(Order){kind, .name = text_in(query, "control"), .text = text_in(query, "value"),
                       .x = y < 0 ? -1 : x, .y = y});
}

static void on_request(SoupServer *soup, SoupServerMessage *message, const char *path,
                       GHashTable *query, gpointer data) {
  const Server *self = data;
  const char *name = access_admit(message, self->token);
  const char *method = soup_server_message_get_method(message);
  if (name && method == SOUP_METHOD_GET)
    get(self, message, name, query);
  else if (name && method == SOUP_METHOD_POST)
    post(self, message, name, query);
  else
    refuse(message, SOUP_STATUS_METHOD_NOT_ALLOWED, "Only GET and POST are of use here");
}

static gboolean listen_on(Server *self, int port, GError **error) {
  g_autoptr(GError) cause = NULL;
  if (!soup_server_listen_local(self->soup, port, SOUP_SERVER_LISTEN_IPV4_ONLY, &cause))
    return gf_fail(error, GF_ERROR_SETTINGS, "%s. Choose another --listen, or leave it out",
                   cause->message);
  GSList *uris = soup_server_get_uris(self->soup);
  self->port = g_uri_get_port(uris->data);
  g_slist_free_full(uris, (GDestroyNotify)g_uri_unref);
  self->url = g_strdup_printf("http://127.0.0.1:%d/%s/", self->port, self->token);
  return TRUE;
}

Server *server_new(Studio *studio, JsonObject *about, int port, GError **error) {
  Server *self = g_new(Server, 1);
  *self = (Server){.soup = soup_server_new(NULL, NULL),
                   .studio = studio,
                   .about = about,
                   .sockets = g_hash_table_new_full(NULL, NULL, g_object_unref, NULL),
                   .token = access_new_token(error)};
  soup_server_add_early_handler(self->soup, NULL, on_headers, self, NULL);
  soup_server_add_handler(self->soup, NULL, on_request, self, NULL);
  if (self->token && listen_on(self, port, error))
    return self;
  server_free(self);
  return NULL;
}

void server_free(Server *self) {
  soup_server_disconnect(self->soup);
  g_object_unref(self->soup);
  g_hash_table_unref(self->sockets);
  json_object_unref(self->about);
  g_free(self->token);
  g_free(self->url);
  g_free(self);
}

const char *server_url(const Server *self) {
  return self->url;
}

int server_port(const Server *self) {
  return self->port;
}
