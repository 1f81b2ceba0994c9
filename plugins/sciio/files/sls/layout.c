#include "plugins/sciio/files/sls/layout.h"

static gboolean check_places(const GPtrArray *ports, GError **error) {
  for (guint i = 0; i < ports->len; i++)
    for (guint j = 0; j < i; j++) {
      const GfSlsPort *a = ports->pdata[j], *b = ports->pdata[i];
      if (a->first.row == b->first.row && a->first.column == b->first.column)
        return gf_fail(error, GF_ERROR_INPUT,
                       "The ports d%u and d%u both lie at row %d, column %d. Read them from "
                       "separate folders, and set the modules' row and column in the detector",
                       a->id, b->id, a->first.row, a->first.column);
    }
  return TRUE;
}

/* Modules may be a part of a larger detector, so that their rows and columns do not start at 0.
 * That shows only where all of them are there. */
static gboolean find_frame(GfSlsLayout *layout, const GfSlsMaster *master, const GPtrArray *ports,
                           GError **error) {
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;
  for (guint i = 0; i < ports->len; i++) {
    const GfSlsHeader *header = &((const GfSlsPort *)ports->pdata[i])->first;
    left = MIN(left, header->column);
    top = MIN(top, header->row);
    right = MAX(right, header->column + 1);
    bottom = MAX(bottom, header->row + 1);
  }
  if ((int)ports->len < master->columns * master->rows) {
    left = top = 0;
    right = MAX(right, master->columns);
    bottom = MAX(bottom, master->rows);
  }
  gint64 width = (gint64)(right - left) * master->width;
  gint64 height = (gint64)(bottom - top) * master->height;
  if (!gf_check_frame_size(width, height, error))
    return FALSE;
  GfRegion frame = master->region;
  frame.width = frame.width > 0 ? frame.width : (int)width;
  frame.height = frame.height > 0 ? frame.height : (int)height;
  guint across = (frame.x + frame.width - 1) / master->width - frame.x / master->width + 1;
  guint down = (frame.y + frame.height - 1) / master->height - frame.y / master->height + 1;
  *layout = (GfSlsLayout){frame, across * down, left, top};
  return (frame.x + frame.width <= width && frame.y + frame.height <= height) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The Receiver Roi ends at pixel %d,%d, outside the %dx%d detector. Correct it",
                 frame.x + frame.width - 1, frame.y + frame.height - 1, (int)width, (int)height);
}

static gboolean place_port(const GfSlsLayout *layout, const GfSlsMaster *master, GfSlsPort *port,
                           GError **error) {
  const GfRegion *frame = &layout->frame;
  GfRegion *area = &port->area;
  int x = (port->first.column - layout->column0) * master->width;
  int y = (port->first.row - layout->row0) * master->height;
  area->x = MAX(x, frame->x);
  area->y = MAX(y, frame->y);
  area->width = MIN(x + master->width, frame->x + frame->width) - area->x;
  area->height = MIN(y + master->height, frame->y + frame->height) - area->y;
  port->is_flipped = master->detector == GF_SLS_EIGER && port->first.row % 2 == 0;
  if (area->width < 1 || area->height < 1)
    return gf_fail(error, GF_ERROR_INPUT,
                   "The port d%u lies outside the Receiver Roi. If its files are from an earlier "
                   "run, move them away",
                   port->id);
  return !port->is_flipped || area->height == master->height ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The Receiver Roi cuts the rows of an Eiger port that is upside down, which needs "
                 "a pixel map that is not built in. Convert the run with aare");
}

gboolean gf_sls_place_ports(GfSlsLayout *layout, const GfSlsMaster *master, GPtrArray *ports,
                            GError **error) {
  gboolean ok = check_places(ports, error) && find_frame(layout, master, ports, error);
  for (guint i = 0; ok && i < ports->len; i++)
    ok = place_port(layout, master, ports->pdata[i], error);
  return ok;
}
