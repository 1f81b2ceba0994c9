/* The slsDetector stream: on each port a JSON header, then its pixels. Receivers send the two as
 * one multipart message or, when older, as two messages. */
#include "plugins/sciio/streams/sls-joiner.h"

typedef struct {
  JsonObject *fields; /* of the header whose pixels come next, or NULL */
  GfSlsHeader header; /* the last good one */
  gboolean continues_message;
  gboolean follows_bad_header;
  gboolean has_spoken; /* since it connected */
  gsize stray_bytes;   /* of a first message that was no header */
} Port;

typedef struct {
  GfParser parent;
  GfSlsJoiner *joiner;
  int port_count;
  Port ports[];
} Parser;

static void skip_pixels(Parser *self, Port *port, gsize bytes) {
  gf_parser_emit(&self->parent, gf_event_new_text(GF_EVENT_MALFORMED,
                                                  "a port of frame %" G_GINT64_FORMAT
                                                  " has %zu bytes, and its shape needs %zu",
                                                  port->header.number, bytes, port->header.bytes));
  g_clear_pointer(&port->fields, json_object_unref);
}

static void skip_stray(Parser *self, gsize bytes, const char *why) {
  gf_parser_emit(
      &self->parent,
      gf_event_new_text(GF_EVENT_MALFORMED, "a part of %zu bytes is no header: %s", bytes, why));
}

static void read_header(Parser *self, Port *port, JsonObject *fields, const GfMessagePart *part) {
  if (port->fields)
    skip_pixels(self, port, 0);
  if (gf_json_count(fields, "data", 1) == 0) {
    gf_sls_joiner_add_end(self->joiner, part->port, part->time);
    return;
  }
  g_autoptr(GError) error = NULL;
  GfSlsHeader header;
  if (!gf_sls_header_read(&header, fields, self->port_count, &error)) {
    gf_parser_skip(&self->parent, error);
    port->follows_bad_header = TRUE;
    return;
  }
  /* If it has this size, we only joined between a header and its pixels. */
  if (port->stray_bytes && port->stray_bytes != header.bytes)
    skip_stray(self, port->stray_bytes, "it is neither JSON nor of the size of the pixels");
  port->stray_bytes = 0;
  port->header = header;
  port->fields = json_object_ref(fields);
}

static void feed(GfParser *parser, const GfMessagePart *part) {
  Parser *self = (Parser *)parser;
  Port *port = &self->ports[part->port];
  gsize bytes = g_bytes_get_size(part->bytes);
  gboolean may_be_bad_headers_pixels =
      port->follows_bad_header && (bytes == port->header.bytes || port->header.bytes == 0);
  port->follows_bad_header = FALSE;
  g_autoptr(GError) json_error = NULL;
  g_autoptr(JsonObject) fields =
      port->fields && port->continues_message ? NULL : gf_json_parse(part->bytes, &json_error);
  /* A few pixels can spell "{}". */
  if (fields && (!port->fields || json_object_get_size(fields) > 0)) {
    read_header(self, port, fields, part);
  } else if (port->fields && bytes == port->header.bytes) {
    gf_sls_joiner_add(self->joiner, &port->header, port->fields, part);
    g_clear_pointer(&port->fields, json_object_unref);
  } else if (port->fields) {
    skip_pixels(self, port, bytes);
  } else if (!port->has_spoken && !part->has_more && bytes > 0) {
    port->stray_bytes = bytes;
  } else if (!port->continues_message && !may_be_bad_headers_pixels) {
    g_assert(json_error);
    skip_stray(self, bytes, json_error->message);
    port->follows_bad_header = port->header.bytes > 0;
  }
  port->has_spoken = TRUE;
  port->continues_message = part->has_more;
}

static void note_disconnection(GfParser *parser, int index) {
  Parser *self = (Parser *)parser;
  Port *port = &self->ports[index];
  /* The next pixels would be another frame's. */
  g_clear_pointer(&port->fields, json_object_unref);
  port->has_spoken = FALSE;
  gf_sls_joiner_note_disconnection(self->joiner, index);
}

static void note_time(GfParser *parser, gint64 time) {
  gf_sls_joiner_note_time(((Parser *)parser)->joiner, time);
}

static gboolean is_ahead(GfParser *parser, int port) {
  return gf_sls_joiner_is_ahead(((Parser *)parser)->joiner, port);
}

static void clear(GfParser *parser) {
  Parser *self = (Parser *)parser;
  for (int i = 0; i < self->port_count; i++)
    g_clear_pointer(&self->ports[i].fields, json_object_unref);
  gf_sls_joiner_free(self->joiner);
}

GfParser *gf_sls_parser_new(int ports) {
  Parser *self = g_malloc0(sizeof(Parser) + ports * sizeof(Port));
  self->parent = (GfParser){.feed = feed,
                            .note_disconnection = note_disconnection,
                            .note_time = note_time,
                            .is_ahead = is_ahead,
                            .clear = clear};
  self->joiner = gf_sls_joiner_new(&self->parent, ports);
  self->port_count = ports;
  return &self->parent;
}
