#include "formats/hdf5/chunk-writer.h"

#include "core/parallel.h"
#include "formats/codecs/bslz4-encoder.h"
#include "formats/hdf5/byte-shuffle.h"

#include <string.h>

#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

/* Small, so that even one frame is work for several threads. */
#define LARGEST_GZIP_CHUNK ((gsize)256 << 10)
#define BSLZ4_PART_BYTES ((gsize)16 * GF_BSLZ4_BLOCK_BYTES)
#define LARGEST_CHUNK ((gsize)256 << 20)
#define SLOTS_PER_WORKER 4

typedef struct {
  guint8 *plain, *shuffled;
  gsize bytes; /* once `plain` holds the compressed chunk or part; 0: that failed */
} Slot;

/* A chunk is a run of a record's bytes: it has one index of the axes before `split_axis`, and all
 * of those after it. */
struct GfChunkWriter {
  GfHdf5Array array;
  int split_axis;
  gsize step_bytes; /* of one index of that axis */
  gsize pieces;     /* that it is cut into */
  gsize record_bytes, chunks_in_record, chunk_bytes;
  Slot *slots;
  gsize slot_count;
};

GfChunkWriter *gf_chunk_writer_new(const GfFrameInfo *record, GfCompression compression,
                                   GfHdf5Array *array) {
  int rank = gf_record_traits(record)->rank;
  g_assert(rank >= 1 && rank < (int)G_N_ELEMENTS(array->shape));
  *array = (GfHdf5Array){.format = record->format,
                         .rank = rank + 1,
                         .chunk = {1, 1, 1, 1},
                         .grows = TRUE,
                         .compression = compression};
  for (int axis = 1; axis < array->rank; axis++)
    array->shape[axis] = gf_record_length(record, axis - 1);
  gsize largest = compression == GF_COMPRESSION_GZIP ? LARGEST_GZIP_CHUNK : LARGEST_CHUNK;
  gsize step_bytes = gf_format_size(record->format);
  int axis = array->rank - 1;
  for (; axis > 1 && step_bytes * array->shape[axis] <= largest; axis--) {
    array->chunk[axis] = array->shape[axis];
    step_bytes *= array->shape[axis];
  }
  gsize side = array->shape[axis];
  array->chunk[axis] = gf_divide_up(side, gf_divide_up(side, largest / step_bytes));

  GfChunkWriter *writer = g_new(GfChunkWriter, 1);
  *writer = (GfChunkWriter){.array = *array,
                            .split_axis = axis,
                            .step_bytes = step_bytes,
                            .pieces = gf_divide_up(side, array->chunk[axis]),
                            .record_bytes = gf_frame_bytes(record),
                            .chunk_bytes = array->chunk[axis] * step_bytes,
                            .slot_count = (gsize)SLOTS_PER_WORKER * gf_parallel_workers()};
  writer->chunks_in_record = writer->record_bytes / (side * step_bytes) * writer->pieces;
  writer->slots = g_new0(Slot, writer->slot_count);
  return writer;
}

void gf_chunk_writer_free(GfChunkWriter *writer) {
  for (gsize i = 0; i < writer->slot_count; i++) {
    g_free(writer->slots[i].plain);
    g_free(writer->slots[i].shuffled);
  }
  g_free(writer->slots);
  g_free(writer);
}

typedef struct {
  gsize offset, bytes; /* in the records. The last piece of an axis may be short of a chunk */
  GfWrittenChunk chunk;
} Piece;

static Piece find_piece(const GfChunkWriter *writer, gsize index) {
  const GfHdf5Array *array = &writer->array;
  int split = writer->split_axis;
  gsize outer = index / writer->pieces, start = index % writer->pieces * array->chunk[split];
  Piece piece = {.offset = (outer * array->shape[split] + start) * writer->step_bytes,
                 .bytes =
                     MIN(array->chunk[split], array->shape[split] - start) * writer->step_bytes};
  piece.chunk.corner[split] = start;
  for (int axis = split - 1; axis > 0; axis--) {
    piece.chunk.corner[axis] = outer % array->shape[axis];
    outer /= array->shape[axis];
  }
  piece.chunk.corner[0] = outer;
  return piece;
}

static void note_written(const GfChunkWriter *writer, gsize index, gsize bytes, guint64 *end,
                         GArray *written) {
  GfWrittenChunk chunk = find_piece(writer, index).chunk;
  chunk.address = *end;
  chunk.bytes = bytes;
  g_array_append_val(written, chunk);
  *end += bytes;
}

/* The rest of a short piece's chunk stays a hole, but for the byte that gives the file its length.
 */
static gboolean write_plain(const GfChunkWriter *writer, const guint8 *records, gsize chunks,
                            GfOutputFile *file, guint64 *end, GArray *written, GError **error) {
  gsize run_offset = 0;
  guint64 run_address = *end;
  for (gsize i = 0; i < chunks; i++) {
    Piece piece = find_piece(writer, i);
    gboolean is_short = piece.bytes < writer->chunk_bytes;
    note_written(writer, i, writer->chunk_bytes, end, written);
    if (!is_short && i + 1 < chunks)
      continue;
    gsize run_end = piece.offset + piece.bytes;
    if (!gf_output_file_write(file, run_address, records + run_offset, run_end - run_offset,
                              error) ||
        (is_short && !gf_output_file_write(file, *end - 1, "", 1, error)))
      return FALSE;
    run_offset = run_end;
    run_address = *end;
  }
  return TRUE;
}

#ifdef HAVE_ZLIB

typedef struct {
  const GfChunkWriter *writer;
  const guint8 *records;
  gsize first;
} Round;

static void compress_chunk(gpointer data, gsize index, int worker) {
  const Round *round = data;
  const GfChunkWriter *writer = round->writer;
  Slot *slot = &writer->slots[index];
  gsize bytes = writer->chunk_bytes, size = gf_format_size(writer->array.format);
  uLongf room = compressBound(bytes);
  if (!slot->plain)
    *slot = (Slot){.plain = g_malloc(room), .shuffled = g_malloc(bytes)};
  Piece piece = find_piece(writer, round->first + index);
  const guint8 *from = round->records + piece.offset;
  if (piece.bytes < bytes) {
    from = memcpy(slot->plain, from, piece.bytes);
    memset(slot->plain + piece.bytes, 0, bytes - piece.bytes);
  }
  gf_shuffle_bytes(from, slot->shuffled, bytes / size, size);
  int status = compress2(slot->plain, &room, slot->shuffled, bytes, GF_HDF5_GZIP_LEVEL);
  slot->bytes = status == Z_OK ? room : 0;
}

static gboolean write_gzip(const GfChunkWriter *writer, const guint8 *records, gsize chunks,
                           GfOutputFile *file, guint64 *end, GArray *written, GError **error) {
  for (gsize first = 0; first < chunks; first += writer->slot_count) {
    gsize count = MIN(chunks - first, writer->slot_count);
    gf_parallel_for(count, compress_chunk, &(Round){writer, records, first});
    for (gsize i = 0; i < count; i++) {
      const Slot *slot = &writer->slots[i];
      if (slot->bytes == 0)
        return gf_fail(error, GF_ERROR_MEMORY, "gzip ran out of memory. Set compression=none");
      if (!gf_output_file_write(file, *end, slot->plain, slot->bytes, error))
        return FALSE;
      note_written(writer, first + i, slot->bytes, end, written);
    }
  }
  return TRUE;
}

#endif

#ifdef HAVE_LZ4

/* Parts are counted through all the chunks. */
typedef struct {
  const GfChunkWriter *writer;
  const GfRecords *records;
  gsize parts_in_chunk, first;
} Packing;

/* The source's own chunk of a record, if it can stand in the file as it is. */
static GBytes *find_ready_chunk(const GfRecords *records, gsize index, GfFormat format,
                                gsize record_bytes) {
  const GfPackedFrames *packed = records->packed;
  gboolean fits = packed && packed->count == records->count && record_bytes <= LARGEST_CHUNK &&
                  packed->frame_bytes == record_bytes &&
                  packed->element_size == gf_hdf5_bitshuffle_element(format);
  GBytes *ready = fits ? packed->frames[index].chunk : NULL;
  return ready && gf_bslz4_is_portable(ready, record_bytes) ? ready : NULL;
}

static void pack_part(gpointer data, gsize index, int worker) {
  const Packing *packing = data;
  const GfChunkWriter *writer = packing->writer;
  Slot *slot = &writer->slots[index];
  if (!slot->plain)
    *slot = (Slot){.plain = g_malloc(GF_BSLZ4_HEADER_BYTES + gf_bslz4_bound(BSLZ4_PART_BYTES)),
                   .shuffled = g_malloc(BSLZ4_PART_BYTES)};
  gsize part = packing->first + index, start = part % packing->parts_in_chunk * BSLZ4_PART_BYTES;
  Piece piece = find_piece(writer, part / packing->parts_in_chunk);
  gsize bytes = MIN(BSLZ4_PART_BYTES, writer->chunk_bytes - start);
  start = MIN(start, piece.bytes);
  const guint8 *from = packing->records->data + piece.offset + start;
  if (piece.bytes - start < bytes)
    from = memcpy(memset(slot->shuffled, 0, bytes), from, piece.bytes - start);
  slot->bytes = start == 0 ? GF_BSLZ4_HEADER_BYTES : 0;
  if (start == 0)
    gf_bslz4_put_header(slot->plain, writer->chunk_bytes);
  slot->bytes += gf_bslz4_pack(from, bytes, gf_hdf5_bitshuffle_element(writer->array.format),
                               slot->plain + slot->bytes);
}

/* Packs and writes the chunks from `first` up to `last`, which is not among them. */
static gboolean pack_chunks(Packing packing, gsize first, gsize last, GfOutputFile *file,
                            guint64 *end, GArray *written, GError **error) {
  const GfChunkWriter *writer = packing.writer;
  gsize parts = packing.parts_in_chunk, so_far = 0; /* of the chunk under way */
  for (packing.first = first * parts; packing.first < last * parts;
       packing.first += writer->slot_count) {
    gsize count = MIN(last * parts - packing.first, writer->slot_count);
    gf_parallel_for(count, pack_part, &packing);
    for (gsize i = 0; i < count; i++) {
      const Slot *slot = &writer->slots[i];
      if (!gf_output_file_write(file, *end + so_far, slot->plain, slot->bytes, error))
        return FALSE;
      so_far += slot->bytes;
      if ((packing.first + i + 1) % parts == 0) {
        note_written(writer, (packing.first + i) / parts, so_far, end, written);
        so_far = 0;
      }
    }
  }
  return TRUE;
}

static gboolean write_bslz4(const GfChunkWriter *writer, const GfRecords *records, gsize chunks,
                            GfOutputFile *file, guint64 *end, GArray *written, GError **error) {
  Packing packing = {writer, records, gf_divide_up(writer->chunk_bytes, BSLZ4_PART_BYTES), 0};
  gsize done = 0;
  for (gsize chunk = 0; chunk < chunks; chunk++) {
    GBytes *ready = find_ready_chunk(records, chunk, writer->array.format, writer->record_bytes);
    if (!ready)
      continue;
    gsize bytes;
    gconstpointer data = g_bytes_get_data(ready, &bytes);
    if (!pack_chunks(packing, done, chunk, file, end, written, error) ||
        !gf_output_file_write(file, *end, data, bytes, error))
      return FALSE;
    note_written(writer, chunk, bytes, end, written);
    done = chunk + 1;
  }
  return pack_chunks(packing, done, chunks, file, end, written, error);
}

#endif

gboolean gf_chunks_are_ready(const GfFrameInfo *record, GfCompression compression,
                             const GfRecords *records) {
#ifdef HAVE_LZ4
  gsize ready = 0;
  while (ready < records->count &&
         find_ready_chunk(records, ready, record->format, gf_frame_bytes(record)))
    ready++;
  return compression == GF_COMPRESSION_BSLZ4 && ready == records->count;
#else
  return FALSE;
#endif
}

gboolean gf_chunk_writer_write(GfChunkWriter *writer, const GfRecords *records, GfOutputFile *file,
                               guint64 *end, GArray *written, GError **error) {
  gsize chunks = records->count * writer->chunks_in_record;
#ifdef HAVE_ZLIB
  if (writer->array.compression == GF_COMPRESSION_GZIP)
    return write_gzip(writer, records->data, chunks, file, end, written, error);
#endif
#ifdef HAVE_LZ4
  if (writer->array.compression == GF_COMPRESSION_BSLZ4)
    return write_bslz4(writer, records, chunks, file, end, written, error);
#endif
  return write_plain(writer, records->data, chunks, file, end, written, error);
}
