#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define GST_GPUFFT_ERROR gst_gpufft_error_quark()
GQuark gst_gpufft_error_quark(void);

/**
 * GstGpuFftError:
 * @GST_GPUFFT_ERROR_SETTINGS: a wrong argument, property or environment variable
 * @GST_GPUFFT_ERROR_INPUT: wrong caps, or a wrong buffer or tensor
 * @GST_GPUFFT_ERROR_NO_DEVICE: a back end that was not built, or has no device that works
 * @GST_GPUFFT_ERROR_MEMORY: memory has run out
 * @GST_GPUFFT_ERROR_DEVICE: a fault on a device
 */
typedef enum {
  GST_GPUFFT_ERROR_SETTINGS,
  GST_GPUFFT_ERROR_INPUT,
  GST_GPUFFT_ERROR_NO_DEVICE,
  GST_GPUFFT_ERROR_MEMORY,
  GST_GPUFFT_ERROR_DEVICE
} GstGpuFftError;

G_END_DECLS
