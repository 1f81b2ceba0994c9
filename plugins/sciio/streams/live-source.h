/* The base class of dectrissrc and slssrc. A subclass gives its properties and its protocol.
 *
 *   links -> parser -> queue     on the receiver's thread
 *   batcher -> ledger -> pad     on the streaming thread, which decodes with the worker team */
#pragma once

#include "gst/gpufft/caps.h"
#include "gst/gpufft/endpoint.h"
#include "plugins/sciio/streams/batcher.h"
#include "plugins/sciio/streams/ledger.h"
#include "plugins/sciio/streams/receiver.h"
#include "plugins/sciio/streams/series-record.h"

#include <gst/base/gstpushsrc.h>

typedef struct {
  char *host;
  int port, num_series, frames_per_buffer, queue_size, max_missing;
  double timeout;
  /* dectrissrc's */
  int protocol;
  char *channel;
  gboolean pixel_mask;
  /* slssrc's */
  int ports, incomplete;
} GfLiveSettings;

/* Rows for a file that has named GfLiveSettings `Settings`. */
#define GF_LIVE_PROPERTIES                                                                         \
  GF_PROPERTY(GF_PROPERTY_STRING, "host", host, "The sender's name or IP address",                 \
              .initial_text = "localhost"),                                                        \
      GF_INT("num-series", num_series, "End the stream after so many acquisitions (-1: never)",    \
             .initial = -1, .min = 1, .max = G_MAXINT, .flags = GST_PARAM_MUTABLE_PLAYING),        \
      GF_NUMBER("timeout", timeout, "End the stream after so many seconds of silence (0: never)",  \
                .max = G_MAXDOUBLE, .flags = GST_PARAM_MUTABLE_PLAYING),                           \
      GF_MAX_MISSING_PROPERTY,                                                                     \
      GF_INT("frames-per-buffer", frames_per_buffer, "The most frames that a buffer holds",        \
             .initial = 1, .min = 1, .max = G_MAXINT),                                             \
      GF_INT("queue-size", queue_size, "MiB of messages to hold while downstream is busy",         \
             .initial = 256, .min = 1, .max = G_MAXINT)

typedef struct {
  GstPushSrc parent;
  GfLiveSettings requested, active;
  int is_flushing, wants_eos; /* atomic */
  GfLedger ledger;            /* written under the object lock */

  /* From PAUSED on. */
  GfReceiver *receiver;
  GfBatcher *batcher;
  GfSeriesRecord series;
  GstBuffer *offered; /* to the base class, which has not yet taken it for good */
  GError *failure;    /* the first reason why the run has not succeeded */
  struct GfLiveRun {
    GfFrameInfo info; /* of the caps; no width until the first frame */
    gint64 next_number;
    int series_ended;
    gboolean timed_out, has_ended;
    gboolean sender_is_gone;
    gint64 quiet_on_malformed, quiet_on_loss; /* until when */
  } run;
} GfLiveSource;

typedef struct {
  GstPushSrcClass parent;
  const GfProperty *properties;
  /* Completes `address`, which has the host and the port of the settings. */
  GfParser *(*new_parser)(const GfLiveSettings *settings, GfAddress *address, GError **error);
} GfLiveSourceClass;

GType gf_live_source_get_type(void);

/* Completes and keeps `details`, which has the title, the description and the properties. */
void gf_live_source_class_describe(GfLiveSourceClass *klass, GfEndpointDetails *details);
