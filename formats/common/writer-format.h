/* A file that grows by whole records. A new format is a GfWriterFormat in a
 * file of its own, and a row in writer.c. */
#pragma once

#include "core/pixel-mask.h"
#include "core/record.h"
#include "formats/common/journal.h"
#include "formats/common/output-file.h"
#include "gst/gpufft/packed-frames.h"

typedef struct {
  const guint8 *data;
  gsize count;                    /* 1, of those that span frames */
  guint64 first_frame, end_frame; /* the numbers of the frames that they are, or were made from */
  gsize entries;                  /* of lists: in all of them together */
  gboolean are_incomplete;
  const GfPixelMask *mask;      /* of the whole file, if that has changed; otherwise NULL */
  GfAcquisition *acquisition;   /* or NULL */
  const GfFrameFacts *facts;    /* of each; or NULL */
  const GfPackedFrames *packed; /* the chunks that they came as; or NULL */
} GfRecords;

typedef enum { GF_COMPRESSION_NONE, GF_COMPRESSION_GZIP, GF_COMPRESSION_BSLZ4 } GfCompression;

typedef struct {
  gboolean overwrites;
  GfCompression compression;
} GfWriteOptions;

/* Whether a file of just one has no dimension that counts records. */
gboolean gf_record_stands_alone(const GfFrameInfo *record);
/* The dimensions of a file of `count` records, such as "10, 512, 1024". */
char *gf_record_shape_text(const GfFrameInfo *record, guint64 count);

typedef struct GfWriterFormat GfWriterFormat;

typedef struct {
  const GfWriterFormat *format;
  char *path;
  GfOutputFile file;
  GfFrameInfo record;
  char *caps; /* those of `record` */
  GfWriteOptions options;
  gpointer state;    /* the format's */
  GfJournal journal; /* for a format that can `describe` */
  guint64 records, described_records;
  guint64 entries; /* of lists */
  guint64 length;  /* what the file is cut back to when a write fails */
} GfWriter;

struct GfWriterFormat {
  const char *endings[5]; /* in lower case, and ended by NULL */
  gboolean can_compress;
  gboolean holds_lists;
  gboolean holds_metadata; /* the caps, the pixel mask, and which records are incomplete */
  /* Writes the records, then sets `length`, and only then makes the file refer to them: so the
   * file is valid wherever this stops. */
  gboolean (*append)(GfWriter *writer, const GfRecords *records, GError **error);
  /* Optional. Adds what the journal holds, as safely. A later `append` may take it away again. */
  gboolean (*describe)(GfWriter *writer, GError **error);
  GDestroyNotify free_state;
};

extern const GfWriterFormat gf_npy_writer_format, gf_tiff_writer_format, gf_hdf5_writer_format;
