#include "plugins/sciio/selection.h"

static gboolean refuse_start(const GfReader *reader, GError **error) {
  if (reader->end == 0 && reader->obstacle)
    return gf_fail(error, GF_ERROR_INPUT, "%s: %s. No frame is whole: copy or save it again",
                   reader->path, reader->obstacle);
  if (reader->end == 0)
    return gf_fail(error, GF_ERROR_INPUT, "%s: The array is empty: it holds no frames",
                   reader->path);
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "%s: %s%sstart=%" G_GUINT64_FORMAT " is past the last frame: it must be from 0 to "
                 "%" G_GUINT64_FORMAT,
                 reader->path, reader->obstacle ? reader->obstacle : "",
                 reader->obstacle ? ". " : "", reader->request.first, reader->end - 1);
}

gboolean gf_count_selected_frames(const GfReader *reader, int count, int step, guint64 *selected,
                                  GError **error) {
  if (reader->request.first >= reader->end)
    return refuse_start(reader, error);
  guint64 available = (reader->end - reader->request.first + step - 1) / step;
  *selected = count > 0 ? (guint64)count : available;
  if (reader->obstacle && (count == 0 || *selected > available))
    return gf_fail(error, GF_ERROR_INPUT,
                   "%s: %s. Set count=%" G_GUINT64_FORMAT " to read the whole frames before that",
                   reader->path, reader->obstacle, available);
  if (*selected > available)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "%s: count=%d is more than the file gives with start=%" G_GUINT64_FORMAT " and "
                   "step=%d. Set count=%" G_GUINT64_FORMAT " or leave it unset; to repeat frames, "
                   "use loop=true with num-buffers",
                   reader->path, count, reader->request.first, step, available);
  return TRUE;
}
