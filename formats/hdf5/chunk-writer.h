/* Cuts records into chunks, compresses them on threads if asked, and writes them. */
#pragma once

#include "formats/common/writer-format.h"
#include "formats/hdf5/encoding.h"

typedef struct GfChunkWriter GfChunkWriter;

/* Also describes the dataset: it starts with no records, and its first axis counts them. */
GfChunkWriter *gf_chunk_writer_new(const GfFrameInfo *record, GfCompression compression,
                                   GfHdf5Array *array);
void gf_chunk_writer_free(GfChunkWriter *writer);

typedef struct {
  guint64 corner[GF_HDF5_MOST_AXES]; /* the first is counted from the first record given */
  guint64 address;
  guint32 bytes;
} GfWrittenChunk;

/* Whether all the records would be written as the chunks that they came as. */
gboolean gf_chunks_are_ready(const GfFrameInfo *record, GfCompression compression,
                             const GfRecords *records);

/* Writes from `end` on, moves that, and adds to the array `written`. */
gboolean gf_chunk_writer_write(GfChunkWriter *writer, const GfRecords *records, GfOutputFile *file,
                               guint64 *end, GArray *written, GError **error);
