#include "plugins/sciio/streams/sls-header.h"

static gboolean read_format(JsonObject *fields, GfFormat *format, GError **error) {
  gint64 type = gf_json_count(fields, "detType", 0), bits = gf_json_count(fields, "bitmode", 0);
  if (type == GF_SLS_CHIP_TEST_BOARD || type == GF_SLS_XILINX_CHIP_TEST_BOARD)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The stream is a chip test board's, whose samples need a pixel map that slssrc "
                   "lacks. Jungfrau, Eiger and Mythen3 are read");
  if (bits == 4)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "The stream has bitmode 4, which slssrc does not unpack. Set the detector's "
                   "dynamic range to 8, 16 or 32");
  /* The receiver widens 12 bits to 16. */
  if (bits != 8 && bits != 12 && bits != 16 && bits != 32)
    return gf_fail(error, GF_ERROR_INPUT, "a header's bitmode is not 8, 12, 16 or 32");
  *format = bits == 8 ? GF_UINT8 : bits == 32 ? GF_UINT32 : GF_UINT16;
  return TRUE;
}

static gboolean read_place(GfSlsHeader *header, JsonObject *fields, int ports, GError **error) {
  gint64 columns = 1, rows = ports;
  if (json_object_has_member(fields, "detshape") &&
      (!gf_json_pair(fields, "detshape", &columns, &rows) || MIN(columns, rows) < 1 ||
       MAX(columns, rows) > GF_MAX_SIDE))
    return gf_fail(error, GF_ERROR_INPUT, "a header's detshape is not two counts of ports");
  if (columns * rows != ports)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "ports=%d, but the detector has %dx%d. Set ports=%" G_GINT64_FORMAT, ports,
                   (int)columns, (int)rows, columns * rows);
  /* A lone module may keep the place that it had in a larger detector. */
  gint64 column = columns > 1 ? gf_json_count(fields, "column", columns) : 0;
  gint64 row = rows > 1 ? gf_json_count(fields, "row", rows) : 0;
  if (column >= columns || row >= rows)
    return gf_fail(error, GF_ERROR_INPUT, "a header's row and column are outside its %dx%d ports",
                   (int)columns, (int)rows);
  header->columns = (int)columns;
  header->rows = (int)rows;
  header->place = (int)(row * columns + column);
  return TRUE;
}

gboolean gf_sls_header_read(GfSlsHeader *header, JsonObject *fields, int ports, GError **error) {
  *header = (GfSlsHeader){
      .number = gf_json_count(fields, "frameNumber", GF_UNKNOWN_NUMBER),
      .index = gf_json_count(fields, "frameIndex", 0),
      .file_index = gf_json_count(fields, "fileIndex", 0),
      .progress = gf_json_number(fields, "progress", 0),
      .is_complete = gf_json_count(fields, "completeImage", 1) != 0,
      /* Its name before version 6. */
      .is_upside_down =
          gf_json_count(fields, "flipRows", gf_json_count(fields, "flippedDataX", 0)) != 0,
  };
  gint64 width = 0, height = 0;
  if (header->number == GF_UNKNOWN_NUMBER || !gf_json_pair(fields, "shape", &width, &height))
    return gf_fail(error, GF_ERROR_INPUT, "a header has no frameNumber, or no shape");
  GfFormat format = GF_UINT16;
  if (!read_format(fields, &format, error) || !gf_check_frame_size(width, height, error) ||
      !read_place(header, fields, ports, error) ||
      !gf_check_frame_size(width * header->columns, height * header->rows, error))
    return FALSE;

  header->frame = gf_frame_info(format, (int)width * header->columns, (int)height * header->rows);
  header->bytes = gf_frame_bytes(&header->frame) / ports;
  gf_sls_set_pixel_size(&header->frame, gf_json_count(fields, "detType", 0));
  return TRUE;
}
