#include "plugins/sciio/streams/receiver.h"

#include <stdatomic.h>

struct GfReceiver {
  GThread *thread;
  atomic_bool finishing;
  _Atomic gint64 silence;

  /* The thread's own. */
  GfLinks *links;
  GfParser *parser;
  int ports;
  gint64 time_blocked, last_heard;

  GMutex lock;
  GCond has_events, has_room;
  GQueue events;
  gsize bytes, most_bytes;
};

/* A clock that stops while the queue is full: a port that is not read is not silent. */
static gint64 listening_time(const GfReceiver *self) {
  return g_get_monotonic_time() - self->time_blocked;
}

static void queue_events(GfReceiver *self) {
  if (g_queue_is_empty(&self->parser->events))
    return;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  while (!g_queue_is_empty(&self->parser->events)) {
    GfEvent *event = g_queue_pop_head(&self->parser->events);
    self->bytes += gf_event_queued_bytes(event);
    g_queue_push_tail(&self->events, event);
  }
  g_cond_signal(&self->has_events);
  while (self->bytes >= self->most_bytes && !self->finishing) {
    gint64 start = g_get_monotonic_time();
    g_cond_wait(&self->has_room, &self->lock);
    self->time_blocked += g_get_monotonic_time() - start;
  }
}

static void pass_on_news(GfReceiver *self, int port) {
  GfParser *parser = self->parser;
  const char *url = gf_links_url(self->links, port);
  switch (gf_links_news(self->links, port)) {
  case GF_LINK_UNANSWERED:
    gf_parser_emit(parser, gf_event_new_text(GF_EVENT_NOTICE,
                                             "Nothing answers at %s yet. Still trying: check host "
                                             "and port, and that the detector's stream is enabled",
                                             url));
    break;
  case GF_LINK_GONE:
    gf_parser_emit(parser, gf_event_new_text(GF_EVENT_GONE,
                                             "The sender at %s has gone. Trying to connect again; "
                                             "set timeout to end the stream after a silence",
                                             url));
    break;
  case GF_LINK_DISCONNECTED:
    if (parser->note_disconnection)
      parser->note_disconnection(parser, port);
    gf_parser_emit(parser, gf_event_new(GF_EVENT_LULL));
    break;
  case GF_LINK_BROKE_PROTOCOL:
    gf_parser_emit(
        parser,
        gf_event_new_text(GF_EVENT_MALFORMED,
                          "%s sent a message over 1 GiB or the free memory, or is not this kind of "
                          "detector's port",
                          url));
    break;
  default:
    break;
  }
}

static gboolean read_part(GfReceiver *self, int port) {
  GfMessagePart part = {.port = port, .time = listening_time(self)};
  if (!gf_links_read(self->links, &part))
    return FALSE;
  self->last_heard = part.time;
  self->parser->feed(self->parser, &part);
  g_bytes_unref(part.bytes);
  return TRUE;
}

static gpointer receive(gpointer data) {
  GfReceiver *self = data;
  GfParser *parser = self->parser;
  g_autofree gboolean *wanted = g_new(gboolean, self->ports);
  gint64 news_due = 0;
  self->last_heard = listening_time(self);
  while (!self->finishing) {
    gint64 now = listening_time(self);
    gboolean has_read = FALSE, holds_back = FALSE, wants_news = now >= news_due;
    for (int port = 0; port < self->ports; port++) {
      wanted[port] = !parser->is_ahead || !parser->is_ahead(parser, port);
      if (!wanted[port])
        holds_back = TRUE;
      else if (read_part(self, port))
        has_read = TRUE;
      else if (wants_news)
        pass_on_news(self, port);
    }
    if (wants_news)
      news_due = now + GF_LOOK_UP_TIME;
    if (holds_back)
      self->last_heard = now;
    self->silence = MAX(now - self->last_heard, 0);
    gf_parser_note_time(parser, now);
    gboolean is_idle = !has_read && g_queue_is_empty(&parser->events);
    queue_events(self);
    if (is_idle)
      gf_links_wait(self->links, wanted, GF_LOOK_UP_TIME);
  }
  /* At once, or the detector would go on dealing frames to us. */
  g_clear_pointer(&self->links, gf_links_free);
  gf_parser_finish(parser);
  queue_events(self);
  return NULL;
}

GfReceiver *gf_receiver_new(const GfAddress *address, GfParser *parser, gsize queue_bytes,
                            GError **error) {
  GfLinks *links = gf_links_new(address, error);
  if (!links) {
    gf_parser_free(parser);
    return NULL;
  }
  GfReceiver *self = g_new0(GfReceiver, 1);
  self->links = links;
  self->parser = parser;
  self->ports = address->ports;
  self->most_bytes = queue_bytes;
  g_mutex_init(&self->lock);
  g_cond_init(&self->has_events);
  g_cond_init(&self->has_room);
  self->thread = g_thread_new("detector", receive, self);
  return self;
}

guint64 gf_receiver_free(GfReceiver *self) {
  gf_receiver_finish(self);
  g_thread_join(self->thread);
  guint64 frames = gf_events_clear(&self->events);
  gf_parser_free(self->parser);
  g_mutex_clear(&self->lock);
  g_cond_clear(&self->has_events);
  g_cond_clear(&self->has_room);
  g_free(self);
  return frames;
}

GfEvent *gf_receiver_take(GfReceiver *self, gint64 microseconds) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (g_queue_is_empty(&self->events) && microseconds > 0)
    g_cond_wait_until(&self->has_events, &self->lock, g_get_monotonic_time() + microseconds);
  GfEvent *event = g_queue_pop_head(&self->events);
  if (event) {
    gboolean was_full = self->bytes >= self->most_bytes;
    self->bytes -= gf_event_queued_bytes(event);
    if (was_full)
      g_cond_signal(&self->has_room);
  }
  return event;
}

void gf_receiver_finish(GfReceiver *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  self->finishing = TRUE;
  g_cond_signal(&self->has_room);
}

double gf_receiver_silence(GfReceiver *self) {
  return (double)self->silence / G_TIME_SPAN_SECOND;
}
