#include "gst/gpufft/placement.h"

#include "gst/gpufft/messages.h"

GfDevice *gf_open_device_for(gpointer element, int backend, const char *device, GError **error) {
  g_autofree char *warning = NULL;
  GfDevice *opened = gf_device_open(backend, device, &warning, error);
  if (warning)
    gf_post_warning(element, "%s", warning);
  return opened;
}
