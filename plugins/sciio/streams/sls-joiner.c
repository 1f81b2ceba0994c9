#include "plugins/sciio/streams/sls-joiner.h"

#include "plugins/sciio/streams/sls-pixels.h"
#include "plugins/sciio/streams/sls-progress.h"

/* How long a port may say nothing while another waits for it. */
#define PATIENCE (2 * G_TIME_SPAN_SECOND)
#define MOST_HELD_BYTES ((gsize)128 << 20)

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
  int spare_ends;          /* since the last acquisition began, beyond the one that it owed */
  gboolean is_off;

  gboolean is_in_series; /* something of its has been emitted */
} Port;

struct GfSlsJoiner {
  GfParser *parser;
  gboolean has_seen_an_end;
  gint64 last_end_time; /* of a port that had sent frames */
  gint64 last_number;   /* emitted in this series */
  GfSlsProgress progress;
  int most_packets; /* of any port's image in this series */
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
    if (head(port) || port->is_off)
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

/* Release 10.0 goes on listening to an Eiger's port whose datastream is off, which then says
 * nothing until the end. So does any port that is off, to a client that joins late. */
static void take_silent_ports_as_off(GfSlsJoiner *self) {
  FOR_EACH_PORT(port, self) {
    if (head(port) || port->is_off || port->in_acquisition || port->was_disconnected)
      continue;
    port->is_off = TRUE;
    gf_parser_emit(self->parser,
                   gf_event_new_text(GF_EVENT_NOTICE,
                                     "Port %d of %d sends no frames, as when it is deactivated. "
                                     "Its pixels have no data",
                                     (int)(port - self->ports) + 1, self->port_count));
  }
}

static void start_series(GfSlsJoiner *self, Piece *piece) {
  const GfSlsHeader *header = &piece->header;
  GfSeries series = {.first = header->index <= header->number ? header->number - header->index
                                                              : GF_UNKNOWN_NUMBER,
                     .end = GF_UNKNOWN_NUMBER,
                     .was_joined = !self->has_seen_an_end,
                     .may_be_preview = TRUE};
  GstStructure *metadata = piece->metadata ? g_steal_pointer(&piece->metadata) : gf_metadata_new();
  gf_parser_start_series(self->parser, metadata, &series);
  if (header->image.detector == GF_SLS_EIGER)
    take_silent_ports_as_off(self);
  self->most_packets = 0;
  self->progress = (GfSlsProgress){0};
  self->last_number = GF_UNKNOWN_NUMBER;
}

static gboolean fits(const GfEvent *frame, const GfSlsHeader *header) {
  return header->frame.format == frame->info.format && header->frame.width == frame->info.width &&
         header->frame.height == frame->info.height && header->columns == frame->columns &&
         !frame->tiles[header->place].message;
}

/* The port's share of that frame, if it has one. */
static Piece *share_of(Port *port, const GfSlsHeader *wanted) {
  Piece *piece = head(port);
  return piece && piece->pixels && compare(&piece->header, wanted) == 0 ? piece : NULL;
}

/* A loss may look like `readnrows`, but hardly on every port and in every frame so far. */
static gboolean is_whole(const GfSlsJoiner *self, const Piece *piece) {
  return piece->header.is_complete || (piece->header.packets == self->most_packets &&
                                       gf_sls_looks_partly_read(&piece->header, piece->pixels));
}

/* Returns whether it is all that the port was to send. */
static gboolean add_tile(GfSlsJoiner *self, GfEvent *frame, const Piece *piece) {
  const GfSlsHeader *header = &piece->header;
  /* With no packet to go by, the receiver has guessed the place. */
  if (!header->is_complete && header->packets == 0)
    return FALSE;
  if (!fits(frame, header)) {
    gf_parser_emit(self->parser,
                   gf_event_new_text(GF_EVENT_MALFORMED,
                                     "two ports of frame %" G_GINT64_FORMAT
                                     " differ in shape or bit depth, or claim the same place",
                                     header->number));
    return FALSE;
  }
  GfTile *tile = &frame->tiles[header->place];
  tile->message = gf_sls_ref_samples(header, piece->pixels);
  if (!tile->message)
    return FALSE;
  tile->encoded.data = g_bytes_get_data(tile->message, &tile->encoded.bytes);
  tile->is_upside_down = header->is_upside_down;
  return is_whole(self, piece);
}

static void emit_frame(GfSlsJoiner *self, GfSlsHeader wanted) {
  g_autoptr(GfEvent) frame =
      gf_event_new_frame(&wanted.frame, wanted.number, wanted.columns, wanted.rows);
  frame->time = wanted.time;
  FOR_EACH_PORT(port, self) {
    const Piece *piece = share_of(port, &wanted);
    if (piece)
      self->most_packets = MAX(self->most_packets, piece->header.packets);
  }
  FOR_EACH_PORT(port, self) {
    const Piece *piece = share_of(port, &wanted);
    if (!piece || !piece->header.is_complete)
      gf_reserve_largest_value(&frame->info);
    if (!(piece ? add_tile(self, frame, piece) : port->is_off))
      frame->incomplete = 1;
    if (piece) {
      port->is_in_series = TRUE;
      drop_head(port);
    }
  }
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

static gboolean is_between_acquisitions(GfSlsJoiner *self) {
  FOR_EACH_PORT(port, self) {
    if (port->in_acquisition)
      return FALSE;
  }
  return TRUE;
}

/* A port that is deactivated, or outside rx_roi, sends its end as soon as the receiver starts. So
 * at an acquisition's first frame it is an end ahead of the port that sent that frame. One whose
 * packets are all lost ends with the others, and repeated ends go to every port. */
static void find_ports_that_are_off(GfSlsJoiner *self, const Port *first) {
  int usual_ends = MAX(first->spare_ends, 0);
  FOR_EACH_PORT(port, self) {
    port->is_off = port->spare_ends > usual_ends && !head(port);
    port->spare_ends = port->is_off ? 0 : -1;
  }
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
    if (is_between_acquisitions(self))
      find_ports_that_are_off(self, port);
    piece.metadata = gf_metadata_new();
    gf_json_add_to_metadata(fields, piece.metadata);
  }
  port->in_acquisition = TRUE;
  port->last = *header;
  port->last_heard = pixels->time;
  port->is_overdue = port->was_disconnected = port->is_off = FALSE;
  if (!port->is_left_behind) {
    piece.pixels = g_bytes_ref(pixels->bytes);
    push(port, &piece);
  }
  gf_sls_joiner_note_time(self, pixels->time);
}

void gf_sls_joiner_add_end(GfSlsJoiner *self, int index, gint64 time) {
  Port *port = &self->ports[index];
  /* Long after the others' ends, this one belongs to the next acquisition. */
  if (is_between_acquisitions(self) && time - self->last_end_time > PATIENCE)
    port->spare_ends = MAX(port->spare_ends, 0);
  port->spare_ends += port->spare_ends < G_MAXINT;
  if (port->in_acquisition)
    self->last_end_time = time;
  end_acquisition(port, FALSE, time);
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
