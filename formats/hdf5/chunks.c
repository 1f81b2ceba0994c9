#include "formats/hdf5/chunks.h"

#include "core/host-memory.h"
#include "core/parallel.h"
#include "formats/common/packed-buffer.h"

#include <stdlib.h>
#include <string.h>

/* Larger chunks are read one at a time, so that memory is not taken for each thread. */
#define LARGEST_SHARED_CHUNK ((gsize)128 << 20)

typedef struct {
  guint8 *data;
  gsize bytes;
} Room;

typedef struct {
  Room rooms[2];  /* a filter reads one, and writes the other */
  GfBlock *block; /* holds the last chunk in place of the first room, or is NULL */
  GError *error;
  gboolean has_holes;
} Worker;

struct GfChunkDecoder {
  Worker *workers;
};

/* A frame, and the first of the frames that share its chunks. */
typedef struct {
  guint64 leader, frame;
} Member;

typedef struct {
  GfChunkDecoder *decoder;
  const GfHdf5Chunks *chunks;
  guint64 first, tiles;
  guint8 *to;
  gsize chunk_bytes, frame_bytes;
  Member *members; /* sorted */
  GArray *groups;  /* where each leader's members start, and last their count */
} Reading;

GfChunkDecoder *gf_chunk_decoder_new(void) {
  GfChunkDecoder *decoder = g_new(GfChunkDecoder, 1);
  decoder->workers = g_new0(Worker, gf_parallel_workers());
  return decoder;
}

void gf_chunk_decoder_free(GfChunkDecoder *decoder) {
  for (int i = 0; i < gf_parallel_workers(); i++) {
    free(decoder->workers[i].rooms[0].data);
    free(decoder->workers[i].rooms[1].data);
  }
  g_free(decoder->workers);
  g_free(decoder);
}

static guint8 *reserve(Room *room, gsize bytes, GError **error) {
  if (bytes <= room->bytes)
    return room->data;
  free(room->data);
  /* Compressed chunks differ a little in size. */
  gsize ample = bytes + bytes / 8;
  room->data = gf_host_memory_new(ample, error);
  room->bytes = room->data ? ample : 0;
  return room->data;
}

static guint8 *fetched(const Worker *worker) {
  return worker->block ? worker->block->data : worker->rooms[0].data;
}

/* Into a block of the store if there is one and the chunk is large, else into the first room.
 * Returns the bytes, or 0. */
static gsize fetch(const Reading *reading, const hsize_t *corner, GfChunkStore *store,
                   Worker *worker, guint32 *skipped_filters) {
  GF_HDF5_LOCKED;
  hid_t dataset = reading->chunks->dataset;
  hsize_t stored = 0;
  /* No filter doubles its input. libhdf5 knows what to make of such a chunk too. */
  if (H5Dget_chunk_storage_size(dataset, corner, &stored) < 0 || stored == 0 ||
      stored > 2 * reading->chunk_bytes + 1024) {
    worker->has_holes = TRUE;
    return 0;
  }
  size_t bytes = stored;
  g_clear_pointer(&worker->block, gf_block_unref);
  if (store && bytes >= GF_LEAST_STORED_CHUNK)
    worker->block = gf_chunk_store_take(store, bytes, &worker->error);
  else
    reserve(&worker->rooms[0], bytes, &worker->error);
  if (worker->error)
    return 0;
  guint8 *to = fetched(worker);
#if H5_VERSION_GE(2, 0, 0)
  herr_t status = H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped_filters, to, &bytes);
#else
  herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped_filters, to);
#endif
  return status >= 0 || gf_hdf5_fail(&worker->error) ? bytes : 0;
}

static guint8 *refuse_chunk(Worker *worker, const char *cause) {
  GError *error = g_error_new(GF_ERROR, GF_ERROR_INPUT,
                              "A chunk is damaged: %s. Copy the file again, or pass over the frame "
                              "with start and count",
                              cause);
  g_clear_error(&worker->error);
  worker->error = error;
  return NULL;
}

/* The keeper's index for the chunk that gives the samples at `to`, or -1 if it is not wanted. */
static gssize find_in_keeper(const Reading *reading, const guint8 *to) {
  const GfHdf5Filters *filters = reading->chunks->filters;
  const GfFilter *filter = &filters->steps[0];
  if (!to || filters->count != 1 || filter->kind != GF_FILTER_CODEC ||
      filter->codec != GF_CODEC_BITSHUFFLE_LZ4)
    return -1;
  return gf_chunk_keeper_find(reading->chunks->keeper, to, reading->chunk_bytes,
                              filter->element_size);
}

/* Hands the fetched chunk over, and tells whether that spares decoding it. If it turns out damaged
 * the read fails, and with it all that the keeper has. */
static gboolean leave_to_keeper(const GfChunkKeeper *keeper, gsize index, const Worker *worker,
                                gsize bytes) {
  GfPackedFrame *frame = &keeper->packed->frames[index];
  gf_packed_frame_clear(frame);
  frame->block = worker->block;
  frame->chunk = frame->block ? g_bytes_new_with_free_func(fetched(worker), bytes,
                                                           (GDestroyNotify)gf_block_unref,
                                                           gf_block_ref(frame->block))
                              : g_bytes_new(fetched(worker), bytes);
  return gf_packed_frame_walk(keeper->packed, index);
}

/* Returns the chunk's samples, which are at `target` if there is one and any filter was used. */
static guint8 *decode(const Reading *reading, const hsize_t *corner, Worker *worker,
                      guint8 *target) {
  const GfHdf5Filters *filters = reading->chunks->filters;
  guint32 skipped = 0;
  const GfChunkKeeper *keeper = reading->chunks->keeper;
  gssize kept = find_in_keeper(reading, target);
  gsize bytes = fetch(reading, corner, kept >= 0 ? keeper->store : NULL, worker, &skipped);
  if (bytes == 0)
    return NULL;
  guint8 *data = fetched(worker);
  guint32 left = ~skipped & ((1u << filters->count) - 1);
  if (kept >= 0 && left != 0 && leave_to_keeper(keeper, kept, worker, bytes))
    return target;
  for (int room = 1; left != 0; room ^= 1) {
    int step = g_bit_nth_msf(left, -1);
    left ^= 1u << step;
    guint8 *to = left == 0 && target
                     ? target
                     : reserve(&worker->rooms[room], reading->chunk_bytes, &worker->error);
    if (!to)
      return NULL;
    if (!gf_hdf5_filter_undo(&filters->steps[step], data, bytes, to, reading->chunk_bytes,
                             &worker->error))
      return refuse_chunk(worker, worker->error->message);
    data = to;
    bytes = reading->chunk_bytes;
  }
  return bytes == reading->chunk_bytes ? data : refuse_chunk(worker, "it has the wrong size");
}

/* The part of one frame that one chunk holds. */
typedef struct {
  hsize_t corner[H5S_MAX_RANK];
  guint8 *to;
  gsize chunk_offset, rows, columns;
} Tile;

static void find_tile(const Reading *reading, guint64 frame, guint64 index, Tile *tile) {
  const GfHdf5Grid *grid = reading->chunks->grid;
  gsize sample_bytes = reading->chunks->sample_bytes;
  guint64 plane = gf_hdf5_grid_corner(grid, frame, index, tile->corner);
  gsize x = tile->corner[grid->rank - 1],
        y = gf_hdf5_grid_has_height(grid) ? tile->corner[grid->rank - 2] : 0;
  tile->to = reading->to + (frame - reading->first) * reading->frame_bytes +
             (y * grid->width + x) * sample_bytes;
  tile->chunk_offset = plane * grid->chunk_height * grid->chunk_width * sample_bytes;
  tile->rows = MIN(grid->chunk_height, grid->height - y);
  tile->columns = MIN(grid->chunk_width, grid->width - x);
}

static void read_chunk(gpointer data, gsize index, int worker_index) {
  const Reading *reading = data;
  const GfHdf5Grid *grid = reading->chunks->grid;
  Worker *worker = &reading->decoder->workers[worker_index];
  if (worker->error || worker->has_holes)
    return;
  const gsize *group = &g_array_index(reading->groups, gsize, index / reading->tiles);
  Tile tile;
  find_tile(reading, reading->members[group[0]].frame, index % reading->tiles, &tile);
  gboolean fits = grid->chunk_frames == 1 && grid->chunk_width == grid->width &&
                  tile.rows == grid->chunk_height;
  const guint8 *chunk = decode(reading, tile.corner, worker, fits ? tile.to : NULL);
  if (!chunk || chunk == tile.to)
    return;
  gsize size = reading->chunks->sample_bytes;
  for (gsize i = group[0]; i < group[1]; i++) {
    find_tile(reading, reading->members[i].frame, index % reading->tiles, &tile);
    if (grid->chunk_width == grid->width) {
      memcpy(tile.to, chunk + tile.chunk_offset, tile.rows * grid->width * size);
      continue;
    }
    for (gsize row = 0; row < tile.rows; row++)
      memcpy(tile.to + row * grid->width * size,
             chunk + tile.chunk_offset + row * grid->chunk_width * size, tile.columns * size);
  }
}

static int compare_leaders(const void *a, const void *b) {
  guint64 left = ((const Member *)a)->leader, right = ((const Member *)b)->leader;
  return (left > right) - (left < right);
}

static void group_frames(Reading *reading, gsize count) {
  Member *members = reading->members;
  for (gsize i = 0; i < count; i++) {
    guint64 frame = reading->first + i;
    members[i] = (Member){gf_hdf5_grid_first_in_chunk(reading->chunks->grid, frame), frame};
  }
  qsort(members, count, sizeof *members, compare_leaders);
  for (gsize i = 0; i <= count; i++)
    if (i == 0 || i == count || members[i].leader != members[i - 1].leader)
      g_array_append_val(reading->groups, i);
}

gboolean gf_chunk_decoder_read(GfChunkDecoder *decoder, const GfHdf5Chunks *chunks, guint64 first,
                               guint64 count, guint8 *to, gboolean *has_holes, GError **error) {
  const GfHdf5Grid *grid = chunks->grid;
  g_autofree Member *members = g_new(Member, count);
  g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(gsize));
  Reading reading = {.decoder = decoder,
                     .chunks = chunks,
                     .first = first,
                     .tiles = gf_hdf5_grid_tiles(grid),
                     .to = to,
                     .chunk_bytes = grid->chunk_frames * grid->chunk_height * grid->chunk_width *
                                    chunks->sample_bytes,
                     .frame_bytes = gf_hdf5_grid_pixels(grid) * chunks->sample_bytes,
                     .members = members,
                     .groups = groups};
  group_frames(&reading, count);
  gsize jobs = (groups->len - 1) * reading.tiles;
  if (reading.chunk_bytes <= LARGEST_SHARED_CHUNK)
    gf_parallel_for(jobs, read_chunk, &reading);
  else
    for (gsize i = 0; i < jobs; i++)
      read_chunk(&reading, i, 0);

  gboolean ok = TRUE;
  *has_holes = FALSE;
  for (int i = 0; i < gf_parallel_workers(); i++) {
    Worker *worker = &decoder->workers[i];
    *has_holes |= worker->has_holes;
    worker->has_holes = FALSE;
    g_clear_pointer(&worker->block, gf_block_unref);
    if (ok && worker->error) {
      ok = FALSE;
      g_propagate_error(error, g_steal_pointer(&worker->error));
    }
    g_clear_error(&worker->error);
  }
  return ok;
}
