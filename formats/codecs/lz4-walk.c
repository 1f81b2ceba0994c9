#include "formats/codecs/lz4-walk.h"

#include "core/formulas/lz4.h"
#include "core/operations/unpack.h"

static gboolean is_sound(const guint8 *chunk, const guint32 *start, guint plain_bytes) {
  guint first = start[0] + GF_UNPACK_LENGTH_BYTES;
  GfLz4Block block = {chunk + first, start[1] - first, plain_bytes, 0, 0};
  for (GfLz4Sequence next; gf_lz4_next(&block, &next);)
    if (next.match == 0)
      return TRUE;
  return FALSE;
}

#ifdef __x86_64__

/* One block is a chain of loads that wait for each other, and of branches that cannot be foreseen.
 * So each vector lane takes a block, and a pass over a list of blocks takes a sequence of each. */

#include <immintrin.h>

#define WIDE __attribute__((target("avx512f")))
#define LANES 16
#define ROOM (GF_MOST_WALKED_BLOCKS + LANES)

typedef int Lanes __attribute__((vector_size(LANES * sizeof(int)), aligned(sizeof(int))));

/* As GfLz4Block, but `at` and `end` count from the chunk's start. A step starts at a match's
 * distance, from where one load mostly reaches the next token too. */
typedef struct {
  Lanes at, end, made;
  Lanes match; /* its half of the last token */
} Cursors;

typedef struct {
  int at[ROOM], end[ROOM], made[ROOM], match[ROOM];
  int count;
} List;

typedef struct {
  const guint8 *chunk;
  int plain_bytes;
} Blocks;

typedef struct {
  __mmask16 goes_on, ends, is_long;
} Outcome;

/* Those of the lanes `among` where it holds. */
#define WHERE(among, a, relation, b)                                                               \
  _mm512_mask_cmp_epi32_mask(among, (__m512i)(a), (__m512i)((Lanes){0} + (b)),                     \
                             _MM_CMPINT_##relation)

WIDE GF_INLINE Lanes either(__mmask16 where, Lanes there, Lanes elsewhere) {
  return (Lanes)_mm512_mask_mov_epi32((__m512i)elsewhere, where, (__m512i)there);
}

WIDE GF_INLINE Lanes four_bytes_at(Blocks blocks, __mmask16 among, Lanes at) {
  return (Lanes)_mm512_mask_i32gather_epi32(_mm512_setzero_si512(), among, (__m512i)at,
                                            blocks.chunk, 1);
}

WIDE GF_INLINE void store_together(int *to, __mmask16 among, Lanes values) {
  *(Lanes *)to = (Lanes)_mm512_maskz_compress_epi32(among, (__m512i)values);
}

/* Returns the new count. */
WIDE GF_INLINE int append(List *list, int count, __mmask16 among, Cursors c) {
  store_together(list->at + count, among, c.at);
  store_together(list->end + count, among, c.end);
  store_together(list->made + count, among, c.made);
  store_together(list->match + count, among, c.match);
  return count + __builtin_popcount(among);
}

/* Adds the low byte of `more` to the lengths that go on, and returns those that go on after it. */
WIDE GF_INLINE __mmask16 lengthen(Lanes *length, Cursors *c, __mmask16 going_on, Lanes more) {
  *length = either(going_on, *length + (more & 255), *length);
  c->at = either(going_on, c->at + 1, c->at);
  return WHERE(going_on, more & 255, EQ, 255);
}

/* One that runs past its block leaves `at` there, and so is found out. */
WIDE GF_INLINE void finish_lengths(Blocks blocks, Lanes *length, Cursors *c, __mmask16 going_on) {
  while ((going_on = WHERE(going_on, c->at, LT, c->end))) {
    Lanes word = four_bytes_at(blocks, going_on, c->at);
#pragma GCC unroll 4
    for (int byte = 0; byte < 4; byte++)
      going_on = lengthen(length, c, going_on, word >> 8 * byte);
  }
}

/* The first half of gf_lz4_next, with the token at the start of `word`. A length is long if it has
 * two more bytes or over. Unless it `takes_long` ones, it only tells of them. */
WIDE GF_INLINE Outcome take_literals(Blocks blocks, Cursors *c, __mmask16 sound, Lanes word,
                                     gboolean takes_long) {
  Lanes literals = word >> 4 & 15;
  c->match = word & 15;
  c->at += 1;
  __mmask16 is_long = lengthen(&literals, c, WHERE(sound, literals, EQ, GF_LZ4_GOES_ON), word >> 8);
  if (takes_long) {
    finish_lengths(blocks, &literals, c, is_long);
    is_long = 0;
  }
  c->at += literals;
  c->made += literals;
  sound &= ~is_long;
  return (Outcome){
      WHERE(WHERE(sound, c->at, LT, c->end), c->made, LE, blocks.plain_bytes - GF_LZ4_LAST_MATCH),
      WHERE(WHERE(sound, c->at, EQ, c->end), c->made, EQ, blocks.plain_bytes), is_long};
}

/* Its second half, and then the next sequence's first. */
WIDE GF_INLINE Outcome step(Blocks blocks, Cursors *c, __mmask16 all, gboolean takes_long) {
  Lanes word = four_bytes_at(blocks, all, c->at), distance = word & 0xffff;
  __mmask16 sound = WHERE(WHERE(all, distance, NE, 0), distance, LE, c->made);
  __mmask16 has_more = WHERE(all, c->match, EQ, GF_LZ4_GOES_ON);
  c->at += 2;
  __mmask16 is_long = lengthen(&c->match, c, has_more, word >> 16);
  if (takes_long) {
    finish_lengths(blocks, &c->match, c, is_long);
    is_long = 0;
  }
  c->made += c->match + GF_LZ4_LEAST_MATCH;
  sound = WHERE(sound & ~is_long, c->made, LE, blocks.plain_bytes - GF_LZ4_LAST_LITERALS);
  sound = WHERE(sound, c->at, LT, c->end);
  /* A byte that is beyond the word reads as 255, and so makes its length long. */
  word = takes_long ? four_bytes_at(blocks, sound, c->at)
                    : either(has_more, word >> 24 | 0xff00, word >> 16);
  Outcome outcome = take_literals(blocks, c, sound, word, takes_long);
  outcome.is_long |= is_long;
  return outcome;
}

typedef enum { FIRST_TOKENS, USUAL_STEPS, LONG_STEPS } Pass;

/* Long lengths would hold the other lanes up, so those blocks wait for a pass of their own. Returns
 * FALSE if a block is damaged. */
WIDE GF_INLINE gboolean run_pass(Blocks blocks, Pass pass, List *usual, List *long_ones) {
  const List *from = pass == LONG_STEPS ? long_ones : usual;
  int count = from->count, kept = 0, set_aside = pass == LONG_STEPS ? 0 : long_ones->count;
  __mmask16 damaged = 0;
  for (int i = 0; i < count; i += LANES) {
    __mmask16 all = (1U << MIN(count - i, LANES)) - 1;
    Cursors before = {*(Lanes *)&from->at[i], *(Lanes *)&from->end[i], *(Lanes *)&from->made[i],
                      *(Lanes *)&from->match[i]};
    Cursors c = before;
    Outcome outcome = pass == FIRST_TOKENS
                          ? take_literals(blocks, &c, all, four_bytes_at(blocks, all, c.at), TRUE)
                          : step(blocks, &c, all, pass == LONG_STEPS);
    damaged |= all & ~(outcome.goes_on | outcome.ends | outcome.is_long);
    kept = append(usual, kept, outcome.goes_on, c);
    if (pass == USUAL_STEPS)
      set_aside = append(long_ones, set_aside, outcome.is_long, before);
  }
  usual->count = kept;
  long_ones->count = set_aside;
  return !damaged;
}

/* It reads up to four bytes past a block. */
WIDE static gboolean walk_side_by_side(Blocks blocks, const guint32 *starts, int count) {
  List usual = {.count = count}, long_ones = {0};
  for (int i = 0; i < count; i++) {
    usual.at[i] = (int)starts[i] + GF_UNPACK_LENGTH_BYTES;
    usual.end[i] = (int)starts[i + 1];
  }
  gboolean ok = run_pass(blocks, FIRST_TOKENS, &usual, &long_ones);
  while (ok && usual.count + long_ones.count > 0)
    ok = usual.count > 0 ? run_pass(blocks, USUAL_STEPS, &usual, &long_ones)
                         : run_pass(blocks, LONG_STEPS, &usual, &long_ones);
  return ok;
}

#endif

gboolean gf_lz4_blocks_are_sound(const guint8 *chunk, const guint32 *starts, guint count,
                                 guint plain_bytes) {
  for (guint i = 0; i < count; i++)
    if (starts[i + 1] - starts[i] - GF_UNPACK_LENGTH_BYTES > GF_LZ4_MOST_BYTES)
      return FALSE;
  guint done = 0;
#ifdef __x86_64__
  if (count > LANES && __builtin_cpu_supports("avx512f")) {
    done = count - 1; /* the chunk may end with the last */
    if (!walk_side_by_side((Blocks){chunk, (int)plain_bytes}, starts, (int)done))
      return FALSE;
  }
#endif
  while (done < count && is_sound(chunk, starts + done, plain_bytes))
    done++;
  return done == count;
}
