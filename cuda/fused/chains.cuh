/* Several filters of a block's lines, with no visit to memory between them.
 *
 * A thread ends an inverse transform with the very samples that it begins a forward one with, at
 * `place + k * RUN`. So `change(line, place, samples)` alters them in its registers, and needs no
 * barrier. */
#pragma once

#include "cuda/fused/lines.cuh"

/* 0, for a small `turn` of a loop, which not even the assembler can tell. So each turn reads a
 * table with this offset again, where it would all be kept in registers, and spill. */
DEVICE int hidden_zero(int turn) {
  return afresh(turn) >> 8;
}

template <const LineLayout &LAYOUT, bool INTERLEAVED>
struct Chain : Lines<LAYOUT, INTERLEAVED, int> {
  using Base = Lines<LAYOUT, INTERLEAVED, int>;
  using Base::OUTER, Base::INNER, Base::RUN, Base::SPACING, Base::LINES, Base::THREADS;
  using Base::twiddles;
  using Samples = GfComplex[OUTER];
  /* A thread's part of the lines' spectra. */
  using Spectra = GfComplex[(SPACING * LINES + THREADS - 1) / THREADS * INNER];

  DEVICE explicit Chain(const GfComplex *table) : Base{table} {}

  /* `fill(line, place, samples)` gives a thread all of its samples at once. */
  template <typename Fill> DEVICE void forward_to_inner_stage(Fill fill) const {
    Base::template for_butterflies<RUN, LINES>([&](int line, int place) {
      Samples v;
      fill(line, place, v);
      outer_forward(line, place, v);
    });
    this->template middle_stage<true, LINES>();
  }

  /* All but the last stage of ifft(sum of weigh(j, line, frequency, fft(lines j))), for COUNT sets
   * of lines that `load(j, line, position)` gives. */
  template <int COUNT, typename Load, typename Weigh>
  DEVICE void gather(Load load, Weigh weigh) const {
    Spectra sums = {};
#pragma unroll 1
    for (int j = 0; j < COUNT; j++) {
      if (j > 0)
        __syncthreads();
      anew(j).begin_forward([&](int line, Spot<int> p) { return load(j, line, p); });
      for_spectra(sums, [&](int line, int i, GfComplex *sum) {
        GfComplex v[INNER];
        Base::inner_forward(line, i, v);
        UNROLLED for (int k = 0; k < INNER; k++) sum[k] =
            gf_add(sum[k], weigh(j, line, Spot<int>(i, k * SPACING), v[k]));
      });
    }
    for_spectra(sums, [&](int line, int i, const GfComplex *sum) {
      GfComplex v[INNER];
      UNROLLED for (int k = 0; k < INNER; k++) v[k] = sum[k];
      Base::inner_back(line, i, v);
    });
    this->template middle_stage<false, LINES>();
  }

  /* Filters the lines that `fill` gives by each of COUNT tables of H, for
   * `store(j, line, position, sample)`. */
  template <int COUNT, typename Fill, typename Store>
  DEVICE void scatter(const GfComplex *transfers, Fill fill, Store store) const {
    forward_to_inner_stage(fill);
    Spectra spectra;
    for_spectra(spectra, [&](int line, int i, GfComplex *spectrum) {
      GfComplex v[INNER];
      Base::inner_forward(line, i, v);
      UNROLLED for (int k = 0; k < INNER; k++) spectrum[k] = v[k];
    });
#pragma unroll 1
    for (int j = 0; j < COUNT; j++, transfers += Base::LENGTH) {
      if (j > 0)
        __syncthreads();
      for_spectra(spectra, [&](int line, int i, const GfComplex *spectrum) {
        GfComplex v[INNER];
        UNROLLED for (int k = 0; k < INNER; k++) v[k] =
            gf_multiply(spectrum[k], load_constant(transfers + i + (size_t)k * SPACING));
        Base::inner_back(line, i, v);
      });
      anew(j).finish_inverse([&](int line, Spot<int> p, GfComplex u) { store(j, line, p, u); });
    }
  }

private:
  DEVICE Chain anew(int turn) const {
    return Chain(twiddles + hidden_zero(turn));
  }

  DEVICE void outer_forward(int line, int place, Samples &v) const {
    Base::template step_forward<RUN>(v, twiddles + place);
    UNROLLED for (int k = 0; k < OUTER; k++) Base::at(line, k, place) = v[k];
  }

  template <typename Body> DEVICE static void for_spectra(Spectra &spectra, Body body) {
    int turn = 0; /* a constant, once the loop is unrolled */
    Base::template for_butterflies<SPACING, LINES>(
        [&](int line, int i) { body(line, i, &spectra[INNER * turn++]); });
  }
};
