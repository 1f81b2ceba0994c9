/* What a port's pixels say that their header does not. No header tells which packets are absent,
 * or why, but the receiver sets all their bits unless rx_padding is off. */
#pragma once

#include "plugins/sciio/streams/sls-header.h"

/* Whether the absent packets are just those that some value of `readnrows` leaves out. */
gboolean gf_sls_looks_partly_read(const GfSlsHeader *header, GBytes *pixels);
/* The samples in the frame's format. NULL if packets are absent and were not padded: an older
 * frame's pixels lie there, and nothing of the port can be trusted. */
GBytes *gf_sls_ref_samples(const GfSlsHeader *header, GBytes *pixels);
