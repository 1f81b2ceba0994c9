/* The end of one acquisition among several. A live source marks it with an event. Elements that
 * hold frames back give them up there only if a sink keeps the acquisitions apart, which they ask
 * by a query. */
#pragma once

#include <gst/gst.h>

GstEvent *gf_event_new_series_end(void);
gboolean gf_event_is_series_end(GstEvent *event);

/* A sink says yes by answering it. */
GstQuery *gf_query_new_splits_series(void);
gboolean gf_query_is_splits_series(GstQuery *query);
