/* Reads a stack's frames: from its parts, with our own decoders, or else through libhdf5. */
#include "core/host-memory.h"
#include "core/parallel.h"
#include "plugins/sciio/files/hdf5/stack.h"
#include "plugins/sciio/files/hdf5/truncation.h"

#include <stdlib.h>

/* Chunks that span more frames than this holds are decoded more than once. */
#define WINDOW_BYTES ((gsize)512 << 20)
#define WINDOW_FRAMES 65536

static gsize frame_bytes(const GfHdf5Stack *stack) {
  return gf_hdf5_grid_pixels(&stack->grid) * gf_sample_bytes(&stack->samples);
}

static gboolean read_through_library(GfHdf5Stack *stack, guint64 first, guint64 count, guint8 *to,
                                     GError **error) {
  GF_HDF5_LOCKED;
  const GfHdf5Grid *grid = &stack->grid;
  gf_hdf5_lend_filters();
  g_auto(GfHid) in_file = H5Dget_space(stack->dataset);
  for (guint64 done = 0, frames = 1; done < count; done += frames) {
    hsize_t start[H5S_MAX_RANK], size[H5S_MAX_RANK];
    gf_hdf5_grid_position(grid, first + done, start);
    for (int axis = 0; axis < grid->rank; axis++)
      size[axis] = axis < grid->leading ? 1 : grid->shape[axis];
    int last = grid->leading - 1;
    g_assert(last < H5S_MAX_RANK);
    if (last >= 0)
      frames = size[last] = MIN(count - done, grid->shape[last] - start[last]);
    g_auto(GfHid) in_memory = H5Screate_simple(grid->rank, size, NULL);
    if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, size, NULL) < 0 ||
        H5Dread(stack->dataset, stack->sample_type, in_memory, in_file, H5P_DEFAULT,
                to + done * frame_bytes(stack)) < 0)
      return gf_hdf5_fail(error);
  }
  return TRUE;
}

static gboolean prepare(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first, guint64 count,
                        GError **error) {
  GF_HDF5_LOCKED;
  guint64 pixels = gf_hdf5_grid_pixels(&stack->grid);
  if (!gf_hdf5_stack_use(catalog, stack, error))
    return FALSE;
  return stack->truncated_size == 0 ||
         gf_hdf5_values_are_whole(stack->dataset, stack->truncated_size, first * pixels,
                                  count * pixels) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The file is truncated, and samples of %s are lost. Copy it again", stack->label);
}

static gboolean read_stored(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first,
                            guint64 count, guint8 *to, GError **error) {
  if (!prepare(catalog, stack, first, count, error))
    return FALSE;
  GfHdf5Chunks chunks = {stack->dataset, &stack->grid, &stack->filters,
                         gf_sample_bytes(&stack->samples)};
  gboolean needs_library = stack->filters.count == 0;
  if (!needs_library &&
      !gf_chunk_decoder_read(catalog->decoder, &chunks, first, count, to, &needs_library, error))
    return FALSE;
  return !needs_library || read_through_library(stack, first, count, to, error);
}

static gboolean move_window(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 frame,
                            GError **error) {
  guint64 first, end, most = CLAMP(WINDOW_BYTES / frame_bytes(stack), 1, WINDOW_FRAMES);
  gf_hdf5_grid_slab(&stack->grid, frame, &first, &end);
  first = frame - (frame - first) % most;
  end = MIN(MIN(end, first + most), MAX(stack->end, frame + 1));
  gsize bytes = (end - first) * frame_bytes(stack);
  catalog->window.stack = NULL;
  if (bytes > catalog->window.room) {
    free(catalog->window.frames);
    catalog->window.frames = gf_host_memory_new(bytes, error);
    catalog->window.room = catalog->window.frames ? bytes : 0;
  }
  if (!catalog->window.frames ||
      !read_stored(catalog, stack, first, end - first, catalog->window.frames, error))
    return FALSE;
  catalog->window.stack = stack;
  catalog->window.first = first;
  catalog->window.end = end;
  return TRUE;
}

/* These read some of the `count` frames, and return how many: 0 on an error. */

static guint64 read_from_window(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first,
                                guint64 count, guint8 *to, GError **error) {
  gboolean is_there = catalog->window.stack == stack && first >= catalog->window.first &&
                      first < catalog->window.end;
  if (!is_there && !move_window(catalog, stack, first, error))
    return 0;
  count = MIN(count, catalog->window.end - first);
  gsize bytes = frame_bytes(stack);
  gf_parallel_copy(to, catalog->window.frames + (first - catalog->window.first) * bytes,
                   count * bytes);
  return count;
}

/* Of mappings that overlap, the last counts. */
static GfHdf5Stack *find_source(const GfHdf5Stack *stack, guint64 frame, guint64 *source_frame) {
  for (guint i = stack->parts->len; i-- > 0;) {
    const GfHdf5Part *part = &g_array_index(stack->parts, GfHdf5Part, i);
    guint64 index;
    if (gf_hdf5_selection_find(part->frames, frame, &index)) {
      *source_frame = gf_hdf5_selected_frame(part->source_frames, index);
      return part->source;
    }
  }
  return NULL;
}

static guint64 read_from_part(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first,
                              guint64 count, guint8 *to, GError **error) {
  guint64 source_first = 0, next = 0, run = 1;
  GfHdf5Stack *source = find_source(stack, first, &source_first);
  if (!source)
    return read_stored(catalog, stack, first, 1, to, error) ? 1 : 0;
  while (run < count && find_source(stack, first + run, &next) == source &&
         next == source_first + run)
    run++;
  if (gf_hdf5_stack_read(catalog, source, source_first, run, to, error))
    return run;
  g_prefix_error(error, "%s: ", source->label);
  return 0;
}

static guint64 read_some(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first, guint64 count,
                         guint8 *to, GError **error) {
  if (stack->parts->len > 0)
    return read_from_part(catalog, stack, first, count, to, error);
  if (stack->grid.chunk_frames > 1)
    return read_from_window(catalog, stack, first, count, to, error);
  count = MIN(count, WINDOW_FRAMES);
  return read_stored(catalog, stack, first, count, to, error) ? count : 0;
}

gboolean gf_hdf5_stack_read(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first,
                            guint64 count, guint8 *to, GError **error) {
  for (guint64 done = 0, got; done < count; done += got) {
    got = read_some(catalog, stack, first + done, count - done, to + done * frame_bytes(stack),
                    error);
    if (got == 0)
      return FALSE;
  }
  return TRUE;
}
