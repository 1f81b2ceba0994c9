#include "gst/gpufft/file-frames.h"

#define GF_IN_DOUBLE 1
#include "core/formulas/sample.h"
#include "core/host-memory.h"

static gboolean add_frame(const GfFrameInfo *info, const void *frame, gpointer data,
                          GError **error) {
  GfFileFrames *sum = data;
  if (sum->count++ == 0) {
    sum->info = *info;
    sum->info.format = gf_format_is_complex(info->format) ? GF_COMPLEX128 : GF_FLOAT64;
    if (!gf_host_memory_check(gf_frame_bytes(&sum->info), error))
      return FALSE;
    sum->data = g_malloc0(gf_frame_bytes(&sum->info));
  }
  GfFormat format = sum->info.format;
  for (gsize i = 0; i < (gsize)info->width * info->height; i++)
    gf_store(format, sum->data, i,
             gf_add(gf_load(format, sum->data, i), gf_load(info->format, frame, i)));
  return TRUE;
}

gboolean gf_file_read_mean(const char *property, const char *location, GfFileFrames *mean,
                           GError **error) {
  *mean = (GfFileFrames){0};
  if (!gf_file_visit_frames(NULL, property, location, add_frame, mean, error)) {
    gf_file_frames_clear(mean);
    return FALSE;
  }
  for (gsize i = 0; i < gf_frame_bytes(&mean->info) / sizeof(double); i++)
    ((double *)mean->data)[i] /= (double)mean->count;
  mean->count = 1;
  return TRUE;
}
