/* Reads the file that a property names, or the frames that a program gave in its place. Errors
 * start with the property's name, and so do the reader's warnings, which `element` posts. */
#pragma once

#include "formats/visit.h"

gboolean gf_file_visit(gpointer element, const char *property, const GfVisit *visit,
                       GError **error);

/* All the frames of a file, in host memory. */
typedef struct {
  GfFrameInfo info;
  gsize count;
  guint8 *data;
} GfFileFrames;

gboolean gf_file_read_frames(gpointer element, const char *property, const char *location,
                             GfFileFrames *frames, GError **error);
/* One frame of float64 or complex128: the mean of each pixel's samples that have data, or NaN.
 * `max_valid` holds beside the file's own. */
gboolean gf_file_read_mean(gpointer element, const char *property, const char *location,
                           double max_valid, GfFileFrames *mean, GError **error);
/* Refuses a file of `count` frames like `info`, unless it is one of the size of `what`. */
gboolean gf_file_check_one_frame(const char *property, const char *location, gsize count,
                                 const GfFrameInfo *info, int width, int height, const char *what,
                                 GError **error);
void gf_file_frames_clear(GfFileFrames *frames);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfFileFrames, gf_file_frames_clear)
