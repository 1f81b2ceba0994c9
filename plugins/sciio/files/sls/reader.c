/* Reads slsDetector's raw files, given their master: the ports are joined by frame number. */
#include "plugins/sciio/files/reader.h"

#include "core/host-memory.h"
#include "core/parallel.h"
#include "plugins/sciio/files/sls/data-files.h"
#include "plugins/sciio/files/sls/fields.h"
#include "plugins/sciio/files/sls/join.h"
#include "plugins/sciio/files/sls/layout.h"

#include <stdlib.h>

#define LOST 0xff /* the receiver's own padding, in every byte */

typedef struct {
  guint8 *image; /* for a port that cannot be read straight into its place */
  GError *error;
} Scratch;

typedef struct {
  GfReader reader;
  GfSlsMaster master;
  GfSlsLayout layout;
  GPtrArray *ports;
  Scratch *scratch; /* for each port */
  GArray *runs;     /* of the frames that any port has */
} SlsReader;

static GfSlsPort *port_at(const SlsReader *self, guint index) {
  return self->ports->pdata[index];
}

static gboolean read_master(SlsReader *self, GError **error) {
  const GfInputFile *file = &self->reader.file;
  if (file->size > GF_SLS_MAX_MASTER_BYTES)
    return gf_fail(error, GF_ERROR_INPUT,
                   "It starts like an slsDetector master file, but none has %" G_GUINT64_FORMAT
                   " bytes. Check location",
                   file->size);
  g_autofree char *text = g_malloc(file->size);
  return gf_input_file_read(file, 0, text, file->size, error) &&
         gf_sls_master_parse(&self->master, text, file->size, error);
}

static gboolean refuse_absent_port(const SlsReader *self, GError **error) {
  guint id = 0;
  while (id < self->ports->len && port_at(self, id)->id == id)
    id++;
  g_autofree char *path = gf_sls_data_path(self->reader.path, id, 0);
  if (self->ports->len == 0)
    return gf_fail(error, GF_ERROR_READ,
                   "The data file %s is missing or empty: it belongs beside the master file", path);
  return gf_fail(error, GF_ERROR_READ,
                 "Only %u of the %u ports have data files: %s is missing or empty. Put it beside "
                 "the master file or, if the port was off, set incomplete=keep",
                 self->ports->len, self->layout.places, path);
}

static gboolean open_ports(SlsReader *self, GError **error) {
  GfReader *reader = &self->reader;
  GfSlsMaster *master = &self->master;
  self->ports = gf_sls_find_ports(reader->path, reader->other_files, error);
  if (!self->ports)
    return FALSE;
  self->scratch = g_new0(Scratch, self->ports->len);
  if (self->ports->len == 0)
    return refuse_absent_port(self, error);
  if ((master->detector == GF_SLS_UNSTATED &&
       !gf_sls_master_set_detector(master, port_at(self, 0)->first.detector, error)) ||
      !gf_sls_place_ports(&self->layout, master, self->ports, error))
    return FALSE;
  if (self->ports->len < self->layout.places && !reader->request.keeps_incomplete)
    return refuse_absent_port(self, error);
  for (guint i = 0; i < self->ports->len; i++) {
    GfSlsPort *port = port_at(self, i);
    gsize bytes = gf_format_size(master->format) * port->area.width * port->area.height;
    if (!gf_sls_port_index(port, bytes, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean open_sls(GfReader *reader, GError **error) {
  SlsReader *self = (SlsReader *)reader;
  if (!gf_reader_check_channel(reader, 1, error) || !read_master(self, error) ||
      !open_ports(self, error))
    return FALSE;
  const GfRegion *frame = &self->layout.frame;
  reader->info = gf_frame_info(self->master.format, frame->width, frame->height);
  gf_sls_set_pixel_size(&reader->info, self->master.detector);
  gboolean lacks_rows =
      gf_sls_packets_expected(&self->master) < gf_sls_packets_in_image(&self->master);
  if (reader->request.keeps_incomplete || lacks_rows)
    gf_reserve_largest_value(&reader->info);
  reader->has_labels = reader->has_numbers = TRUE;
  self->runs = gf_sls_join_ports(reader, self->ports, self->master.frames);
  return TRUE;
}

static guint64 number_of(const SlsReader *self, guint64 index) {
  const GfSlsRun *run = gf_sls_run_at_index(self->runs, index);
  return run->number + (index - run->index);
}

/* Leaves `header` with no packets if the port lacks the frame. */
static gboolean find_record(const SlsReader *self, GfSlsPort *port, guint64 index, guint64 *record,
                            GfSlsHeader *header, GError **error) {
  guint64 number = number_of(self, index);
  const GfSlsRun *run = self->ports->len == 1 ? gf_sls_run_at_index(port->runs, index)
                                              : gf_sls_run_with_number(port->runs, number);
  *header = (GfSlsHeader){0};
  *record = run ? run->index + (number - run->number) : G_MAXUINT64;
  if (run && !gf_sls_port_read_header(port, *record, header, error))
    return FALSE;
  return !run || header->number == number ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The port d%u has the frame number %" G_GUINT64_FORMAT " where %" G_GUINT64_FORMAT
                 " belongs: its file is damaged. Pass over the frame with start and count",
                 port->id, header->number, number);
}

static gboolean label(GfReader *reader, guint64 index, GfRecordLabel *label, GError **error) {
  const SlsReader *self = (SlsReader *)reader;
  label->number = number_of(self, index);
  label->end = label->number + 1;
  label->is_incomplete = self->ports->len < self->layout.places;
  for (guint i = 0; i < self->ports->len; i++) {
    guint64 record;
    GfSlsHeader header;
    if (!find_record(self, port_at(self, i), index, &record, &header, error))
      return FALSE;
    label->is_incomplete |= header.packets < MAX(gf_sls_packets_expected(&self->master), 1);
  }
  return TRUE;
}

static gboolean tells_lost_packets(const GfSlsHeader *header, guint packets) {
  guint caught = 0;
  for (gsize i = 0; i < sizeof header->caught; i++)
    caught += __builtin_popcount(header->caught[i]);
  return caught == header->packets && packets <= 8 * sizeof header->caught;
}

/* Unless the receiver pads, the place of a packet that never came holds an older frame's. The
 * packets divide the port's whole image, of which a receiver ROI keeps only `area`. */
static void pad_lost_packets(const GfSlsMaster *master, const GfSlsHeader *header,
                             const GfRegion *area, guint8 *image) {
  guint packets = gf_sls_packets_in_image(master);
  gsize size = gf_format_size(master->format), row_bytes = size * area->width;
  if (!tells_lost_packets(header, packets)) {
    if (!master->is_padded)
      memset(image, LOST, row_bytes * area->height);
    return;
  }
  gsize stride = size * master->width,
        packet_bytes = gf_divide_up(stride * master->height, packets);
  gsize corner = area->y % master->height * stride + area->x % master->width * size;
  for (int row = 0; row < area->height; row++)
    for (gsize done = 0, run; done < row_bytes; done += run) {
      gsize at = corner + row * stride + done, packet = at / packet_bytes;
      run = MIN(row_bytes - done, packet_bytes - at % packet_bytes);
      if (!(header->caught[packet / 8] >> packet % 8 & 1))
        memset(image + row * row_bytes + done, LOST, run);
    }
}

typedef struct {
  const SlsReader *self;
  guint64 index, count;
  guint8 *frames;
} Reading;

static gboolean read_image(const SlsReader *self, GfSlsPort *port, Scratch *scratch, guint64 index,
                           guint8 *frame) {
  const GfRegion *whole = &self->layout.frame, *area = &port->area;
  gsize size = gf_format_size(self->master.format), stride = whole->width * size;
  gsize row_bytes = area->width * size, bytes = row_bytes * area->height;
  guint8 *place = frame + (area->y - whole->y) * stride + (area->x - whole->x) * size;
  gboolean fits = row_bytes == stride && !port->is_flipped;
  if (!fits && !scratch->image)
    scratch->image = gf_host_memory_new(bytes, &scratch->error);
  guint8 *image = fits ? place : scratch->image;
  guint64 record;
  GfSlsHeader header;
  if (!image || !find_record(self, port, index, &record, &header, &scratch->error))
    return FALSE;
  if (record == G_MAXUINT64)
    memset(image, LOST, bytes);
  else if (!gf_sls_port_read(port, record, GF_SLS_HEADER_BYTES, image, bytes, &scratch->error))
    return FALSE;
  else if (header.packets < gf_sls_packets_in_image(&self->master))
    pad_lost_packets(&self->master, &header, area, image);
  for (int row = 0; !fits && row < area->height; row++)
    memcpy(place + (port->is_flipped ? area->height - 1 - row : row) * stride,
           image + row * row_bytes, row_bytes);
  return TRUE;
}

static void read_port(gpointer data, gsize port, int worker) {
  const Reading *reading = data;
  const SlsReader *self = reading->self;
  for (guint64 i = 0; i < reading->count; i++)
    if (!read_image(self, port_at(self, port), &self->scratch[port], reading->index + i,
                    reading->frames + i * gf_frame_bytes(&self->reader.info)))
      return;
}

static gboolean read_run(GfReader *reader, guint64 index, guint64 count, guint8 *frames,
                         GError **error) {
  const SlsReader *self = (SlsReader *)reader;
  if (self->ports->len < self->layout.places)
    memset(frames, LOST, count * gf_frame_bytes(&reader->info));
  gf_parallel_for(self->ports->len, read_port, &(Reading){self, index, count, frames});
  gboolean ok = TRUE;
  for (guint i = 0; i < self->ports->len; i++) {
    g_autoptr(GError) cause = g_steal_pointer(&self->scratch[i].error);
    if (ok && cause) {
      ok = FALSE;
      g_propagate_error(error, g_steal_pointer(&cause));
    }
  }
  return ok;
}

static void close_sls(GfReader *reader) {
  SlsReader *self = (SlsReader *)reader;
  for (guint i = 0; self->ports && i < self->ports->len; i++)
    free(self->scratch[i].image);
  g_free(self->scratch);
  g_clear_pointer(&self->ports, g_ptr_array_unref);
  g_clear_pointer(&self->runs, g_array_unref);
}

const GfReaderFormat gf_sls_reader_format = {.reader_size = sizeof(SlsReader),
                                             .recognises = gf_sls_is_master,
                                             .open = open_sls,
                                             .read_run = read_run,
                                             .label = label,
                                             .close = close_sls};
