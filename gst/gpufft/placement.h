/* The properties `backend` and `device`: where an element computes. */
#pragma once

#include "core/device.h"
#include "gst/gpufft/properties.h"

/* Rows for a `Settings` with the fields `int backend` and `char *device`. */
#define GF_PLACEMENT_PROPERTIES                                                                    \
  GF_AUTO_CHOICE("backend", backend,                                                               \
                 "Where to compute. auto follows GST_GPUFFT_BACKEND, else takes CUDA where it "    \
                 "works; cuda never falls back",                                                   \
                 .names = gf_backend_names),                                                       \
      GF_STRING("device", device, "The GPU: an index, a UUID or part of a name")

/* gf_device_open, with its warning posted by `element`. */
GfDevice *gf_open_device_for(gpointer element, int backend, const char *device, GError **error);
