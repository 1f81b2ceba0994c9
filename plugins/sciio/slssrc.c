/* slssrc: the live stream of an slsDetector (Jungfrau, Eiger, Moench), from its slsReceiver.
 *
 *   gst-launch-1.0 slssrc host=localhost ports=2 num-series=1 ! stacksink location=series.npy
 */
#include "plugins/sciio/elements.h"
#include "plugins/sciio/streams/live-source.h"

typedef GfLiveSettings Settings;

/* Each takes three of the 1023 sockets that ZeroMQ allows. */
#define MOST_PORTS 256

static const GfProperty properties[] = {
    GF_LIVE_PROPERTIES,
    GF_INT("port", port, "The first port", .initial = 30001, .min = 1, .max = G_MAXUINT16),
    GF_INT("ports", ports, "How many ports make up a frame", .initial = 1, .min = 1,
           .max = MOST_PORTS),
    GF_CHOICE("incomplete", incomplete,
              "What to do with a frame that lacks a port or packets. Kept, it has the format's "
              "largest value there",
              .names = gf_incomplete_names),
    {0}};

typedef GfLiveSource GstSlsSrc;
typedef GfLiveSourceClass GstSlsSrcClass;
G_DEFINE_TYPE(GstSlsSrc, gst_sls_src, gf_live_source_get_type())

static GfParser *new_parser(const Settings *settings, GfAddress *address, GError **error) {
  address->ports = settings->ports;
  address->subscribes = TRUE;
  return gf_sls_parser_new(settings->ports);
}

static void gst_sls_src_class_init(GstSlsSrcClass *klass) {
  static GfEndpointDetails details = {
      .title = "slsDetector stream source",
      .description = "Receives frames from an slsReceiver, and joins its ports",
      .properties = properties,
  };
  gf_live_source_class_describe(klass, &details);
  klass->new_parser = new_parser;
}

static void gst_sls_src_init(GstSlsSrc *self) {}
