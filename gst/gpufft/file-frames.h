/* Reads the file that a property names. It runs stacksrc, so that formats live in one place.
 * Errors start with the property's name, and so do the reader's warnings, which `element` posts.
 * The file's pixel mask is applied. */
#pragma once

#include "core/frame.h"

/* Called for each frame in turn, on another thread while the caller waits. */
typedef gboolean (*GfFrameVisitor)(const GfFrameInfo *info, const void *frame, gpointer data,
                                   GError **error);
gboolean gf_file_visit_frames(gpointer element, const char *property, const char *location,
                              GfFrameVisitor visit, gpointer data, GError **error);
/* Where a frame stands in its scan, as in acquisition.h; NULL and NAN if the file does not tell. */
typedef struct {
  const char *scan;
  double position;
} GfScanPlace;
/* The same, and sets `place` before each call. */
gboolean gf_file_visit_scan(gpointer element, const char *property, const char *location,
                            GfFrameVisitor visit, gpointer data, GfScanPlace *place,
                            GError **error);
/* Like the first, but of an HDF5 file with a pixel_mask it gives that, unless a dataset is named.
 */
gboolean gf_file_visit_mask(gpointer element, const char *property, const char *location,
                            GfFrameVisitor visit, gpointer data, GError **error);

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
void gf_file_frames_clear(GfFileFrames *frames);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfFileFrames, gf_file_frames_clear)
