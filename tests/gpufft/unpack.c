/* gf_op_unpack by itself, on sequences that no packer would choose, and on rubbish that the host
 * would never let through. */
#include "tests/support/support.h"

#include "core/lanes.h"
#include "core/operations/unpack.h"

#define FRAMES 2
#define GUARD 0xa5
#define GUARD_BYTES 64

static const struct {
  int frame_bytes, element_size, block_bytes, misalignment;
} layouts[] = {{2 * 8192 + 1000 + 6, 2, 8192, 0},
               {5000 + 7, 1, 256, 3},
               {2 * 1056 + 28, 4, 1056, 4},
               {32768 + 64, 8, 32768, 0},
               {14, 2, 8192, 0}};

static void put_byte(GByteArray *bytes, guint8 byte) {
  g_byte_array_append(bytes, &byte, 1);
}

static void put_rest_of_length(GByteArray *bytes, int length) {
  for (length -= 15; length >= 0; length -= 255)
    put_byte(bytes, MIN(length, 255));
}

static int random_length(GRand *dice, int most) {
  static const int usual[] = {0, 1, 14, 15, 16, 31, 32, 33, 269, 270, 271};
  int length = g_rand_boolean(dice) ? usual[g_rand_int_range(dice, 0, G_N_ELEMENTS(usual))]
                                    : g_rand_int_range(dice, 0, g_rand_boolean(dice) ? 9 : 700);
  return MIN(length, most);
}

/* Appends an LZ4 block, and leaves what it stands for in `plain`. */
static void invent_block(GRand *dice, GByteArray *bytes, guint8 *plain, int size) {
  for (int made = 0; made < size;) {
    gboolean is_last = size - made < 20;
    int literals = is_last ? size - made : (made == 0) + random_length(dice, size - made - 13);
    int match = is_last ? 4 : 4 + random_length(dice, size - made - literals - 9);
    put_byte(bytes, MIN(literals, 15) << 4 | MIN(match - 4, 15));
    put_rest_of_length(bytes, literals);
    for (int i = 0; i < literals; i++)
      put_byte(bytes, plain[made++] = g_rand_int(dice));
    if (is_last)
      return;
    int distance = g_rand_boolean(dice) ? made : 1 + random_length(dice, made - 1);
    put_byte(bytes, distance % 256);
    put_byte(bytes, distance / 256);
    put_rest_of_length(bytes, match - 4);
    for (int i = 0; i < match; i++, made++)
      plain[made] = plain[made - distance];
  }
}

/* Returns the input. `expected` starts as zeros. */
static GByteArray *invent_frames(GRand *dice, const GfUnpackSpec *spec, guint8 *expected) {
  int size = (int)spec->element_size, loose = spec->shape.width % (8 * size), piece = 0;
  GByteArray *in = keep(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref);
  g_byte_array_set_size(in, sizeof(guint32) * FRAMES * gf_unpack_pieces(spec));
  guint8 *rows = keep(g_malloc(spec->block_bytes), g_free);
  for (int frame = 0; frame < FRAMES; frame++) {
    for (int left = spec->shape.width - loose, bytes; left > 0; left -= bytes, expected += bytes) {
      bytes = MIN(left, (int)spec->block_bytes);
      ((guint32 *)in->data)[piece++] = in->len;
      g_byte_array_append(in, (guint8[GF_UNPACK_LENGTH_BYTES]){0}, GF_UNPACK_LENGTH_BYTES);
      invent_block(dice, in, rows, bytes);
      for (int i = 0, elements = bytes / size; i < 8 * bytes; i++)
        expected[i % elements * size + i / elements / 8] |= (rows[i / 8] >> i % 8 & 1)
                                                            << i / elements % 8;
    }
    ((guint32 *)in->data)[piece++] = in->len;
    for (int i = 0; i < loose; i++)
      put_byte(in, *expected++ = g_rand_int(dice));
  }
  return in;
}

static GfUnpackSpec spec_of(int row) {
  return (GfUnpackSpec){{GF_UINT8, layouts[row].frame_bytes, 1, FRAMES, GF_SINGLE, GF_GAPS_NONE},
                        layouts[row].element_size,
                        layouts[row].block_bytes};
}

static GfSpan upload(GfStream *stream, const guint8 *data, gsize bytes) {
  GfBlock *block = gf_block_new(device_under_test(), GF_MEMORY_DEVICE, bytes, NULL);
  GfSpan span = gf_span(keep(block, (GDestroyNotify)gf_block_unref), 0);
  fail_unless(gf_stream_copy(stream, span, gf_host_span(data), bytes, NULL));
  return span;
}

/* Returns the frames, having checked the bytes round them. */
static const guint8 *unpack(int row, const GByteArray *in) {
  GfUnpackSpec spec = spec_of(row);
  gsize start = GUARD_BYTES + layouts[row].misalignment;
  gsize end = start + (gsize)FRAMES * spec.shape.width, bytes = end + GUARD_BYTES;
  guint8 *got = memset(keep(g_malloc(bytes), g_free), GUARD, bytes);
  GfStream *stream = keep(gf_stream_new(device_under_test()), (GDestroyNotify)gf_stream_free);
  GfSpan out = upload(stream, got, bytes);
  GfUnpackParameters parameters = {in->len};
  GfJob job = {.in = upload(stream, in->data, in->len),
               .out = gf_span_at(out, start),
               .frames = FRAMES,
               .parameters = &parameters};
  GfLanes *lanes = keep(keep(g_new0(GfLanes, 1), g_free), (GDestroyNotify)gf_lanes_close);
  g_autoptr(GError) error = NULL;
  if (!gf_lanes_open(lanes, device_under_test(), &gf_op_unpack, &spec, &(GfPlanOrigin){0},
                     &error) ||
      !gf_lanes_run(lanes, stream, job, &error) || !gf_stream_read(stream, got, out, bytes, &error))
    fail("%s", error->message);
  for (gsize i = 0; i < GUARD_BYTES; i++)
    fail_unless(got[start - 1 - i] == GUARD && got[end + i] == GUARD);
  return got + start;
}

static void decodes_any_sound_sequences(int row) {
  GRand *dice = keep(g_rand_new_with_seed(row), (GDestroyNotify)g_rand_free);
  GfUnpackSpec spec = spec_of(row);
  gsize bytes = (gsize)FRAMES * spec.shape.width;
  guint8 *expected = keep(g_malloc0(bytes), g_free);
  fail_unless(memcmp(unpack(row, invent_frames(dice, &spec, expected)), expected, bytes) == 0);
}

/* Only the second frame is damaged, in its table or in its chunk, which ends the input. */
static void damage_stays_within_its_frame(int row) {
  GRand *dice = keep(g_rand_new_with_seed(row), (GDestroyNotify)g_rand_free);
  GfUnpackSpec spec = spec_of(row);
  int pieces = (int)gf_unpack_pieces(&spec);
  for (int round = 0; round < 12; round++) {
    guint8 *expected = keep(g_malloc0((gsize)FRAMES * spec.shape.width), g_free);
    GByteArray *in = invent_frames(dice, &spec, expected);
    guint32 *starts = (guint32 *)in->data + pieces;
    const guint32 wild[] = {0, in->len - 3, in->len, in->len + 1, G_MAXINT, G_MAXUINT32 - 2};
    for (guint at = starts[0]; at < in->len; at++)
      if (g_rand_int_range(dice, 0, 1 << round / 2 * 2) == 0)
        in->data[at] = round % 2 ? 255 : g_rand_int(dice);
    if (round % 4 >= 2)
      starts[pieces - 1] = wild[round / 4 * 2 + round % 2];
    fail_unless(memcmp(unpack(row, in), expected, spec.shape.width) == 0);
  }
}

TEST_MAIN(CASES(decodes_any_sound_sequences, layouts),
          CASES(damage_stays_within_its_frame, layouts))
