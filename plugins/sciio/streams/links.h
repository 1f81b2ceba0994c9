/* ZeroMQ connections to a detector's ports, which come back by themselves. One thread at a time. */
#pragma once

#include "plugins/sciio/streams/parser.h"

typedef struct {
  const char *host; /* with commas, several that share the ports equally, in order */
  int first_port, ports;
  gboolean subscribes; /* SUB rather than PULL */
} GfAddress;

typedef enum {
  GF_LINK_NO_NEWS,
  GF_LINK_UNANSWERED, /* for some seconds since the start; said once */
  GF_LINK_GONE,       /* the same, since a disconnection */
  GF_LINK_DISCONNECTED,
  GF_LINK_BROKE_PROTOCOL /* or sent a message over the limit */
} GfLinkNews;

typedef struct GfLinks GfLinks;

/* Nothing need listen yet. */
GfLinks *gf_links_new(const GfAddress *address, GError **error);
void gf_links_free(GfLinks *self);

const char *gf_links_url(const GfLinks *self, int port);

/* Sets `bytes`, which the caller then owns, and `has_more`, if `part->port` has a part waiting. */
gboolean gf_links_read(GfLinks *self, GfMessagePart *part);
/* Until one of the `wanted` ports has. */
void gf_links_wait(GfLinks *self, const gboolean *wanted, gint64 microseconds);
/* Ask now and then, when the port has nothing waiting. */
GfLinkNews gf_links_news(GfLinks *self, int port);
