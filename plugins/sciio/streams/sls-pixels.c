#include "plugins/sciio/streams/sls-pixels.h"

/* Of pixels. It is a Mythen3's, with three counters on 1 GbE. */
#define LEAST_PACKET_BYTES 768

static gboolean is_padding(const guint8 *data, gsize bytes) {
  return bytes == 0 || (data[0] == GF_SLS_PADDING && memcmp(data, data + 1, bytes - 1) == 0);
}

/* Whether all but `bytes` from `first` on is padding, and those are whole rows. */
static gboolean has_only_rows(const GfSlsHeader *header, const guint8 *data, gsize first,
                              gsize bytes) {
  gsize row_bytes = header->bytes / header->image.height;
  return bytes < header->bytes && first % row_bytes == 0 && bytes % row_bytes == 0 &&
         is_padding(data, first) && is_padding(data + first + bytes, header->bytes - first - bytes);
}

/* The rows that are read lie on both sides of the middle of a module, which is the edge of a port
 * if the module has two. */
static gboolean has_middle_rows(const GfSlsHeader *header, const guint8 *data, gsize packet_bytes) {
  gsize bytes = header->packets * packet_bytes, rest = header->bytes - MIN(bytes, header->bytes);
  if (header->image.height == gf_sls_readout_rows(header->image.detector))
    return rest / 2 % packet_bytes == 0 && has_only_rows(header, data, rest / 2, bytes);
  return has_only_rows(header, data, 0, bytes) || has_only_rows(header, data, rest, bytes);
}

gboolean gf_sls_looks_partly_read(const GfSlsHeader *header, GBytes *pixels) {
  const guint8 *data = g_bytes_get_data(pixels, NULL);
  if (header->packets <= 0)
    return FALSE;
  gsize packets = header->packets;
  switch (header->image.detector) {
  case GF_SLS_JUNGFRAU:
    return has_middle_rows(header, data, GF_SLS_JUNGFRAU_PACKET);
  case GF_SLS_MOENCH:
    return has_middle_rows(header, data, GF_SLS_MOENCH_PACKET);
  case GF_SLS_EIGER: {
    /* The header does not say how large its packets are. Large ones must fill their rows, or they
     * were small ones with some lost. */
    gsize large = packets * GF_SLS_EIGER_TEN_GIGABIT_PACKET;
    if (has_only_rows(header, data, 0, packets * GF_SLS_EIGER_PACKET))
      return TRUE;
    return has_only_rows(header, data, 0, large) &&
           !is_padding(data + large - GF_SLS_EIGER_PACKET, GF_SLS_EIGER_PACKET);
  }
  default:
    return FALSE;
  }
}

static gboolean has_padding(const guint8 *data, gsize bytes) {
  guint8 padding[LEAST_PACKET_BYTES];
  memset(padding, GF_SLS_PADDING, sizeof padding);
  return memmem(data, bytes, padding, sizeof padding) != NULL;
}

GBytes *gf_sls_ref_samples(const GfSlsHeader *header, GBytes *pixels) {
  const GfSlsImage *image = &header->image;
  const guint8 *data = g_bytes_get_data(pixels, NULL);
  if (!header->is_complete && !has_padding(data, header->bytes))
    return NULL;
  if (!gf_sls_is_packed(image))
    return g_bytes_ref(pixels);
  gsize count = (gsize)image->width * image->height;
  gsize bytes = count * gf_format_size(header->frame.format);
  guint8 *samples = g_try_malloc(bytes);
  if (!samples)
    return NULL;
  gf_sls_unpack(image, data, count, samples);
  /* Unpacked, the padding would pass for the largest count. Only an Eiger packs its samples. */
  GfRegion whole = {.width = image->width, .height = image->height};
  for (gsize at = 0; !header->is_complete && at < header->bytes; at += GF_SLS_EIGER_PACKET) {
    gsize length = MIN(GF_SLS_EIGER_PACKET, header->bytes - at);
    if (is_padding(data + at, length))
      gf_sls_mark_lost(image, at, length, &whole, samples);
  }
  return g_bytes_new_take(samples, bytes);
}
