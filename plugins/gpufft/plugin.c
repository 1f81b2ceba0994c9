#include "plugins/gpufft/elements.h"

/* Every element is registered whether or not there is a GPU, since the registry is cached. */
static gboolean register_elements(GstPlugin *plugin) {
  static const struct {
    const char *name;
    GType (*get_type)(void);
  } elements[] = {
      {"gpufft", gst_gpu_fft_get_type},           {"gpuifft", gst_gpu_ifft_get_type},
      {"gpufresnel", gst_gpu_fresnel_get_type},   {"pixelhist", gst_pixel_hist_get_type},
      {"gpuconvert", gst_gpu_convert_get_type},   {"gpurender", gst_gpu_render_get_type},
      {"framebatch", gst_frame_batch_get_type},   {"frametestsrc", gst_frame_test_src_get_type},
      {"pixelstats", gst_pixel_stats_get_type},   {"gpucorrect", gst_gpu_correct_get_type},
      {"gpusideband", gst_gpu_sideband_get_type},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++)
    if (!gst_element_register(plugin, elements[i].name, GST_RANK_NONE, elements[i].get_type()))
      return FALSE;
  return TRUE;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, gpufft,
                  "Fourier optics and pixel statistics, on the GPU or the CPU", register_elements,
                  VERSION, "LGPL", PACKAGE, GST_PACKAGE_ORIGIN)
