#include "formats/writer.h"

#include "formats/hdf5/chunk-writer.h"
#include "gst/gpufft/caps.h"

#include <unistd.h>

static const GfWriterFormat *const formats[] = {&gf_npy_writer_format, &gf_tiff_writer_format,
                                                &gf_hdf5_writer_format};

static const GfWriterFormat *format_of(const char *path, GError **error) {
  g_autofree char *name = g_ascii_strdown(path, -1);
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    for (const char *const *ending = formats[i]->endings; *ending; ending++)
      if (g_str_has_suffix(name, *ending))
        return formats[i];
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
              "The ending names no known format. End location in " GF_WRITABLE_ENDINGS);
  return NULL;
}

static const char *find_missing_library(GfCompression compression) {
#ifndef HAVE_ZLIB
  if (compression == GF_COMPRESSION_GZIP)
    return "zlib";
#endif
#ifndef HAVE_LZ4
  if (compression == GF_COMPRESSION_BSLZ4)
    return "lz4";
#endif
  return NULL;
}

static gboolean check_compression(const GfWriterFormat *format, GfCompression compression,
                                  GError **error) {
  if (compression != GF_COMPRESSION_NONE && !format->can_compress)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "Only HDF5 is compressed. End location in .h5, or set compression=none");
  const char *library = find_missing_library(compression);
  return !library ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "The plugin was built without %s. Install its development files and build with "
                 "-D%s=enabled, or set compression=none",
                 library, library);
}

static const GfWriterFormat *choose_format(const char *path, const GfWriteOptions *options,
                                           GError **error) {
  const GfWriterFormat *format = format_of(path, error);
  return format && check_compression(format, options->compression, error) ? format : NULL;
}

static gboolean blame(const char *path, GError **error) {
  g_prefix_error(error, "%s: ", path);
  return FALSE;
}

gboolean gf_writer_check_path(const char *path, const GfWriteOptions *options, GError **error) {
  return (choose_format(path, options, error) &&
          gf_output_path_check(path, options->overwrites, error)) ||
         blame(path, error);
}

static void spell_caps(GfWriter *writer) {
  g_autoptr(GstCaps) caps = gf_frame_info_to_caps(&writer->record);
  gst_structure_remove_field(gst_caps_get_structure(caps, 0), "frames-per-buffer");
  g_free(writer->caps);
  writer->caps = gst_caps_to_string(caps);
}

void gf_writer_reconcile(GfWriter *writer, const GfFrameInfo *record) {
  GfFrameInfo *saved = &writer->record;
  saved->max_valid = MIN(saved->max_valid, record->max_valid);
  saved->beam = gf_beam_in_common(&saved->beam, &record->beam);
  spell_caps(writer);
}

static gboolean check_kind(const GfWriter *writer, GError **error) {
  return writer->format->holds_lists || !gf_record_traits(&writer->record)->is_list ||
         gf_fail(
             error, GF_ERROR_SETTINGS,
             "This format holds pictures, and no list of clusters. End location in .npy or .h5");
}

GfWriter *gf_writer_new(const char *path, const GfWriteOptions *options, const GfFrameInfo *record,
                        GError **error) {
  GfWriter *writer = g_new(GfWriter, 1);
  *writer = (GfWriter){.format = choose_format(path, options, error),
                       .path = g_strdup(path),
                       .file = {.descriptor = -1},
                       .record = *record,
                       .options = *options};
  spell_caps(writer);
  if (writer->format && check_kind(writer, error) &&
      gf_output_file_create(&writer->file, path, options->overwrites, error))
    return writer;
  blame(path, error);
  gf_writer_free(writer);
  return NULL;
}

/* Readers ignore what lies past the last whole record, so a failure here does no harm. */
static void cut_back(GfWriter *writer) {
  int ignored G_GNUC_UNUSED = ftruncate(writer->file.descriptor, (off_t)writer->length);
}

static gboolean note_in_journal(GfWriter *writer, const GfRecords *records, GError **error) {
  if (!writer->format->describe)
    return TRUE;
  gf_summary_add(&writer->journal.summary, records->acquisition);
  return gf_journal_note_facts(&writer->journal, writer->records - records->count, records->facts,
                               records->count, error);
}

gboolean gf_writer_needs_samples(const GfWriter *writer, const GfRecords *records) {
  return !gf_chunks_are_ready(&writer->record, writer->options.compression, records);
}

gboolean gf_writer_append(GfWriter *writer, const GfRecords *records, GError **error) {
  if (writer->format->append(writer, records, error)) {
    writer->records += records->count;
    writer->entries += records->entries;
    return (gf_output_file_publish(&writer->file, error) &&
            note_in_journal(writer, records, error)) ||
           blame(writer->path, error);
  }
  cut_back(writer);
  g_prefix_error(error, "%s, after %" G_GUINT64_FORMAT " whole %ss: ", writer->path,
                 writer->records, gf_record_traits(&writer->record)->name);
  return FALSE;
}

static gboolean describe(GfWriter *writer, GError **error) {
  if (!writer->format->describe || writer->described_records == writer->records)
    return TRUE;
  writer->described_records = writer->records;
  if (writer->format->describe(writer, error))
    return TRUE;
  cut_back(writer);
  g_prefix_error(error, "%s, after %" G_GUINT64_FORMAT " whole %ss, which lack their description: ",
                 writer->path, writer->records, gf_record_traits(&writer->record)->name);
  return FALSE;
}

gboolean gf_writer_flush(GfWriter *writer, GError **error) {
  if (!describe(writer, error))
    return FALSE;
  return gf_output_file_flush(&writer->file, error) || blame(writer->path, error);
}

void gf_writer_free(GfWriter *writer) {
  if (writer->state)
    writer->format->free_state(writer->state);
  gf_journal_clear(&writer->journal);
  gf_output_file_close(&writer->file);
  g_free(writer->caps);
  g_free(writer->path);
  g_free(writer);
}
