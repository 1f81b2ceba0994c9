/* The elements of the gpufft plugin. */
#pragma once

#include "gst/gpufft/element.h"

GType gst_gpu_fft_get_type(void);
GType gst_gpu_ifft_get_type(void);
GType gst_gpu_fresnel_get_type(void);
GType gst_gpu_sideband_get_type(void);
GType gst_pixel_hist_get_type(void);
GType gst_pixel_stats_get_type(void);
GType gst_gpu_correct_get_type(void);
GType gst_gpu_convert_get_type(void);
GType gst_gpu_render_get_type(void);
GType gst_frame_batch_get_type(void);
GType gst_frame_test_src_get_type(void);

/* Ends the warning of an element that has to drop the frames that it holds. */
#define GF_STOPPED_WITHOUT_EOS                                                                     \
  "was flushed, or stopped with no file to save them in. Send EOS first"

/* An action signal; the rest is its return type, and the count and types of its parameters. */
#define GF_ADD_ACTION(klass, name, handler, ...)                                                   \
  g_signal_new_class_handler(name, G_TYPE_FROM_CLASS(klass), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,  \
                             G_CALLBACK(handler), NULL, NULL, NULL, __VA_ARGS__)
