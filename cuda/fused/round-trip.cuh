/* A block's lines through a filter, a change and the filter's inverse, with no visit to memory.
 *
 * The stages and the shared memory are those of lines.cuh, but each stage's twiddles come before
 * its butterflies, and so ride on them. Only forward transforms are used: one between two swaps of
 * the real and imaginary parts is an inverse one. So each half of the trip gives the filtered lines
 * with their parts swapped, and the same code, run on those, undoes the filter.
 *
 * The halves are turns of one loop, since two passes run side by side and share the instruction
 * cache. */
#pragma once

#include "cuda/fused/chains.cuh"
#include "cuda/fused/streaming.cuh"
#include "cuda/fused/twisted-dft.cuh"

DEVICE GfComplex swapped(GfComplex z) {
  return gf_complex(z.im, z.re);
}

template <const LineLayout &LAYOUT> class RoundTrip {
  using Block = Lines<LAYOUT, true, int>;
  static constexpr int OUTER = Block::OUTER, MIDDLE = Block::MIDDLE, INNER = Block::INNER;
  static constexpr int RUN = Block::RUN, SPACING = Block::SPACING, LINES = Block::LINES;
  static constexpr int AT_ONCE = Block::THREADS / LINES; /* butterflies of a line */
  static constexpr bool HALVES_TWISTS = twists_are_halved(LAYOUT);
  static_assert(Block::THREADS % LINES == 0);

public:
  using Samples = GfComplex[OUTER];

  /* `transfer` is H, as gf_paired_place has it where the inner radix is even. The steps are:
   * - `prepare()`, which asks for what comes later. Only there may threads take different branches:
   *   within the loop, that keeps the compiler from overlapping stores with arithmetic.
   * - `load_line`, `change_line` and `store_line`, which each take a line, a place, and the samples
   *   at place + k * RUN.
   * - `borrows()` and `borrow()`. A pass that borrows has a thread for each place, and so has
   *   all of the lines in registers during the change. Before that, every thread may start copies
   *   into their shared memory, and the change sees those. */
  template <typename Steps>
  DEVICE static void run(const Steps &steps, const GfComplex *twists, const GfComplex *transfer) {
    if constexpr (MIDDLE == 1 && OUTER % INNER == 0 && AT_ONCE == RUN)
      run_by_transforms(steps, {twists, transfer});
    else if constexpr (AT_ONCE == RUN)
      run_in_registers(steps, {twists, transfer});
    else
      run_by_filters(steps, {twists, transfer});
  }

  /* Shares COUNT butterflies of each line out among the threads. */
  template <int COUNT, typename Body> DEVICE static void for_butterflies(Body body) {
    for_turns<COUNT>([&](int line, Spot<int> i, bool has_one) {
      if (has_one)
        body(line, i);
    });
  }

private:
  struct Tables {
    const GfComplex *twists, *transfer;

    DEVICE Tables anew(int turn) const {
      return {twists + hidden_zero(turn), transfer + hidden_zero(turn)};
    }
  };

  template <int COUNT, typename Body> DEVICE static void for_turns(Body body) {
    unsigned thread = threadIdx.x;
    __builtin_assume(thread < Block::THREADS);
    int line = (int)(thread % LINES), i = (int)(thread / LINES);
    UNROLLED for (int first = 0; first < COUNT; first += AT_ONCE)
        body(line, Spot<int>(i, first), first + AT_ONCE <= COUNT || first + i < COUNT);
  }

  template <TwistedStage STAGE, int RADIX>
  DEVICE static void twist(GfComplex (&v)[RADIX], Tables tables, Spot<int> set) {
    enum { PAIRS = (twist_count(RADIX, HALVES_TWISTS) + 1) / 2 };
    constexpr int SETS = twist_sets(LAYOUT, STAGE);
    constexpr int START = twist_pairs_before(LAYOUT, STAGE);
    const float4 *pairs = as_one_value((const float4 *)tables.twists + (unsigned)set.first);
    GfComplex w[2 * PAIRS];
    UNROLLED for (int k = 0; k < 2 * PAIRS; k += 2) {
      float4 pair = __ldg(pairs + (START + set.offset + k / 2 * SETS));
      w[k] = gf_complex(pair.x, pair.y);
      w[k + 1] = gf_complex(pair.z, pair.w);
    }
    twisted_dft<HALVES_TWISTS>(v, w);
  }

  /* A spectrum with its parts swapped takes these for H. */
  DEVICE static void load_conjugates(GfComplex (&h)[INNER], Tables tables, Spot<int> i) {
    if constexpr (INNER % 2 == 0) {
      const float4 *pairs = as_one_value((const float4 *)tables.transfer + (unsigned)i.first);
      UNROLLED for (int k = 0; k < INNER / 2; k++) {
        float4 pair = __ldg(pairs + (i.offset + k * SPACING));
        h[k] = gf_complex(pair.x, -pair.y);
        h[k + INNER / 2] = gf_complex(pair.z, -pair.w);
      }
    } else {
      const GfComplex *first = as_one_value(tables.transfer + (unsigned)i.first);
      UNROLLED for (int k = 0; k < INNER; k++) h[k] =
          gf_conjugate(load_constant(first + (i.offset + k * SPACING)));
    }
  }

  DEVICE static GfComplex &at(int line, int run, Spot<int> place) {
    return (&Block::at(line, run, place.first))[place.offset * LINES];
  }

  /* A butterfly of the middle or the inner stage has a run, and a number within it. */
  DEVICE static int run_of(Spot<int> i) {
    return (int)((unsigned)i.in_steps_of(OUTER).first % OUTER);
  }

  DEVICE static Spot<int> number_of(Spot<int> i) {
    i = i.in_steps_of(OUTER);
    return {(int)((unsigned)i.first / OUTER), i.offset / OUTER};
  }

  template <TwistedStage STAGE> DEVICE static void middle_stage(Tables tables) {
    __syncthreads();
    if constexpr (MIDDLE > 1) {
      for_butterflies<OUTER * INNER>([&](int line, Spot<int> i) {
        Spot<int> place = number_of(i);
        auto own = [&](int k) -> GfComplex & {
          return at(line, run_of(i), {place.first, place.offset + k * INNER});
        };
        GfComplex v[MIDDLE];
        UNROLLED for (int k = 0; k < MIDDLE; k++) v[k] = own(k);
        twist<STAGE>(v, tables, STAGE == TWISTS_MIDDLE_OUT ? Spot<int>(run_of(i)) : place);
        UNROLLED for (int k = 0; k < MIDDLE; k++) own(k) = v[k];
      });
      __syncthreads();
    }
  }

  DEVICE static void inner_stages(Tables tables) {
    for_butterflies<SPACING>([&](int line, Spot<int> i) {
      Spot<int> number = number_of(i);
      auto own = [&](int k) -> GfComplex & {
        return at(line, run_of(i), {number.first * INNER, number.offset * INNER + k});
      };
      GfComplex v[INNER], h[INNER];
      UNROLLED for (int k = 0; k < INNER; k++) v[k] = own(k);
      twist<TWISTS_INNER>(v, tables, i);
      load_conjugates(h, tables, i);
      UNROLLED for (int k = 0; k < INNER; k++) v[k] = swapped(v[k]);
      dft_of_products(v, h, true);
      UNROLLED for (int k = 0; k < INNER; k++) own(k) = v[k];
    });
  }

  template <typename Steps> DEVICE static void lend(const Steps &steps) {
    if (steps.borrows()) {
      __syncthreads();
      steps.borrow();
    }
  }

  template <typename Steps> DEVICE static void await_borrower(const Steps &steps) {
    if (steps.borrows()) {
      await_copies_to_shared();
      __syncthreads();
    }
  }

  /* Each turn of the loop ends one filter and begins the next. */
  template <typename Steps> DEVICE static void run_by_filters(const Steps &steps, Tables given) {
    steps.prepare();
#pragma unroll 1
    for (int done = 0;; done++) {
      Tables tables = given.anew(done);
      for_turns<RUN>([&](int line, Spot<int> place, bool works) {
        Samples v;
        if (done == 0) {
          if (works)
            steps.load_line(line, place, v);
        } else {
          UNROLLED for (int k = 0; k < OUTER; k++) if (works) v[k] = at(line, k, place);
          if (done == 1)
            lend(steps);
          if (works)
            twist<TWISTS_OUTER>(v, tables, place);
          if (done == 2) {
            if (works)
              steps.store_line(line, place, v);
            return;
          }
          await_borrower(steps);
          if (works)
            steps.change_line(line, place, v);
        }
        if (works)
          dft(v);
        if (steps.borrows())
          __syncthreads();
        UNROLLED for (int k = 0; k < OUTER; k++) if (works) at(line, k, place) = v[k];
      });
      if (done == 2)
        return;
      middle_stage<TWISTS_MIDDLE_OUT>(tables);
      inner_stages(tables);
      middle_stage<TWISTS_MIDDLE_BACK>(tables);
    }
  }

  /* With a thread for each place, its samples stay in registers from one filter to the next. */
  template <typename Steps> DEVICE static void run_in_registers(const Steps &steps, Tables given) {
    for_butterflies<RUN>([&](int line, Spot<int> place) {
      Samples v;
      steps.load_line(line, place, v);
      steps.prepare();
      int last = 1 + hidden_zero((int)blockIdx.z); /* or the loop would be unrolled after all */
#pragma unroll 1
      for (int filter = 0; filter <= last; filter++) {
        Tables tables = given.anew(filter);
        dft(v);
        if (steps.borrows())
          __syncthreads();
        UNROLLED for (int k = 0; k < OUTER; k++) at(line, k, place) = v[k];
        middle_stage<TWISTS_MIDDLE_OUT>(tables);
        inner_stages(tables);
        middle_stage<TWISTS_MIDDLE_BACK>(tables);
        UNROLLED for (int k = 0; k < OUTER; k++) v[k] = at(line, k, place);
        if (filter < last)
          lend(steps);
        twist<TWISTS_OUTER>(v, given.anew(filter + 2), place);
        if (filter < last) {
          await_borrower(steps);
          steps.change_line(line, place, v);
        }
      }
      steps.store_line(line, place, v);
    });
  }

  /* With such radices a thread ends a transform with the frequencies place + k * RUN, which are
   * the very positions that it began with. So all four transforms are the same code. */
  template <typename Steps> DEVICE static void run_by_transforms(const Steps &steps, Tables given) {
    constexpr int PARTS = OUTER / INNER;
    for_butterflies<RUN>([&](int line, Spot<int> place) {
      Samples v;
      steps.load_line(line, place, v);
      steps.prepare();
#pragma unroll 1
      for (int transform = 0;; transform++) {
        Tables tables = given.anew(transform);
        dft(v);
        __syncthreads();
        UNROLLED for (int k = 0; k < OUTER; k++) at(line, k, place) = v[k];
        __syncthreads();
        GfComplex parts[PARTS][INNER];
        UNROLLED for (int k = 0; k < OUTER; k++) parts[k / INNER][k % INNER] =
            at(line, place + k / INNER * RUN, {0, k % INNER});
        if (transform == 1)
          lend(steps);
        UNROLLED for (int p = 0; p < PARTS; p++)
            twist<TWISTS_INNER>(parts[p], tables, {place, p * RUN});
        UNROLLED for (int k = 0; k < OUTER; k++) v[k] = parts[k % PARTS][k / PARTS];
        if (transform == 3)
          break;
        if (transform == 1) {
          await_borrower(steps);
          steps.change_line(line, place, v);
          continue;
        }
        UNROLLED for (int p = 0; p < PARTS; p++) {
          GfComplex h[INNER];
          load_conjugates(h, tables, {place, p * RUN});
          UNROLLED for (int k = 0; k < INNER; k++) v[k * PARTS + p] =
              gf_multiply(swapped(v[k * PARTS + p]), h[k]);
        }
      }
      steps.store_line(line, place, v);
    });
  }
};
