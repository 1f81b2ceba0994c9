/* The data files of one UDP port: records of a header and an image. */
#pragma once

#include "core/frame.h"
#include "plugins/sciio/files/input-file.h"

#define GF_SLS_HEADER_BYTES 112

typedef struct {
  guint64 number;
  guint packets;
  int row, column, detector;
  guint8 caught[64]; /* a bit for each packet */
} GfSlsHeader;

void gf_sls_header_parse(GfSlsHeader *header, const guint8 bytes[GF_SLS_HEADER_BYTES]);

/* Records in a row whose numbers are in a row. */
typedef struct {
  guint64 index, number, count;
} GfSlsRun;

/* The run of an array, which is in order of both, that holds a record or a number. Else NULL. */
const GfSlsRun *gf_sls_run_at_index(GArray *runs, guint64 index);
const GfSlsRun *gf_sls_run_with_number(GArray *runs, guint64 number);

typedef struct {
  char *path;
  guint64 number, bytes;
  guint64 first, end; /* its records, among the port's */
} GfSlsFile;

typedef struct {
  guint id;
  GArray *files;
  gboolean has_old_names; /* before release 5, N was the file's first frame, in 12 digits */
  GfSlsHeader first;
  GfRegion area; /* of the detector, that its images cover */
  gboolean is_flipped;

  gsize record_bytes;
  guint64 records;
  GArray *runs;
  char *obstacle; /* why there are no more records; NULL if the files simply end */

  const char *open_path;
  GfInputFile file;
} GfSlsPort;

GfSlsPort *gf_sls_port_new(guint id);
void gf_sls_port_free(GfSlsPort *port);

/* Counts the records from the files' sizes, and finds the runs. */
gboolean gf_sls_port_index(GfSlsPort *port, gsize image_bytes, GError **error);
/* Reads from `offset` within a record. */
gboolean gf_sls_port_read(GfSlsPort *port, guint64 record, gsize offset, gpointer to, gsize bytes,
                          GError **error);
gboolean gf_sls_port_read_header(GfSlsPort *port, guint64 record, GfSlsHeader *header,
                                 GError **error);
