#include "plugins/sciio/streams/links.h"

#include "core/parallel.h"

#include <errno.h>
#include <netdb.h>
#include <zmq.h>

#define MOST_MESSAGE_BYTES ((gint64)1 << 30)
/* ZeroMQ counts its queue in messages of any size, so it is kept short; ours is in bytes. */
#define QUEUED_MESSAGES 8
/* Smaller messages share a buffer of ZeroMQ's, and would keep all of it. */
#define LARGEST_COPIED 8192
#define MOST_THREADS 32
#define ANSWER_TIME (3 * G_TIME_SPAN_SECOND)
#define RETRY_TIME G_TIME_SPAN_SECOND

typedef struct {
  char *url;
  void *socket, *monitor;
  gint64 answer_due, retry_due; /* 0: none is awaited */
  gboolean has_answered;
} Link;

struct GfLinks {
  void *context;
  zmq_pollitem_t *polled;
  int count, threads;
  Link links[];
};

static gboolean is_ipv6(const char *host) {
  return strchr(host, ':') && g_hostname_is_ip_address(host);
}

/* ZeroMQ would take a mistyped name, and wait for ever. */
static gboolean check_host(const char *host, GError **error) {
  if (!is_ipv6(host) &&
      (!*host || host[strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")]))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "host=%s is not a name or an IP address. Give it without tcp://, and the port "
                   "in port",
                   host);
  struct addrinfo *found = NULL;
  int status = getaddrinfo(
      host, NULL, &(struct addrinfo){.ai_family = is_ipv6(host) ? AF_INET6 : AF_INET}, &found);
  if (status != 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "host=%s cannot be found (%s). Check the name, or give the IP address", host,
                   gai_strerror(status));
  freeaddrinfo(found);
  return TRUE;
}

/* Takes ":PORT" off a host of a list, and the brackets that an IPv6 address then needs. */
static void split_port(char *host, int *port) {
  char *colon = strrchr(host, ':');
  guint64 number = 0;
  if (!colon || is_ipv6(host) ||
      !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, &number, NULL))
    return;
  *port = (int)number;
  *colon = '\0';
  if (host[0] == '[' && colon[-1] == ']') {
    colon[-1] = '\0';
    memmove(host, host + 1, strlen(host));
  }
}

/* One for each port. As rx_zmqport numbers them, they go on from host to host. */
static GPtrArray *list_urls(const GfAddress *address, GError **error) {
  g_auto(GStrv) hosts = g_strsplit(*address->host ? address->host : " ", ",", -1);
  int host_count = (int)g_strv_length(hosts), port = address->first_port;
  if (address->ports % host_count != 0) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "host names %d senders, %s", host_count,
                address->subscribes ? "which must have equal shares of ports. Set ports to the "
                                      "number of all their ports"
                                    : "and a DECTRIS detector is one. Give one name");
    return NULL;
  }
  int share = address->ports / host_count;
  g_autoptr(GPtrArray) urls = g_ptr_array_new_with_free_func(g_free);
  for (char **each = hosts; *each; each++) {
    char *host = g_strstrip(*each);
    if (host_count > 1)
      split_port(host, &port);
    if (!check_host(host, error))
      return NULL;
    if (port + share - 1 > G_MAXUINT16) {
      g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                  "port=%d with ports=%d passes the last port, %d", port, share, G_MAXUINT16);
      return NULL;
    }
    for (int i = 0; i < share; i++)
      g_ptr_array_add(
          urls, g_strdup_printf(is_ipv6(host) ? "tcp://[%s]:%d" : "tcp://%s:%d", host, port++));
  }
  return g_steal_pointer(&urls);
}

static gboolean set_option(void *socket, int option, int value) {
  return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static gboolean set_options(const Link *link, const GfAddress *address, int thread) {
  void *socket = link->socket;
  gint64 most_bytes = MOST_MESSAGE_BYTES;
  /* Left to ZeroMQ, sockets that connect at the same moment may all get one thread. */
  guint64 affinity = (guint64)1 << thread;
  return zmq_setsockopt(socket, ZMQ_AFFINITY, &affinity, sizeof affinity) == 0 &&
         set_option(socket, ZMQ_RCVHWM, QUEUED_MESSAGES) &&
         set_option(socket, ZMQ_IPV6, strchr(link->url, '[') != NULL) &&
         /* A detector that loses power says no goodbye, and firewalls forget idle connections. */
         set_option(socket, ZMQ_TCP_KEEPALIVE, 1) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE_IDLE, 10) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE_INTVL, 5) &&
         zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes) == 0 &&
         (!address->subscribes || zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "", 0) == 0);
}

static gboolean open_link(GfLinks *self, int index, const char *url, const GfAddress *address) {
  Link *link = &self->links[index];
  link->url = g_strdup(url);
  link->answer_due = g_get_monotonic_time() + ANSWER_TIME;
  link->socket = zmq_socket(self->context, address->subscribes ? ZMQ_SUB : ZMQ_PULL);
  link->monitor = zmq_socket(self->context, ZMQ_PAIR);
  g_autofree char *monitor_url = g_strdup_printf("inproc://monitor%d", index);
  return link->socket && link->monitor && set_options(link, address, index % self->threads) &&
         zmq_socket_monitor(link->socket, monitor_url,
                            ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED |
                                ZMQ_EVENT_CONNECT_RETRIED) == 0 &&
         /* A full monitor would block ZeroMQ's thread. */
         set_option(link->monitor, ZMQ_RCVHWM, 0) && zmq_connect(link->monitor, monitor_url) == 0 &&
         zmq_connect(link->socket, link->url) == 0;
}

GfLinks *gf_links_new(const GfAddress *address, GError **error) {
  g_autoptr(GPtrArray) urls = list_urls(address, error);
  if (!urls)
    return NULL;
  GfLinks *self = g_malloc0(sizeof(GfLinks) + address->ports * sizeof(Link));
  self->count = address->ports;
  self->polled = g_new0(zmq_pollitem_t, self->count);
  self->context = zmq_ctx_new();
  /* One thread reads a few GB/s. */
  self->threads = CLAMP(gf_parallel_workers() / 2, 1, MIN(self->count, MOST_THREADS));
  gboolean ok = self->context && zmq_ctx_set(self->context, ZMQ_IO_THREADS, self->threads) == 0 &&
                zmq_ctx_set(self->context, ZMQ_BLOCKY, FALSE) == 0;
  for (int i = 0; ok && i < self->count; i++)
    ok = open_link(self, i, urls->pdata[i], address);
  if (ok)
    return self;
  g_set_error(error, GF_ERROR, GF_ERROR_READ, "Cannot open %d connections to %s, port %d: %s",
              address->ports, address->host, address->first_port, zmq_strerror(errno));
  gf_links_free(self);
  return NULL;
}

void gf_links_free(GfLinks *self) {
  for (Link *link = self->links; link < self->links + self->count; link++) {
    if (link->socket)
      zmq_socket_monitor(link->socket, NULL, 0);
    g_clear_pointer(&link->socket, zmq_close);
    g_clear_pointer(&link->monitor, zmq_close);
    g_free(link->url);
  }
  while (self->context && zmq_ctx_term(self->context) != 0 && errno == EINTR)
    continue;
  g_free(self->polled);
  g_free(self);
}

const char *gf_links_url(const GfLinks *self, int port) {
  return self->links[port].url;
}

static void free_message(gpointer message) {
  zmq_msg_close(message);
  g_free(message);
}

static GBytes *receive(void *socket, gboolean *has_more) {
  zmq_msg_t *message = g_new(zmq_msg_t, 1);
  zmq_msg_init(message);
  GBytes *bytes = NULL;
  if (zmq_msg_recv(message, socket, ZMQ_DONTWAIT) >= 0) {
    *has_more = zmq_msg_more(message);
    gsize size = zmq_msg_size(message);
    if (size > LARGEST_COPIED)
      return g_bytes_new_with_free_func(zmq_msg_data(message), size, free_message, message);
    bytes = g_bytes_new(zmq_msg_data(message), size);
  }
  free_message(message);
  return bytes;
}

gboolean gf_links_read(GfLinks *self, GfMessagePart *part) {
  part->bytes = receive(self->links[part->port].socket, &part->has_more);
  return part->bytes != NULL;
}

void gf_links_wait(GfLinks *self, const gboolean *wanted, gint64 microseconds) {
  for (int i = 0; i < self->count; i++)
    self->polled[i] =
        (zmq_pollitem_t){.socket = self->links[i].socket, .events = wanted[i] ? ZMQ_POLLIN : 0};
  zmq_poll(self->polled, self->count, microseconds / G_TIME_SPAN_MILLISECOND);
}

/* An event is its number and a value, then a part with the address. 0: there is none. */
static guint16 read_monitor(Link *link) {
  guint16 event = 0;
  char unused = 0;
  if (zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) > 0)
    zmq_recv(link->monitor, &unused, sizeof unused, ZMQ_DONTWAIT);
  return event;
}

GfLinkNews gf_links_news(GfLinks *self, int port) {
  Link *link = &self->links[port];
  gint64 now = g_get_monotonic_time();
  gboolean was_disconnected = FALSE;
  for (guint16 event = read_monitor(link); event; event = read_monitor(link)) {
    was_disconnected |= event == ZMQ_EVENT_DISCONNECTED;
    link->retry_due = event == ZMQ_EVENT_DISCONNECTED ? now + RETRY_TIME : 0;
    link->has_answered |= event == ZMQ_EVENT_CONNECTED;
    if (event != ZMQ_EVENT_CONNECT_RETRIED)
      link->answer_due = event == ZMQ_EVENT_DISCONNECTED ? now + ANSWER_TIME : 0;
  }
  if (was_disconnected)
    return GF_LINK_DISCONNECTED;
  if (link->answer_due && now > link->answer_due) {
    link->answer_due = 0;
    return link->has_answered ? GF_LINK_GONE : GF_LINK_UNANSWERED;
  }
  /* ZeroMQ gives up for good, and says nothing, on a peer that breaks its rules. */
  if (link->retry_due && now > link->retry_due) {
    link->retry_due = 0;
    zmq_disconnect(link->socket, link->url);
    zmq_connect(link->socket, link->url);
    return GF_LINK_BROKE_PROTOCOL;
  }
  return GF_LINK_NO_NEWS;
}
