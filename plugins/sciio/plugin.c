#include "gst/gpufft/debug.h"
#include "plugins/sciio/elements.h"

static gboolean register_elements(GstPlugin *plugin) {
  gf_debug_init();
#ifdef HAVE_DECTRISSRC
  if (!gst_element_register(plugin, "dectrissrc", GST_RANK_NONE, gst_dectris_src_get_type()))
    return FALSE;
#endif
#ifdef HAVE_SLSSRC
  if (!gst_element_register(plugin, "slssrc", GST_RANK_NONE, gst_sls_src_get_type()))
    return FALSE;
#endif
  return gst_element_register(plugin, "stacksrc", GST_RANK_NONE, gst_stack_src_get_type()) &&
         gst_element_register(plugin, "stacksink", GST_RANK_NONE, gst_stack_sink_get_type()) &&
         gst_element_register(plugin, "picturesink", GST_RANK_NONE, gst_picture_sink_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, sciio,
                  "Sources and sinks for scientific frames", register_elements, VERSION, "LGPL",
                  PACKAGE, GST_PACKAGE_ORIGIN)
