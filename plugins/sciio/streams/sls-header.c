#include "plugins/sciio/streams/sls-header.h"

static gboolean refuse_detector(const char *whose, GError **error) {
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "The stream is %s, whose samples need a pixel map that slssrc lacks. Jungfrau, "
                 "Eiger, Mythen3, Gotthard2, and Moench from release 8 on are read",
                 whose);
}

/* Before release 8 a Moench sent its converters' samples in turn. The shape could be the same as
 * today's, but the packets had another size. */
static gboolean is_in_pixel_order(const GfSlsHeader *header) {
  const GfSlsImage *image = &header->image;
  return image->width == GF_SLS_MOENCH_SIDE &&
         (image->height == GF_SLS_MOENCH_SIDE || image->height == GF_SLS_MOENCH_SIDE / 2) &&
         (!header->is_complete || header->packets < 0 ||
          (gsize)header->packets * GF_SLS_MOENCH_PACKET == header->bytes);
}

static gboolean read_image(GfSlsHeader *header, JsonObject *fields, GError **error) {
  gint64 type = gf_json_count(fields, "detType", 0), bits = gf_json_count(fields, "bitmode", 0);
  gint64 width = 0, height = 0;
  if (header->number == GF_UNKNOWN_NUMBER || !gf_json_pair(fields, "shape", &width, &height))
    return gf_fail(error, GF_ERROR_INPUT, "a header has no frameNumber, or no shape");
  if (type == GF_SLS_CHIP_TEST_BOARD || type == GF_SLS_XILINX_CHIP_TEST_BOARD)
    return refuse_detector("a chip test board's", error);
  if (!gf_sls_has_bits((double)bits) || width * (bits % 8) % 8 != 0)
    return gf_fail(error, GF_ERROR_INPUT,
                   "a header's bitmode is not 4, 8, 12, 16 or 32, or its rows end within a byte");
  if (!gf_check_frame_size(width, height, error))
    return FALSE;
  header->image = (GfSlsImage){.detector = type < GF_SLS_N_DETECTORS ? type : GF_SLS_UNSTATED,
                               .bits = (int)bits,
                               .width = (int)width,
                               .height = (int)height};
  header->bytes = gf_sls_image_bytes(&header->image);
  return type != GF_SLS_MOENCH || is_in_pixel_order(header) ||
         refuse_detector("that of a Moench before release 8", error);
}

/* An Eiger's flipRows is only what the user has told the receiver. The files lack it, and its
 * default suits one half of a module. */
static gboolean is_upside_down(const GfSlsHeader *header, JsonObject *fields) {
  if (header->image.detector == GF_SLS_EIGER)
    return gf_sls_is_upside_down(GF_SLS_EIGER, gf_json_count(fields, "row", 0));
  /* The second is its name before version 6. */
  return gf_json_count(fields, "flipRows", gf_json_count(fields, "flippedDataX", 0)) != 0;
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
  gint64 packets = gf_json_count(fields, "packetNumber", -1);
  *header = (GfSlsHeader){
      .number = gf_json_count(fields, "frameNumber", GF_UNKNOWN_NUMBER),
      .index = gf_json_count(fields, "frameIndex", 0),
      .file_index = gf_json_count(fields, "fileIndex", 0),
      .time = gf_json_number(fields, "timestamp", NAN) / GF_SLS_TICKS_IN_A_SECOND,
      .progress = gf_json_number(fields, "progress", 0),
      .is_complete = gf_json_count(fields, "completeImage", 1) != 0,
      .packets = (int)MIN(packets, G_MAXINT),
  };
  if (!read_image(header, fields, error) || !read_place(header, fields, ports, error))
    return FALSE;
  gint64 width = (gint64)header->image.width * header->columns;
  gint64 height = (gint64)header->image.height * header->rows;
  if (!gf_check_frame_size(width, height, error))
    return FALSE;
  header->frame = gf_frame_info(gf_sls_format(&header->image), (int)width, (int)height);
  gf_sls_set_pixel_size(&header->frame, header->image.detector);
  header->is_upside_down = is_upside_down(header, fields);
  return TRUE;
}
