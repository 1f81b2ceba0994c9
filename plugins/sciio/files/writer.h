/* A file that grows by whole records: frames or histograms. A new format is a GfWriterFormat in a
 * file of its own, and a row in writer.c. */
#pragma once

#include "core/frame.h"
#include "plugins/sciio/files/output-file.h"

/* A dense C-order array in native byte order. */
typedef struct {
  GfFormat format;
  int rank; /* 2 or 3 */
  int shape[3];
  gboolean stands_alone; /* a file of just one has no dimension that counts records */
} GfRecordInfo;

gsize gf_record_bytes(const GfRecordInfo *record);
/* The dimensions of a file of `count` records, such as "10, 512, 1024". */
char *gf_record_shape_text(const GfRecordInfo *record, guint64 count);

typedef struct GfWriterFormat GfWriterFormat;

typedef struct {
  const GfWriterFormat *format;
  char *path;
  GfOutputFile file;
  GfRecordInfo record;
  guint64 records;
  guint64 length; /* what the file is cut back to when a write fails */
} GfWriter;

struct GfWriterFormat {
  const char *endings[3]; /* in lower case, and ended by NULL */
  /* Writes the records, then sets `length`, and only then makes the file refer to them: so the
   * file is valid wherever this stops. */
  gboolean (*append)(GfWriter *writer, const guint8 *records, gsize count, GError **error);
};

extern const GfWriterFormat gf_npy_writer_format, gf_tiff_writer_format;

/* Errors start with the path. This one refuses what gf_writer_new would, and touches nothing. */
gboolean gf_writer_check_path(const char *path, gboolean overwrite, GError **error);
/* A file at `path` stays until the first records have been written. */
GfWriter *gf_writer_new(const char *path, gboolean overwrite, const GfRecordInfo *record,
                        GError **error);
gboolean gf_writer_append(GfWriter *writer, const guint8 *records, gsize count, GError **error);
gboolean gf_writer_flush(GfWriter *writer, GError **error);
void gf_writer_free(GfWriter *writer);
