#include "plugins/sciio/files/reader.h"

#include "core/host-memory.h"
#include "gst/gpufft/caps.h"
#include "plugins/sciio/files/channels.h"
#include "plugins/sciio/files/foreign.h"
#include "plugins/sciio/files/sequence-reader.h"
#include "plugins/sciio/files/sls/hdf5-master.h"

#include <stdlib.h>

/* Enough for GStreamer's type finders too. */
#define HEAD_BYTES 65536

static const GfReaderFormat *const formats[] = {
    &gf_npy_reader_format,
#ifdef HAVE_TIFF
    &gf_tiff_reader_format,
#endif
#ifdef HAVE_HDF5
    &gf_hdf5_reader_format,
#endif
    &gf_picture_reader_format, &gf_sls_reader_format,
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

GfReader *gf_reader_new(const GfReaderFormat *format, const char *path, const char *dataset,
                        const GfReadRequest *request) {
  GfReader *reader = g_malloc0(format->reader_size);
  *reader = (GfReader){.format = format,
                       .path = g_strdup(path),
                       .dataset = g_strdup(dataset),
                       .file = {.descriptor = -1},
                       .request = *request,
                       .other_files = g_ptr_array_new_with_free_func(g_free)};
  reader->request.channel = g_strdup(request->channel);
  return reader;
}

static GfReader *open_reader(const char *path, const char *dataset, const GfReadRequest *request,
                             GError **error) {
  GfInputFile file;
  if (!gf_input_file_open(&file, path, error))
    return NULL;
  const GfReaderFormat *format = recognise(&file, path, error);
#ifdef HAVE_HDF5
  if (format == &gf_hdf5_reader_format && !dataset && gf_sls_is_hdf5_run(path))
    format = &gf_sls_hdf5_reader_format;
#endif
  if (!format || (dataset && !format->has_datasets && !gf_reader_refuse_dataset(dataset, error))) {
    gf_input_file_close(&file);
    return NULL;
  }
  g_autoptr(GfReader) reader = gf_reader_new(format, path, dataset, request);
  reader->file = file;
  return format->open(reader, error) ? g_steal_pointer(&reader) : NULL;
}

GfReader *gf_reader_open_file(const char *path, const char *dataset, const GfReadRequest *request,
                              GError **error) {
  GfReader *reader = open_reader(path, dataset, request, error);
  if (!reader)
    g_prefix_error(error, "%s: ", path);
  return reader;
}

/* What is wrong with all the samples, such as colour, shows in the first frame. */
static gboolean try_first_frame(GfReader *reader, GError **error) {
  if (reader->request.first >= reader->end || reader->histogram.bins > 0)
    return TRUE;
  guint8 *frame = gf_host_memory_new(gf_frame_bytes(&reader->info), error);
  gboolean ok = frame && gf_reader_read(reader, reader->request.first, 1, frame, error);
  free(frame);
  return ok;
}

GfReader *gf_reader_open(const char *location, const GfReadRequest *request, GError **error) {
  g_auto(GfLocation) found;
  gf_location_resolve(&found, location);
  const char *path = found.paths->pdata[0];
  if (gf_is_glob(path) && !g_file_test(path, G_FILE_TEST_EXISTS)) {
    g_set_error(error, GF_ERROR, GF_ERROR_READ, "%s: No file matches. Check location", path);
    return NULL;
  }
  if (found.channel && request->channel && !g_str_equal(found.channel, request->channel)) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "%s: channel=%s names another channel. Leave one of them out", location,
                request->channel);
    return NULL;
  }
  GfReadRequest whole = *request;
  whole.channel = found.channel ? found.channel : request->channel;
  g_autoptr(GfReader) reader = found.paths->len > 1
                                   ? gf_sequence_reader_open(location, &found, &whole, error)
                                   : gf_reader_open_file(path, found.dataset, &whole, error);
  return reader && try_first_frame(reader, error) ? g_steal_pointer(&reader) : NULL;
}

static gboolean blame(const GfReader *reader, guint64 index, GError **error) {
  g_prefix_error(error, "%s, frame %" G_GUINT64_FORMAT ": ", reader->path, index);
  return FALSE;
}

gboolean gf_reader_read(GfReader *reader, guint64 index, guint64 count, guint8 *frames,
                        GError **error) {
  g_assert(index >= reader->request.first && index + count <= reader->end);
  const GfReaderFormat *format = reader->format;
  /* A run that fails is read again by single frames, so that the error names the right one. */
  if (count > 1 && format->read_run && format->read_run(reader, index, count, frames, NULL))
    return TRUE;
  for (guint64 i = 0; i < count; i++) {
    guint8 *frame = frames + i * gf_reader_record_bytes(reader);
    if (!(format->read ? format->read(reader, index + i, frame, error)
                       : format->read_run(reader, index + i, 1, frame, error)))
      return blame(reader, index + i, error);
  }
  return TRUE;
}

gboolean gf_reader_label(GfReader *reader, guint64 index, GfRecordLabel *label, GError **error) {
  *label = (GfRecordLabel){.number = index, .end = index + 1};
  return !reader->has_labels || reader->format->label(reader, index, label, error) ||
         blame(reader, index, error);
}

gboolean gf_reader_ref_mask(GfReader *reader, guint64 index, GfPixelMask **mask, GError **error) {
  return !reader->has_masks || reader->format->ref_mask(reader, index, mask, error) ||
         blame(reader, index, error);
}

void gf_reader_free(GfReader *reader) {
  reader->format->close(reader);
  gf_input_file_close(&reader->file);
  g_clear_pointer(&reader->other_files, g_ptr_array_unref);
  g_free((char *)reader->request.channel);
  g_clear_pointer(&reader->acquisition, gf_acquisition_unref);
  g_free(reader->notice);
  g_free(reader->obstacle);
  g_free(reader->dataset);
  g_free(reader->path);
  g_free(reader);
}

gsize gf_reader_record_bytes(const GfReader *reader) {
  return reader->histogram.bins > 0 ? gf_histogram_bytes(&reader->histogram)
                                    : gf_frame_bytes(&reader->info);
}

GstCaps *gf_reader_caps(const GfReader *reader) {
  if (reader->histogram.bins > 0)
    return gf_histogram_info_to_caps(&reader->histogram);
  GstCaps *caps = gf_frame_info_to_caps(&reader->info);
  gst_structure_remove_fields(gst_caps_get_structure(caps, 0), "framerate", "frames-per-buffer",
                              NULL);
  return caps;
}

gboolean gf_reader_check_channel(const GfReader *reader, int channels, GError **error) {
  return gf_channels_pick(&(GfChannels){.count = channels}, reader->request.channel, error);
}

gboolean gf_reader_refuse_dataset(const char *dataset, GError **error) {
  return gf_fail(error, GF_ERROR_SETTINGS, "Only HDF5 files have datasets. Take ::%s off location",
                 dataset);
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
