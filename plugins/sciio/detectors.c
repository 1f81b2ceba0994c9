#include "plugins/sciio/detectors.h"

#define EIGER_AND_JUNGFRAU_PIXEL_SIZE 75e-6

const char *const gf_incomplete_names[] = {"drop", "keep", NULL};

void gf_reserve_largest_value(GfFrameInfo *info) {
  if (info->format == GF_UINT8 || info->format == GF_UINT16 || info->format == GF_UINT32)
    info->max_valid = MIN(info->max_valid, ldexp(1, 8 * (int)gf_format_size(info->format)) - 2);
}

void gf_sls_set_pixel_size(GfFrameInfo *info, gint64 detector) {
  if (detector == GF_SLS_EIGER || detector == GF_SLS_JUNGFRAU)
    info->pixel_size_x = info->pixel_size_y = EIGER_AND_JUNGFRAU_PIXEL_SIZE;
}
