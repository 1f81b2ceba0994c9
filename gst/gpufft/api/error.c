#include "core/error.h"
#include "gst/gpufft/gpufft.h"

#define SAME_CODE(name) G_STATIC_ASSERT((int)GST_GPUFFT_ERROR_##name == (int)GF_ERROR_##name)
SAME_CODE(SETTINGS);
SAME_CODE(INPUT);
SAME_CODE(NO_DEVICE);
SAME_CODE(MEMORY);
SAME_CODE(DEVICE);

GQuark gst_gpufft_error_quark(void) {
  return GF_ERROR;
}
