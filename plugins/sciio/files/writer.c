#include "plugins/sciio/files/writer.h"

#include <unistd.h>

static const GfWriterFormat *const formats[] = {&gf_npy_writer_format, &gf_tiff_writer_format};

gsize gf_record_bytes(const GfRecordInfo *record) {
  gsize bytes = gf_format_size(record->format);
  for (int axis = 0; axis < record->rank; axis++)
    bytes *= record->shape[axis];
  return bytes;
}

char *gf_record_shape_text(const GfRecordInfo *record, guint64 count) {
  GString *text = g_string_new(NULL);
  if (count != 1 || !record->stands_alone)
    g_string_printf(text, "%" G_GUINT64_FORMAT ", ", count);
  for (int axis = 0; axis < record->rank; axis++)
    g_string_append_printf(text, "%s%d", axis > 0 ? ", " : "", record->shape[axis]);
  return g_string_free(text, FALSE);
}

static const GfWriterFormat *format_of(const char *path, GError **error) {
  g_autofree char *name = g_ascii_strdown(path, -1);
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    for (const char *const *ending = formats[i]->endings; *ending; ending++)
      if (g_str_has_suffix(name, *ending))
        return formats[i];
  gboolean is_hdf5 = g_str_has_suffix(name, ".h5") || g_str_has_suffix(name, ".hdf5") ||
                     g_str_has_suffix(name, ".nxs");
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "%s. End location in .npy, .tif or .tiff",
              is_hdf5 ? "Writing HDF5 is not supported" : "The ending names no known format");
  return NULL;
}

static gboolean blame(const char *path, GError **error) {
  g_prefix_error(error, "%s: ", path);
  return FALSE;
}

gboolean gf_writer_check_path(const char *path, gboolean overwrite, GError **error) {
  return (format_of(path, error) && gf_output_path_check(path, overwrite, error)) ||
         blame(path, error);
}

GfWriter *gf_writer_new(const char *path, gboolean overwrite, const GfRecordInfo *record,
                        GError **error) {
  GfWriter *writer = g_new(GfWriter, 1);
  *writer = (GfWriter){.format = format_of(path, error),
                       .path = g_strdup(path),
                       .file = {.descriptor = -1},
                       .record = *record};
  if (writer->format && gf_output_file_create(&writer->file, path, overwrite, error))
    return writer;
  blame(path, error);
  gf_writer_free(writer);
  return NULL;
}

gboolean gf_writer_append(GfWriter *writer, const guint8 *records, gsize count, GError **error) {
  if (writer->format->append(writer, records, count, error)) {
    writer->records += count;
    return gf_output_file_publish(&writer->file, error) || blame(writer->path, error);
  }
  /* Readers ignore what lies past the last whole record, so a failure here does no harm. */
  int ignored G_GNUC_UNUSED = ftruncate(writer->file.descriptor, (off_t)writer->length);
  g_prefix_error(error, "%s, after %" G_GUINT64_FORMAT " whole %s: ", writer->path, writer->records,
                 writer->record.rank == 2 ? "frames" : "histograms");
  return FALSE;
}

gboolean gf_writer_flush(GfWriter *writer, GError **error) {
  return gf_output_file_flush(&writer->file, error) || blame(writer->path, error);
}

void gf_writer_free(GfWriter *writer) {
  gf_output_file_close(&writer->file);
  g_free(writer->path);
  g_free(writer);
}
