/* The frames of a file, whatever its format. A new format is a GfReaderFormat in a file of its
 * own, and a row in reader.c. */
#pragma once

#include "core/frame.h"
#include "plugins/sciio/files/input-file.h"

typedef struct GfReaderFormat GfReaderFormat;

/* A format's own struct starts with this. */
typedef struct {
  const GfReaderFormat *format;
  char *path;
  GfInputFile file;
  int channel;   /* GF_UNSTATED: none was picked */
  guint64 first; /* no frame before it will be read */

  /* Set by the format. */
  guint64 end;      /* frames from `first` up to this can be read */
  GfFrameInfo info; /* of those frames, if there are any */
  char *obstacle;   /* why frame `end` cannot be read; NULL if the file simply ends there */
} GfReader;

struct GfReaderFormat {
  gsize reader_size;
  gboolean (*recognises)(const guint8 *head, gsize size);
  /* Checks the whole file's structure, so that a run does not fail halfway. */
  gboolean (*open)(GfReader *reader, GError **error);
  gboolean (*read)(GfReader *reader, guint64 index, guint8 *frame, GError **error);
  /* Also called after a failed `open`. */
  void (*close)(GfReader *reader);
};

extern const GfReaderFormat gf_npy_reader_format, gf_tiff_reader_format;

/* Errors start with the path. */
GfReader *gf_reader_open(const char *path, int channel, guint64 first, GError **error);
/* Fills gf_frame_bytes(&reader->info) bytes. */
gboolean gf_reader_read(GfReader *reader, guint64 index, guint8 *frame, GError **error);
void gf_reader_free(GfReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfReader, gf_reader_free)

/* For formats: refuses a `channel` that is not among `channels`. */
gboolean gf_reader_check_channel(const GfReader *reader, int channels, GError **error);
/* For formats: sets `end` to `whole`, and the obstacle if the file promised more. */
void gf_reader_set_whole_frames(GfReader *reader, guint64 whole, guint64 promised);
