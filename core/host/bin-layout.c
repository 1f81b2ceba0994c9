#include "core/host/bin-layout.h"

#include "core/host-memory.h"
#include "core/parallel.h"

#include <stdlib.h>
#include <string.h>

/* Up to so many strands take a run of pixels in turn. A GPU's neighbouring threads then load
 * neighbouring chunks, and pick neighbouring samples. */
#define MOST_INTERLEAVED 32
#define CHUNK_BYTES (GF_PLACES_A_CHUNK * sizeof(guint16))

/* Its strands count their chunks from its own first. */
typedef struct {
  GArray *strands, *chunks;
} Tile;

typedef struct {
  const GfBinMap *map;
  float *weights;
  Tile *tiles;
} Sorting;

static int copies_at(const GfBinMap *map, int x) {
  return x >= map->twice_from && x < map->twice_until ? 2 : 1;
}

static double weight_at(const Sorting *sorting, unsigned corner, unsigned place) {
  unsigned row = place / GF_BIN_TILE_WIDTH, column = place % GF_BIN_TILE_WIDTH;
  return sorting->weights ? sorting->weights[corner + row * sorting->map->width + column] : 1;
}

/* Deals the places out to strands like `model`, in rounds that fill a chunk of each. Only the last
 * round leaves padding, and it goes to no more strands than it must. */
static void add_run(const Sorting *sorting, GfStrand model, const guint16 *places, unsigned count,
                    Tile *tile) {
  GfStrand strands[MOST_INTERLEAVED];
  model.stride = gf_divide_up(count, GF_LONGEST_STRAND);
  for (unsigned lane = 0; lane < model.stride; lane++) {
    strands[lane] = model;
    strands[lane].first = tile->chunks->len + lane;
  }
  g_array_set_size(tile->chunks, tile->chunks->len + gf_divide_up(count, GF_PLACES_A_CHUNK));
  for (unsigned done = 0; done < count;) {
    unsigned round = MIN(count - done, model.stride * GF_PLACES_A_CHUNK);
    unsigned lanes = gf_divide_up(round, GF_PLACES_A_CHUNK);
    for (unsigned lane = 0, end = done + round; done < end; done++) {
      GfStrand *strand = &strands[lane];
      ((guint16 *)tile->chunks->data)[gf_strand_entry(strand, strand->count++)] = places[done];
      strand->weight += weight_at(sorting, model.corner, places[done]);
      lane = lane + 1 < lanes ? lane + 1 : 0;
    }
  }
  g_array_append_vals(tile->strands, strands, model.stride);
}

/* A counting sort, over the bins from the least in the tile to the greatest. */
static void sort_tile(gpointer data, gsize index, int worker) {
  const Sorting *sorting = data;
  const GfBinMap *map = sorting->map;
  gsize across = gf_divide_up(map->width, GF_BIN_TILE_WIDTH);
  int left = (int)(index % across) * GF_BIN_TILE_WIDTH;
  int top = (int)(index / across) * GF_BIN_TILE_HEIGHT;
  int width = MIN(GF_BIN_TILE_WIDTH, map->width - left);
  int height = MIN(GF_BIN_TILE_HEIGHT, map->height - top);
  unsigned corner = top * map->width + left;
  int bins[GF_BIN_TILE_HEIGHT][GF_BIN_TILE_WIDTH], least = map->bins, greatest = 0;
  for (int y = 0; y < height; y++) {
    map->assign(map->data, left, top + y, width, bins[y],
                sorting->weights ? sorting->weights + corner + (gsize)y * map->width : NULL);
    for (int x = 0; x < width; x++) {
      least = bins[y][x] == GF_NO_BIN ? least : MIN(least, bins[y][x]);
      greatest = MAX(greatest, bins[y][x]);
    }
  }
  Tile *tile = &sorting->tiles[index];
  *tile =
      (Tile){g_array_new(FALSE, FALSE, sizeof(GfStrand)), g_array_new(FALSE, TRUE, CHUNK_BYTES)};
  if (least > greatest)
    return;

  int span = greatest - least + 1;
  g_autofree unsigned *next = g_new0(unsigned, span + 1);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      if (bins[y][x] != GF_NO_BIN)
        next[bins[y][x] - least + 1] += copies_at(map, left + x);
  for (int i = 0; i < span; i++)
    next[i + 1] += next[i];
  g_autofree guint16 *places = g_new(guint16, next[span]);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int copy = 0; bins[y][x] != GF_NO_BIN && copy < copies_at(map, left + x); copy++)
        places[next[bins[y][x] - least]++] = y * GF_BIN_TILE_WIDTH + x;

  for (unsigned first = 0, i = 0; i < (unsigned)span; i++)
    for (unsigned run; first < next[i]; first += run) {
      run = MIN(next[i] - first, MOST_INTERLEAVED * GF_LONGEST_STRAND);
      add_run(sorting, (GfStrand){.corner = corner, .bin = least + i}, places + first, run, tile);
    }
}

static gboolean add_table(GfBinLayout *layout, int table, gsize bytes, GError **error) {
  if (bytes == 0)
    return TRUE;
  layout->tables[table] = gf_host_memory_new(bytes, error);
  if (!layout->tables[table])
    return FALSE;
  layout->bytes[table] = bytes;
  gf_parallel_clear(layout->tables[table], bytes);
  return TRUE;
}

static void give_slots(GfBinLayout *layout, int bins) {
  GfStrand *strands = layout->tables[GF_INTEGRATE_STRANDS];
  unsigned *first_slots = layout->tables[GF_INTEGRATE_FIRST_SLOTS];
  for (int i = 0; i < layout->strands; i++)
    strands[i].slot = first_slots[strands[i].bin + 1]++;
  for (int bin = 0; bin < bins; bin++) {
    layout->most_strands = MAX(layout->most_strands, (int)first_slots[bin + 1]);
    first_slots[bin + 1] += first_slots[bin];
  }
  for (int i = 0; i < layout->strands; i++)
    strands[i].slot += first_slots[strands[i].bin];
}

static gboolean join_tiles(GfBinLayout *layout, const Tile *tiles, gsize count, GError **error) {
  gsize chunks = 0;
  for (gsize i = 0; i < count; i++) {
    layout->strands += (int)tiles[i].strands->len;
    chunks += tiles[i].chunks->len;
  }
  if (!add_table(layout, GF_INTEGRATE_STRANDS, layout->strands * sizeof(GfStrand), error) ||
      !add_table(layout, GF_INTEGRATE_PLACES, chunks * CHUNK_BYTES, error))
    return FALSE;
  GfStrand *to = layout->tables[GF_INTEGRATE_STRANDS];
  guint8 *places = layout->tables[GF_INTEGRATE_PLACES];
  unsigned *first_strands = layout->tables[GF_INTEGRATE_FIRST_STRANDS];
  if (!to || !places || !first_strands)
    return TRUE; /* no pixel has a bin */
  for (gsize i = 0, first = 0; i < count; first += tiles[i++].chunks->len) {
    first_strands[i + 1] = first_strands[i] + tiles[i].strands->len;
    if (tiles[i].chunks->len > 0)
      memcpy(places + first * CHUNK_BYTES, tiles[i].chunks->data,
             tiles[i].chunks->len * CHUNK_BYTES);
    for (guint j = 0; j < tiles[i].strands->len; j++, to++) {
      *to = g_array_index(tiles[i].strands, GfStrand, j);
      to->first += first;
    }
  }
  return TRUE;
}

gboolean gf_bin_layout_init(GfBinLayout *layout, const GfBinMap *map, GError **error) {
  *layout = (GfBinLayout){0};
  gsize pixels = (gsize)map->width * map->height, count = gf_bin_tiles(map->width, map->height);
  if (!add_table(layout, GF_INTEGRATE_WEIGHTS, map->has_weights ? pixels * sizeof(float) : 0,
                 error) ||
      !add_table(layout, GF_INTEGRATE_FIRST_SLOTS, (map->bins + 1) * sizeof(unsigned), error) ||
      !add_table(layout, GF_INTEGRATE_FIRST_STRANDS, (count + 1) * sizeof(unsigned), error))
    return FALSE;
  g_autofree Tile *tiles = g_new(Tile, count);
  gf_parallel_for(count, sort_tile, &(Sorting){map, layout->tables[GF_INTEGRATE_WEIGHTS], tiles});
  gboolean ok = join_tiles(layout, tiles, count, error);
  for (gsize i = 0; i < count; i++) {
    g_array_unref(tiles[i].strands);
    g_array_unref(tiles[i].chunks);
  }
  if (ok)
    give_slots(layout, map->bins);
  return ok;
}

void gf_bin_layout_clear(GfBinLayout *layout) {
  for (int i = 0; i < GF_INTEGRATE_TABLES; i++)
    free(layout->tables[i]);
  *layout = (GfBinLayout){0};
}
