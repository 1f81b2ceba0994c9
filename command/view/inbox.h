/* The frames that pass a pad of a live pipeline, kept for another thread. The stream never waits
 * for that thread: frames that find no room are left out. */
#pragma once

#include <gst/gst.h>

typedef struct Inbox Inbox;

Inbox *inbox_new(GstPad *pad);
/* Once the pad's pipeline has stopped. */
void inbox_free(Inbox *self);

/* Whether frames wait their turn, as far as there is room. Otherwise only the newest is kept. */
void inbox_keep_all(Inbox *self, gboolean keeps_all);
/* The oldest, or NULL. */
GstSample *inbox_take(Inbox *self);

typedef struct {
  guint64 received;
  guint64 left_out; /* while all were to be kept */
} InboxCounts;
InboxCounts inbox_counts(Inbox *self);
