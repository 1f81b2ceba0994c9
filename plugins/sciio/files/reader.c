#include "plugins/sciio/files/reader.h"

#include "core/host-memory.h"
#include "plugins/sciio/files/foreign.h"

#include <stdlib.h>

/* Enough for GStreamer's type finders too. */
#define HEAD_BYTES 65536

static const GfReaderFormat *const formats[] = {
    &gf_npy_reader_format,
#ifdef HAVE_TIFF
    &gf_tiff_reader_format,
#endif
};

static const GfReaderFormat *recognise(const GfInputFile *file, const char *path, GError **error) {
  gsize size = MIN(file->size, HEAD_BYTES);
  g_autofree guint8 *head = g_malloc(size);
  if (!gf_input_file_read(file, 0, head, size, error))
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    if (formats[i]->recognises(head, size))
      return formats[i];
  gf_explain_foreign_file(path, head, size, error);
  return NULL;
}

static GfReader *open_reader(const char *path, int channel, guint64 first, GError **error) {
  GfInputFile file;
  if (!gf_input_file_open(&file, path, error))
    return NULL;
  const GfReaderFormat *format = recognise(&file, path, error);
  if (!format) {
    gf_input_file_close(&file);
    return NULL;
  }
  g_autoptr(GfReader) reader = g_malloc0(format->reader_size);
  *reader = (GfReader){
      .format = format, .path = g_strdup(path), .file = file, .channel = channel, .first = first};
  return format->open(reader, error) ? g_steal_pointer(&reader) : NULL;
}

/* What is wrong with all the samples, such as colour, shows in the first frame. */
static gboolean try_first_frame(GfReader *reader, GError **error) {
  if (reader->first >= reader->end)
    return TRUE;
  guint8 *frame = gf_host_memory_new(gf_frame_bytes(&reader->info), error);
  gboolean ok = frame && gf_reader_read(reader, reader->first, frame, error);
  free(frame);
  return ok;
}

GfReader *gf_reader_open(const char *path, int channel, guint64 first, GError **error) {
  g_autoptr(GfReader) reader = open_reader(path, channel, first, error);
  if (!reader)
    g_prefix_error(error, "%s: ", path);
  return reader && try_first_frame(reader, error) ? g_steal_pointer(&reader) : NULL;
}

gboolean gf_reader_read(GfReader *reader, guint64 index, guint8 *frame, GError **error) {
  g_assert(index >= reader->first && index < reader->end);
  if (reader->format->read(reader, index, frame, error))
    return TRUE;
  g_prefix_error(error, "%s, frame %" G_GUINT64_FORMAT ": ", reader->path, index);
  return FALSE;
}

void gf_reader_free(GfReader *reader) {
  reader->format->close(reader);
  gf_input_file_close(&reader->file);
  g_free(reader->obstacle);
  g_free(reader->path);
  g_free(reader);
}

gboolean gf_reader_check_channel(const GfReader *reader, int channels, GError **error) {
  if (reader->channel < channels)
    return TRUE;
  if (channels == 1)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "channel=%d is out of range: the frames have one channel. Leave it unset",
                   reader->channel);
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "channel=%d is out of range: the frames have channels 0 to %d", reader->channel,
                 channels - 1);
}

void gf_reader_set_whole_frames(GfReader *reader, guint64 whole, guint64 promised) {
  reader->end = MIN(whole, promised);
  if (whole >= promised)
    return;
  g_free(reader->obstacle);
  reader->obstacle = g_strdup_printf("The file is truncated: its %" G_GUINT64_FORMAT " bytes hold "
                                     "%" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " frames",
                                     reader->file.size, whole, promised);
}
