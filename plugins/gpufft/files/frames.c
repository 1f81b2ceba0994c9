#include "plugins/gpufft/files/frames.h"

#include "core/host-memory.h"
#include "gst/gpufft/given-frames.h"
#include "plugins/gpufft/files/formats.h"

static gboolean visit_given(GstSample *frames, const GfVisit *visit, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(frames);
  GfInputInfo given;
  GstMapInfo map;
  if (!gf_input_info_from_caps(&given, gst_sample_get_caps(frames), error) ||
      !gf_buffer_map_read(buffer, &map, error))
    return FALSE;
  GfFileFrame frame = {given.frame, NULL, NULL, NAN};
  frame.info.frames_per_buffer = 1;
  gboolean ok = TRUE;
  for (int i = 0; ok && i < given.frame.frames_per_buffer; i++) {
    frame.samples = map.data + i * gf_frame_bytes(&frame.info);
    ok = visit->visit(&frame, visit->data, error);
  }
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static gboolean visit_file(const GfVisit *visit, GPtrArray *warnings, GError **error) {
  __typeof__(gf_visit_file) *loaded = gf_formats_function("gf_visit_file", error);
  return loaded && loaded(visit, warnings, error);
}

gboolean gf_file_visit(gpointer element, const char *property, const GfVisit *visit,
                       GError **error) {
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  GstSample *given = gf_element_given_frames(element, visit->location);
  gboolean ok = given ? visit_given(given, visit, error) : visit_file(visit, warnings, error);
  for (guint i = 0; i < warnings->len; i++)
    gf_post_warning(element, "%s: %s", property, (char *)warnings->pdata[i]);
  if (!ok)
    g_prefix_error(error, "%s: ", property);
  return ok;
}

static gboolean append_frame(const GfFileFrame *frame, gpointer data, GError **error) {
  GfFileFrames *frames = data;
  gsize bytes = gf_frame_bytes(&frame->info);
  gboolean is_full = (frames->count & (frames->count - 1)) == 0; /* the room doubles */
  if (is_full) {
    gsize room = MAX(2 * frames->count, 1) * bytes;
    if (!gf_host_memory_check(room, error))
      return FALSE;
    frames->data = g_realloc(frames->data, room);
  }
  frames->info = frame->info;
  memcpy(frames->data + frames->count++ * bytes, frame->samples, bytes);
  return TRUE;
}

gboolean gf_file_read_frames(gpointer element, const char *property, const char *location,
                             GfFileFrames *frames, GError **error) {
  *frames = (GfFileFrames){0};
  if (gf_file_visit(element, property, &(GfVisit){location, FALSE, append_frame, frames}, error))
    return TRUE;
  gf_file_frames_clear(frames);
  return FALSE;
}

gboolean gf_file_check_one_frame(const char *property, const char *location, gsize count,
                                 const GfFrameInfo *info, int width, int height, const char *what,
                                 GError **error) {
  return (count == 1 && info->width == width && info->height == height) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "%s: %s has %" G_GSIZE_FORMAT " frame%s of %dx%d, but must have one of %dx%d "
                 "(width by height), the size of the %s",
                 property, location, count, count == 1 ? "" : "s", info->width, info->height, width,
                 height, what);
}

void gf_file_frames_clear(GfFileFrames *frames) {
  g_free(frames->data);
  *frames = (GfFileFrames){0};
}
