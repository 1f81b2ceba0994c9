/* dectrissrc: the live stream of a DECTRIS detector (EIGER, PILATUS4).
 *
 *   gst-launch-1.0 dectrissrc host=localhost num-series=1 ! stacksink location=series.npy
 */
#include "plugins/sciio/elements.h"
#include "plugins/sciio/streams/live-source.h"

typedef GfLiveSettings Settings;

enum { PROTOCOL_V2, PROTOCOL_LEGACY };
static const char *const protocol_names[] = {"v2", "legacy", NULL};
static const int usual_ports[] = {[PROTOCOL_V2] = 31001, [PROTOCOL_LEGACY] = 9999};

static const GfProperty properties[] = {
    GF_LIVE_PROPERTIES,
    GF_INT("port", port, "The stream's port (0: 31001 for v2, 9999 for legacy)",
           .max = G_MAXUINT16),
    GF_CHOICE("protocol", protocol, "Stream V2 (CBOR), or the legacy stream (SIMPLON 1.x)",
              .names = protocol_names),
    GF_STRING("channel", channel,
              "The channel of stream V2, such as threshold_2 (unset: the first)"),
    GF_PIXEL_MASK_PROPERTY,
    {0}};

typedef GfLiveSource GstDectrisSrc;
typedef GfLiveSourceClass GstDectrisSrcClass;
G_DEFINE_TYPE(GstDectrisSrc, gst_dectris_src, gf_live_source_get_type())

static GfParser *new_parser(const Settings *settings, GfAddress *address, GError **error) {
  const char *channel = settings->channel && *settings->channel ? settings->channel : NULL;
  address->ports = 1;
  if (address->first_port == 0)
    address->first_port = usual_ports[settings->protocol];
  if (settings->protocol == PROTOCOL_V2)
    return gf_dectris_v2_parser_new(channel, settings->pixel_mask);
  if (!channel)
    return gf_dectris_legacy_parser_new(settings->pixel_mask);
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
              "channel=%s is set, but the legacy stream has no channels. Leave it out, or set "
              "protocol=v2",
              channel);
  return NULL;
}

static void gst_dectris_src_class_init(GstDectrisSrcClass *klass) {
  static GfEndpointDetails details = {
      .title = "DECTRIS stream source",
      .description = "Receives frames from a DECTRIS detector's stream V2 or legacy stream",
      .properties = properties,
  };
  gf_live_source_class_describe(klass, &details);
  klass->new_parser = new_parser;
}

static void gst_dectris_src_init(GstDectrisSrc *self) {}
