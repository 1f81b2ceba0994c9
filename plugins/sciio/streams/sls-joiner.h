/* Joins the ports of an slsDetector into frames and series.
 *
 * Each port is in order, but ports are out of step. So each has a queue, and once all have
 * something to show, the lowest frame number is known to be as whole as it will get. Time matters
 * only when a port falls silent. */
#pragma once

#include "plugins/sciio/streams/sls-header.h"

typedef struct GfSlsJoiner GfSlsJoiner;

/* It emits through `parser`. */
GfSlsJoiner *gf_sls_joiner_new(GfParser *parser, int ports);
void gf_sls_joiner_free(GfSlsJoiner *self);

/* `fields` are the header's, and `pixels` has its size. */
void gf_sls_joiner_add(GfSlsJoiner *self, const GfSlsHeader *header, JsonObject *fields,
                       const GfMessagePart *pixels);
void gf_sls_joiner_add_end(GfSlsJoiner *self, int index, gint64 time);

/* As in GfParser. */
void gf_sls_joiner_note_disconnection(GfSlsJoiner *self, int port);
void gf_sls_joiner_note_time(GfSlsJoiner *self, gint64 time);
gboolean gf_sls_joiner_is_ahead(const GfSlsJoiner *self, int port);
