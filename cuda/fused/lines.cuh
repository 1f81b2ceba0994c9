/* Transforms of a block's lines in shared memory.
 *
 * The forward transform decimates in frequency and the inverse in time, both in place. So nothing
 * is ever reordered, a stage needs one barrier, and the last forward stage, the product with H and
 * the first inverse stage are one step in registers.
 *
 * Sample j + k * RUN of a line starts in run k at place j. After the forward transform, run a holds
 * frequency a + OUTER * (b + MIDDLE * c) at place b * INNER + c. */
#pragma once

#include "cuda/fused/dft.cuh"
#include "cuda/fused/line-layout.h"

extern __shared__ GfComplex shared_lines[];

/* Hides from the compiler that it has seen this value, or it would keep the first stage's wide
 * positions in registers until the last, and spill. */
DEVICE int afresh(int value) {
  asm volatile("" : "+r"(value)); // NOLINT(portability-no-assembler): it has no instruction
  return value;
}

/* Keeps the compiler from folding offsets into this address, so that they all share it. */
template <typename Item> DEVICE Item *as_one_value(Item *address) {
  asm("" : "+l"(address)); // NOLINT(portability-no-assembler): it has no instruction
  __builtin_assume(__isGlobal(address));
  return address;
}

DEVICE GfComplex load_constant(const GfComplex *from) {
  RealPair z = __ldg((const RealPair *)from);
  return gf_complex(z.x, z.y);
}

/* A position in a line: the thread's first, and an offset that unrolling makes a constant. Kept
 * apart, they leave the thread one address to work out, which the compiler does not find alone. */
template <typename Integer> struct Spot {
  Integer first, offset;

  // NOLINTBEGIN(misc-explicit-constructor): it stands in for an integer
  DEVICE Spot(Integer first, Integer offset = 0) : first(first), offset(offset) {}

  DEVICE operator Integer() const {
    return first + offset;
  }
  // NOLINTEND(misc-explicit-constructor)

  /* The same position, with an offset that `step` divides. */
  DEVICE Spot in_steps_of(int step) const {
    return offset % step == 0 ? *this : Spot(first + offset);
  }
};

/* See input.cuh. */
enum GapMode { IGNORES_GAPS, WATCHES_FOR_GAPS, FILLS_GAPS };

/* Columns are INTERLEAVED: neighbouring threads take neighbouring lines, and so read neighbouring
 * pixels. For rows they take neighbouring samples; but to begin an inverse transform of rows that
 * lie in bands, column by column, they go through the BAND first. */
template <const LineLayout &LAYOUT, bool INTERLEAVED, typename Position, int BAND = 1,
          bool TAKES_PAIRS = false>
struct Lines {
  static constexpr int OUTER = LAYOUT.outer, MIDDLE = LAYOUT.middle, INNER = LAYOUT.inner;
  static constexpr int LINES = LAYOUT.lines, THREADS = LAYOUT.threads;
  static constexpr int LENGTH = OUTER * MIDDLE * INNER, RUN = MIDDLE * INNER;
  static constexpr int PITCH = line_run_pitch(LAYOUT), STEP = LAYOUT.twiddle_step;
  /* A band's lines share the 16 banks out. */
  static constexpr int LINE_PITCH =
      OUTER * PITCH + (BAND > 1 ? (16 / BAND - OUTER * PITCH) & 15 : 0);
  /* For filter_real_pairs, each half of the lines is interleaved by itself, and the second lies
   * half of the banks further on. Then a stage that takes one half has no conflict. */
  static constexpr bool IN_HALVES = TAKES_PAIRS && INTERLEAVED && LINES > 1;
  static constexpr int BANKS = 128 / sizeof(GfComplex), HALF = LINES / 2;
  static constexpr int HALF_PITCH =
      (HALF * OUTER * PITCH + BANKS / 2 - 1) / BANKS * BANKS + BANKS / 2;

  const GfComplex *twiddles;
  GapMode gap_mode = IGNORES_GAPS;
  mutable GfReal taint = 0; /* NaN once the thread has seen that a line is spoilt */

  DEVICE static GfComplex &at(int line, int run, int place) {
    int sample = run * PITCH + place;
    if constexpr (IN_HALVES)
      return shared_lines[(unsigned)line / HALF * HALF_PITCH + (unsigned)line % HALF +
                          sample * HALF];
    return shared_lines[INTERLEAVED ? sample * LINES + line : line * LINE_PITCH + sample];
  }

  /* Shares COUNT butterflies in each of the first USED lines out among the threads. */
  template <int COUNT, int USED, typename Body> DEVICE static void for_butterflies(Body body) {
    unsigned thread = threadIdx.x;
    __builtin_assume(thread < THREADS);
    UNROLLED for (int first = 0; first < COUNT * USED; first += THREADS) {
      unsigned i = first + thread;
      if (first + THREADS <= COUNT * USED || i < COUNT * USED)
        body(INTERLEAVED ? i % USED : i / COUNT, INTERLEAVED ? i / USED : i % COUNT);
    }
  }

  /* Reading every twiddle would crowd the path to shared memory, and making them all from the
   * first would cost accuracy: each is read, or is one product of two that are. */
  template <int RADIX, int COUNT>
  DEVICE static void load_twiddles(const GfComplex *column, GfComplex (&w)[RADIX]) {
    UNROLLED for (int k = 1; k < RADIX; k++) {
      w[k] = k < STEP || k % STEP == 0 ? load_constant(column + (size_t)k * COUNT)
                                       : gf_multiply(w[k % STEP], w[k - k % STEP]);
    }
  }

  template <int COUNT, int RADIX>
  DEVICE static void step_forward(GfComplex (&v)[RADIX], const GfComplex *column) {
    GfComplex w[RADIX];
    load_twiddles<RADIX, COUNT>(column, w);
    dft(v);
    UNROLLED for (int k = 1; k < RADIX; k++) v[k] = gf_multiply(v[k], w[k]);
  }

  template <int COUNT, int RADIX>
  DEVICE static void step_back(GfComplex (&v)[RADIX], const GfComplex *column) {
    GfComplex w[RADIX];
    load_twiddles<RADIX, COUNT>(column, w);
    UNROLLED for (int k = 1; k < RADIX; k++) v[k] = gf_multiply(v[k], gf_conjugate(w[k]));
    inverse_dft(v);
  }

  template <bool FORWARD, int USED> DEVICE void middle_stage() const {
    __syncthreads();
    if constexpr (MIDDLE > 1) {
      for_butterflies<OUTER * INNER, USED>([&](int line, unsigned i) {
        int run = i % OUTER, place = i / OUTER;
        /* Doubles, or watching, leave no room to keep the forward stage's twiddles in registers. */
        if (!FORWARD && (GF_IN_DOUBLE || gap_mode == WATCHES_FOR_GAPS))
          place = afresh(place);
        GfComplex v[MIDDLE];
        UNROLLED for (int k = 0; k < MIDDLE; k++) v[k] = at(line, run, place + k * INNER);
        if constexpr (FORWARD)
          step_forward<INNER>(v, twiddles + LENGTH + place);
        else
          step_back<INNER>(v, twiddles + LENGTH + place);
        UNROLLED for (int k = 0; k < MIDDLE; k++) at(line, run, place + k * INNER) = v[k];
      });
      __syncthreads();
    }
  }

  /* After a pass's last barrier, every sample has gone into the first INNER places of its line, and
   * into the very first if that holds a WHOLE transform. So each warp can see there if a load was
   * not finite. It looks before its stores, behind which these reads would have to queue. */
  template <bool WHOLE> DEVICE void look_for_gaps() const {
    constexpr unsigned PLACES = LINES * (WHOLE ? 1 : INNER), WARP = 32;
    UNROLLED for (unsigned first = 0; first < PLACES; first += WARP) {
      unsigned i = (first + threadIdx.x % WARP) % PLACES;
      if (gap_mode == WATCHES_FOR_GAPS)
        taint =
            GF_MATH(fma)(at(i % LINES, 0, i / LINES).re + at(i % LINES, 0, i / LINES).im, 0, taint);
    }
  }

  /* All warps agree. */
  DEVICE bool any_is_spoilt() const {
    return __any_sync(~0U, taint != 0);
  }

  /* All of the forward transform but its inner stage. `load(line, position)` gives a sample. */
  template <int USED = LINES, typename Load> DEVICE void begin_forward(Load load) const {
    for_butterflies<RUN, USED>([&](int line, int place) {
      GfComplex v[OUTER];
      /* Loads that fill would take too many registers if they were all in flight. */
#pragma unroll 1
      for (int k = 0; gap_mode == FILLS_GAPS && k < OUTER; k++)
        at(line, k, place) = load(line, Spot<Position>(place + Position{k} * RUN));
      UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
          gap_mode == FILLS_GAPS ? at(line, k, place)
                                 : load(line, Spot<Position>(place, Position{k} * RUN));
      step_forward<RUN>(v, twiddles + place);
      UNROLLED for (int k = 0; k < OUTER; k++) at(line, k, place) = v[k];
    });
    middle_stage<true, USED>();
  }

  /* Butterfly i of the inner stage has the frequencies i + k * SPACING. */
  static constexpr int SPACING = OUTER * MIDDLE;

  DEVICE static void inner_forward(int line, unsigned i, GfComplex (&v)[INNER]) {
    UNROLLED for (int k = 0; k < INNER; k++) v[k] = at(line, i % OUTER, i / OUTER * INNER + k);
    dft(v);
  }

  DEVICE static void inner_back(int line, unsigned i, GfComplex (&v)[INNER]) {
    inverse_dft(v);
    UNROLLED for (int k = 0; k < INNER; k++) at(line, i % OUTER, i / OUTER * INNER + k) = v[k];
  }

  DEVICE void outer_back(int line, int place, GfComplex (&v)[OUTER]) const {
    UNROLLED for (int k = 0; k < OUTER; k++) v[k] = at(line, k, place);
    step_back<RUN>(v, twiddles + place);
  }

  /* The inverse transform after its middle stage. `store(line, position, sample)` takes each. */
  template <typename Store> DEVICE void end_inverse(Store store) const {
    end_inverse([&](int line, int place, GfComplex(&v)[OUTER]) { outer_back(line, place, v); },
                store);
  }

  /* The same, times a factor of the thread's own, which rides on the twiddles for a third of the
   * cost. */
  template <typename Store> DEVICE void end_inverse_scaled(GfComplex factor, Store store) const {
    end_inverse(
        [&](int line, int place, GfComplex(&v)[OUTER]) {
          GfComplex w[OUTER] = {factor};
          UNROLLED for (int k = 1; k < OUTER; k++) {
            int known = k < STEP ? 0 : k % STEP;
            w[k] = gf_multiply(w[known], gf_conjugate(load_constant(twiddles + place +
                                                                    (size_t)(k - known) * RUN)));
          }
          UNROLLED for (int k = 0; k < OUTER; k++) v[k] = gf_multiply(at(line, k, place), w[k]);
          inverse_dft(v);
        },
        store);
  }

  template <typename Stage, typename Store>
  DEVICE static void end_inverse(Stage outer_stage, Store store) {
    for_butterflies<RUN, LINES>([&](int line, int place) {
      GfComplex v[OUTER];
      if constexpr (sizeof(Position) > sizeof(int))
        place = afresh(place);
      if constexpr (GF_IN_DOUBLE && LINES > 1)
        line = afresh(line);
      outer_stage(line, place, v);
      UNROLLED for (int k = 0; k < OUTER; k++)
          store(line, Spot<Position>(place, Position{k} * RUN), v[k]);
    });
  }

  /* The inverse transform after its inner stage. */
  template <typename Store> DEVICE void finish_inverse(Store store) const {
    middle_stage<false, LINES>();
    look_for_gaps<true>();
    end_inverse(store);
  }

  template <typename Load, typename Store> DEVICE void forward(Load load, Store store) const {
    begin_forward(load);
    look_for_gaps<false>();
    for_butterflies<SPACING, LINES>([&](int line, int i) {
      GfComplex v[INNER];
      inner_forward(line, i, v);
      UNROLLED for (int k = 0; k < INNER; k++)
          store(line, Spot<Position>(i, Position{k} * SPACING), v[k]);
    });
  }

  template <typename Load> DEVICE static void begin_inverse(Load load) {
    for_butterflies<SPACING * BAND, LINES / BAND>([&](int band, unsigned in_band) {
      int line = band * BAND + (int)(in_band % BAND), i = (int)(in_band / BAND);
      GfComplex v[INNER];
      UNROLLED for (int k = 0; k < INNER; k++) v[k] =
          load(line, Spot<Position>(i, Position{k} * SPACING));
      inner_back(line, i, v);
    });
  }

  template <typename Load, typename Store> DEVICE void inverse(Load load, Store store) const {
    begin_inverse(load);
    finish_inverse(store);
  }

  /* ifft(fft(line) * H), where `transfer(line, frequency)` gives H. */
  template <typename Load, typename Transfer, typename Store>
  DEVICE void filter(Load load, Transfer transfer, Store store) const {
    begin_forward(load);
    for_butterflies<SPACING, LINES>([&](int line, int i) {
      GfComplex v[INNER];
      inner_forward(line, i, v);
      UNROLLED for (int k = 0; k < INNER; k++) v[k] =
          gf_multiply(v[k], transfer(line, Spot<Position>(i, Position{k} * SPACING)));
      inner_back(line, i, v);
    });
    finish_inverse(store);
  }

  /* The same for real lines and one even H, in three transforms for two lines rather than four.
   * Re H and Im H each keep a real line real, so two lines can pass through them as the parts of a
   * complex one. `load(pair, position)` gives that of lines 2 * pair and 2 * pair + 1, and
   * `store(pair, position, first, second)` takes their results. In double, `store` is as ever. */
  template <typename Load, typename Transfer, typename Store>
  DEVICE void filter_real_pairs(Load load, Transfer transfer, Store store) const {
    constexpr int PAIRS = LINES / 2;
    begin_forward<PAIRS>(load);
    for_butterflies<SPACING, PAIRS>([&](int pair, int i) {
      GfComplex by_real[INNER], by_imaginary[INNER], h[INNER];
      UNROLLED for (int k = 0; k < INNER; k++) h[k] =
          transfer(pair, Spot<Position>(i, Position{k} * SPACING));
      inner_forward(pair, i, by_real);
      UNROLLED for (int k = 0; k < INNER; k++) {
        by_imaginary[k] = gf_scale(by_real[k], h[k].im);
        by_real[k] = gf_scale(by_real[k], h[k].re);
      }
      inner_back(pair, i, by_real);
      inner_back(PAIRS + pair, i, by_imaginary);
    });
    middle_stage<false, LINES>();
    look_for_gaps<true>();
    if constexpr (GF_IN_DOUBLE)
      end_pairs_by_neighbours(store);
    else
      end_pairs(store);
  }

  template <typename Store> DEVICE void end_pairs(Store store) const {
    constexpr int PAIRS = LINES / 2;
    for_butterflies<RUN, PAIRS>([&](int pair, int place) {
      GfComplex re[OUTER], im[OUTER];
      outer_back(pair, place, re);
      outer_back(PAIRS + pair, place, im);
      UNROLLED for (int k = 0; k < OUTER; k++) {
        store(pair, Spot<Position>(place, Position{k} * RUN), gf_complex(re[k].re, im[k].re),
              gf_complex(re[k].im, im[k].im));
      }
    });
  }

  /* No thread has the registers for both of a pair's lines, so two exchange their parts. The last
   * place is repeated up to a whole warp. */
  template <typename Store> DEVICE void end_pairs_by_neighbours(Store store) const {
    constexpr int PAIRS = LINES / 2, PLACES = (RUN * LINES + 31) / 32 * 32 / LINES;
    static_assert(INTERLEAVED && 32 % LINES == 0);
    for_butterflies<PLACES, LINES>([&](int line, int place) {
      bool is_second = line >= PAIRS;
      place = afresh(PLACES > RUN ? min(place, RUN - 1) : place);
      GfComplex v[OUTER];
      outer_back(line, place, v);
      UNROLLED for (int k = 0; k < OUTER; k++) {
        GfReal other = __shfl_xor_sync(~0U, is_second ? v[k].re : v[k].im, PAIRS);
        store(2 * (line % PAIRS) + is_second, Spot<Position>(place, Position{k} * RUN),
              is_second ? gf_complex(other, v[k].im) : gf_complex(v[k].re, other));
      }
    });
  }
};
