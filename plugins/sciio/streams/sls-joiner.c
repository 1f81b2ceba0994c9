#include "plugins/sciio/streams/sls-joiner.h"

#include "plugins/sciio/streams/sls-progress.h"

/* How long a port may say nothing while another waits for it. */
#define PATIENCE (2 * G_TIME_SPAN_SECOND)
#define MOST_HELD_BYTES ((gsize)128 << 20)
/* Of pixels. It is a Mythen3's, with three counters on 1 GbE. */
#define LEAST_PACKET_BYTES 768

/* A port's pixels, or its end of an acquisition. */
typedef struct {
  GfSlsHeader header;
  GBytes *pixels;         /* NULL: an end */
  GstStructure *metadata; /* of the port's first in an acquisition */
  gboolean is_implied;    /* of an end */
  gint64 time;
} Piece;

typedef struct {
  GQueue pieces;
  gsize bytes;
  gint64 last_heard;
  gboolean is_overdue;

  /* Of what has come. */
  gboolean in_acquisition, was_disconnected;
  GfSlsHeader last;
  gboolean is_left_behind; /* the series has been ended without it */

  gboolean is_in_series; /* something of its has been emitted */
} Port;

struct GfSlsJoiner {
  GfParser *parser;
  gboolean has_seen_an_end;
  gint64 last_number; /* emitted in this series */
  GfSlsProgress progress;
  int port_count;
  Port ports[];
};

#define FOR_EACH_PORT(port, self)                                                                  \
  for (Port * (port) = (self)->ports; (port) < (self)->ports + (self)->port_count; (port)++)

static gsize piece_bytes(const Piece *piece) {
  return gf_queued_bytes(piece->header.bytes);
}

static void push(Port *port, const Piece *piece) {
  g_queue_push_tail(&port->pieces, g_memdup2(piece, sizeof *piece));
  port->bytes += piece_bytes(piece);
}

static Piece *head(Port *port) {
  return g_queue_peek_head(&port->pieces);
}

static void drop_head(Port *port) {
  g_autofree Piece *piece = g_queue_pop_head(&port->pieces);
  port->bytes -= piece_bytes(piece);
  g_bytes_unref(piece->pixels);
  gst_clear_structure(&piece->metadata);
}

static gboolean is_full(const GfSlsJoiner *self, const Port *port) {
  return port->bytes >= MOST_HELD_BYTES / self->port_count;
}

/* Whether every port has something to show, or has been waited for long enough. */
static gboolean can_decide(GfSlsJoiner *self, gint64 time) {
  gint64 oldest = G_MAXINT64;
  gboolean any_is_full = FALSE, can = TRUE;
  FOR_EACH_PORT(port, self) {
    if (head(port))
      oldest = MIN(oldest, head(port)->time);
    any_is_full |= is_full(self, port);
  }
  if (oldest == G_MAXINT64)
    return FALSE;
  FOR_EACH_PORT(port, self) {
    if (head(port))
      continue;
    gboolean is_late = time - MAX(oldest, port->last_heard) > PATIENCE;
    port->is_overdue |= is_late;
    /* A dead port must not slow the others down. */
    can &= is_late || (port->is_overdue && any_is_full);
  }
  return can;
}

static int compare(const GfSlsHeader *a, const GfSlsHeader *b) {
  if (a->file_index != b->file_index)
    return a->file_index < b->file_index ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

/* NULL at the end of a series. A port that had no part in it is by then in the next one. */
static Piece *find_next_frame(GfSlsJoiner *self) {
  Piece *lowest = NULL;
  gboolean has_end = FALSE, goes_on = FALSE;
  FOR_EACH_PORT(port, self) {
    Piece *piece = head(port);
    if (!piece)
      continue;
    has_end |= !piece->pixels;
    goes_on |= piece->pixels && port->is_in_series;
    if (piece->pixels && (!lowest || compare(&piece->header, &lowest->header) < 0))
      lowest = piece;
  }
  return has_end && !goes_on ? NULL : lowest;
}

static void end_series(GfSlsJoiner *self) {
  gboolean is_implied = TRUE;
  FOR_EACH_PORT(port, self) {
    if (head(port) && !head(port)->pixels) {
      is_implied &= head(port)->is_implied;
      drop_head(port);
    } else if (!head(port)) {
      port->is_left_behind = port->in_acquisition;
    }
    port->is_in_series = FALSE;
  }
  self->has_seen_an_end = !is_implied;
  gf_parser_end_series(self->parser, is_implied);
}

static void start_series(GfSlsJoiner *self, Piece *piece) {
  const GfSlsHeader *header = &piece->header;
  /* Frames from before we joined are not missing. */
  gint64 first = self->has_seen_an_end && header->index <= header->number
                     ? header->number - header->index
                     : GF_UNKNOWN_NUMBER;
  GstStructure *metadata = piece->metadata ? g_steal_pointer(&piece->metadata) : gf_metadata_new();
  gf_parser_start_series(self->parser, metadata, first, GF_UNKNOWN_NUMBER);
  self->progress = (GfSlsProgress){0};
  self->last_number = GF_UNKNOWN_NUMBER;
}

static gboolean fits(const GfEvent *frame, const GfSlsHeader *header) {
  return header->frame.format == frame->info.format && header->frame.width == frame->info.width &&
         header->frame.height == frame->info.height && header->columns == frame->columns &&
         !frame->tiles[header->place].message;
}

/* No header tells which packets were lost. The receiver sets all their bits, unless rx_padding is
 * off: then an older frame's pixels lie there, and nothing of the port can be trusted. */
static gboolean is_padded(GBytes *pixels) {
  guint8 padding[LEAST_PACKET_BYTES];
  memset(padding, 0xff, sizeof padding);
  gsize bytes = 0;
  const void *data = g_bytes_get_data(pixels, &bytes);
  return memmem(data, bytes, padding, sizeof padding) != NULL;
}

static void take_tile(GfTile *tile, Piece *piece) {
  tile->message = g_steal_pointer(&piece->pixels);
  tile->encoded.data = g_bytes_get_data(tile->message, &tile->encoded.bytes);
  tile->is_upside_down = piece->header.is_upside_down;
}

static void emit_frame(GfSlsJoiner *self, GfSlsHeader wanted) {
  g_autoptr(GfEvent) frame =
      gf_event_new_frame(&wanted.frame, wanted.number, wanted.columns, wanted.rows);
  int complete_tiles = 0;
  FOR_EACH_PORT(port, self) {
    Piece *piece = head(port);
    if (!piece || !piece->pixels || compare(&piece->header, &wanted) != 0)
      continue;
    if (fits(frame, &piece->header)) {
      if (piece->header.is_complete || is_padded(piece->pixels))
        take_tile(&frame->tiles[piece->header.place], piece);
      complete_tiles += piece->header.is_complete;
    } else {
      gf_parser_emit(self->parser,
                     gf_event_new_text(GF_EVENT_MALFORMED,
                                       "two ports of frame %" G_GINT64_FORMAT
                                       " differ in shape or bit depth, or claim the same place",
                                       wanted.number));
    }
    port->is_in_series = TRUE;
    drop_head(port);
  }
  frame->incomplete = complete_tiles < self->port_count;
  /* Otherwise it came too late, and its frame has been counted. */
  if (wanted.number > self->last_number) {
    self->last_number = wanted.number;
    gf_sls_progress_add(&self->progress, &wanted);
    self->parser->implied_end = gf_sls_progress_end(&self->progress);
    gf_parser_emit(self->parser, g_steal_pointer(&frame));
  }
}

void gf_sls_joiner_note_time(GfSlsJoiner *self, gint64 time) {
  while (can_decide(self, time)) {
    Piece *piece = find_next_frame(self);
    if (!piece) {
      end_series(self);
      continue;
    }
    if (!self->parser->in_series)
      start_series(self, piece);
    emit_frame(self, piece->header);
  }
}

static void end_acquisition(Port *port, gboolean is_implied, gint64 time) {
  if (port->in_acquisition && !port->is_left_behind)
    push(port, &(Piece){.is_implied = is_implied, .time = time});
  port->in_acquisition = port->is_left_behind = FALSE;
}

/* An end may be lost like any other message, and a receiver that is killed sends none. */
static gboolean starts_anew(const Port *port, const GfSlsHeader *header) {
  const GfSlsHeader *last = &port->last;
  if (header->file_index != last->file_index)
    return TRUE;
  if (header->number > last->number)
    return header->index < last->index;
  return header->index == 0 || port->was_disconnected ||
         header->number - header->index != last->number - last->index;
}

void gf_sls_joiner_add(GfSlsJoiner *self, const GfSlsHeader *header, JsonObject *fields,
                       const GfMessagePart *pixels) {
  Port *port = &self->ports[pixels->port];
  if (starts_anew(port, header))
    end_acquisition(port, TRUE, pixels->time);
  if (port->in_acquisition && header->number <= port->last.number) {
    gf_parser_emit(self->parser,
                   gf_event_new_text(GF_EVENT_MALFORMED,
                                     "frame %" G_GINT64_FORMAT " follows frame %" G_GINT64_FORMAT
                                     " on one port",
                                     header->number, port->last.number));
    return;
  }
  Piece piece = {.header = *header, .time = pixels->time};
  if (!port->in_acquisition) {
    piece.metadata = gf_metadata_new();
    gf_json_add_to_metadata(fields, piece.metadata);
  }
  port->in_acquisition = TRUE;
  port->last = *header;
  port->last_heard = pixels->time;
  port->is_overdue = port->was_disconnected = FALSE;
  if (!port->is_left_behind) {
    piece.pixels = g_bytes_ref(pixels->bytes);
    push(port, &piece);
  }
  gf_sls_joiner_note_time(self, pixels->time);
}

void gf_sls_joiner_add_end(GfSlsJoiner *self, int port, gint64 time) {
  end_acquisition(&self->ports[port], FALSE, time);
  gf_sls_joiner_note_time(self, time);
}

void gf_sls_joiner_note_disconnection(GfSlsJoiner *self, int port) {
  self->ports[port].was_disconnected = TRUE;
}

gboolean gf_sls_joiner_is_ahead(const GfSlsJoiner *self, int port) {
  return is_full(self, &self->ports[port]);
}

GfSlsJoiner *gf_sls_joiner_new(GfParser *parser, int ports) {
  GfSlsJoiner *self = g_malloc0(sizeof(GfSlsJoiner) + ports * sizeof(Port));
  self->parser = parser;
  self->port_count = ports;
  return self;
}

void gf_sls_joiner_free(GfSlsJoiner *self) {
  FOR_EACH_PORT(port, self) {
    while (head(port))
      drop_head(port);
  }
  g_free(self);
}
