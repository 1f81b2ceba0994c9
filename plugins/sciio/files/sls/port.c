#include "plugins/sciio/files/sls/port.h"

#include <stdlib.h>
#include <string.h>

static guint64 little_endian(const guint8 *bytes, int count) {
  guint64 value = 0;
  while (count-- > 0)
    value = value << 8 | bytes[count];
  return value;
}

void gf_sls_header_parse(GfSlsHeader *header, const guint8 bytes[GF_SLS_HEADER_BYTES]) {
  *header = (GfSlsHeader){.number = little_endian(bytes, 8),
                          .packets = little_endian(bytes + 12, 4),
                          .row = (int)little_endian(bytes + 34, 2),
                          .column = (int)little_endian(bytes + 36, 2),
                          .detector = bytes[46]};
  memcpy(header->caught, bytes + 48, sizeof header->caught);
}

static int locate(guint64 value, guint64 first, guint64 count) {
  return value < first ? -1 : value - first >= count;
}

static int locate_index(const void *index, const void *element) {
  const GfSlsRun *run = element;
  return locate(*(const guint64 *)index, run->index, run->count);
}

static int locate_number(const void *number, const void *element) {
  const GfSlsRun *run = element;
  return locate(*(const guint64 *)number, run->number, run->count);
}

static int locate_record(const void *record, const void *element) {
  const GfSlsFile *file = element;
  return locate(*(const guint64 *)record, file->first, file->end - file->first);
}

static gpointer search(GArray *array, guint64 key, GCompareFunc compare) {
  return array->len > 0
             ? bsearch(&key, array->data, array->len, g_array_get_element_size(array), compare)
             : NULL;
}

const GfSlsRun *gf_sls_run_at_index(GArray *runs, guint64 index) {
  return search(runs, index, locate_index);
}

const GfSlsRun *gf_sls_run_with_number(GArray *runs, guint64 number) {
  return search(runs, number, locate_number);
}

gboolean gf_sls_port_read(GfSlsPort *port, guint64 record, gsize offset, gpointer to, gsize bytes,
                          GError **error) {
  const GfSlsFile *file = search(port->files, record, locate_record);
  if (port->open_path != file->path)
    gf_input_file_close(&port->file);
  port->open_path = file->path;
  if ((port->file.descriptor >= 0 || gf_input_file_open(&port->file, file->path, error)) &&
      gf_input_file_read(&port->file, (record - file->first) * port->record_bytes + offset, to,
                         bytes, error))
    return TRUE;
  g_prefix_error(error, "%s: ", file->path);
  return FALSE;
}

gboolean gf_sls_port_read_header(GfSlsPort *port, guint64 record, GfSlsHeader *header,
                                 GError **error) {
  guint8 bytes[GF_SLS_HEADER_BYTES];
  if (!gf_sls_port_read(port, record, 0, bytes, sizeof bytes, error))
    return FALSE;
  gf_sls_header_parse(header, bytes);
  return TRUE;
}

static void count_records(GfSlsPort *port) {
  for (guint i = 0; i < port->files->len; i++) {
    GfSlsFile *file = &g_array_index(port->files, GfSlsFile, i);
    file->first = port->records;
    file->end = port->records += file->bytes / port->record_bytes;
    if (file->bytes % port->record_bytes == 0)
      continue;
    g_free(port->obstacle);
    port->obstacle = g_strdup_printf("The data file %s is truncated: its %" G_GUINT64_FORMAT " "
                                     "bytes are no whole number of frames of %" G_GSIZE_FORMAT,
                                     file->path, file->bytes, port->record_bytes);
    g_array_set_size(port->files, i + 1);
  }
}

/* Adds the records after `from`, up to and with `to`. Numbers rise, so where the two ends are as
 * far apart as their numbers, no header between them needs to be read. */
static gboolean find_runs(GfSlsPort *port, GfSlsRun from, GfSlsRun to, GError **error) {
  if (to.number - from.number == to.index - from.index) {
    g_array_index(port->runs, GfSlsRun, port->runs->len - 1).count += to.index - from.index;
    return TRUE;
  }
  if (to.index == from.index + 1) {
    g_array_append_val(port->runs, to);
    return TRUE;
  }
  GfSlsHeader header;
  guint64 index = from.index + (to.index - from.index) / 2;
  if (!gf_sls_port_read_header(port, index, &header, error))
    return FALSE;
  GfSlsRun middle = {index, header.number, 1};
  return find_runs(port, from, middle, error) && find_runs(port, middle, to, error);
}

gboolean gf_sls_port_index(GfSlsPort *port, gsize image_bytes, GError **error) {
  port->record_bytes = GF_SLS_HEADER_BYTES + image_bytes;
  count_records(port);
  if (port->records == 0)
    return TRUE;
  GfSlsHeader last;
  GfSlsRun first = {0, port->first.number, 1};
  g_array_append_val(port->runs, first);
  return gf_sls_port_read_header(port, port->records - 1, &last, error) &&
         find_runs(port, first, (GfSlsRun){port->records - 1, last.number, 1}, error);
}

static void clear_file(gpointer file) {
  g_free(((GfSlsFile *)file)->path);
}

GfSlsPort *gf_sls_port_new(guint id) {
  GfSlsPort *port = g_new(GfSlsPort, 1);
  *port = (GfSlsPort){.id = id,
                      .files = g_array_new(FALSE, FALSE, sizeof(GfSlsFile)),
                      .runs = g_array_new(FALSE, FALSE, sizeof(GfSlsRun)),
                      .file = {.descriptor = -1}};
  g_array_set_clear_func(port->files, clear_file);
  return port;
}

void gf_sls_port_free(GfSlsPort *port) {
  g_array_unref(port->files);
  g_array_unref(port->runs);
  gf_input_file_close(&port->file);
  g_free(port->obstacle);
  g_free(port);
}
