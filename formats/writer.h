/* Writes a file in the format that its name's ending stands for. */
#pragma once

#include "formats/common/writer-format.h"

#define GF_WRITABLE_ENDINGS ".npy, .tif or .h5"

/* Errors start with the path. This one refuses what gf_writer_new would, and touches nothing. */
gboolean gf_writer_check_path(const char *path, const GfWriteOptions *options, GError **error);
/* A file at `path` stays until the first records have been written. */
GfWriter *gf_writer_new(const char *path, const GfWriteOptions *options, const GfFrameInfo *record,
                        GError **error);
/* For records to come, whose max-valid or beam differs. The file gets the lowest max-valid, so that
 * no bad sample is read back as data, and of the beam only what is true of every frame. */
void gf_writer_reconcile(GfWriter *writer, const GfFrameInfo *record);
/* FALSE if the records need no `data`, since their `packed` is all that the file takes. */
gboolean gf_writer_needs_samples(const GfWriter *writer, const GfRecords *records);
gboolean gf_writer_append(GfWriter *writer, const GfRecords *records, GError **error);
/* Completes the file, which may still be appended to. */
gboolean gf_writer_flush(GfWriter *writer, GError **error);
void gf_writer_free(GfWriter *writer);
