/* The passes of a stack of planes. Once for a frame: transform_input along the rows, and
 * keep_spectrum along the columns. Then for each group of planes: filter_kept along the columns,
 * and plane_to_output along the rows. Where it can, the kernel of relay.cuh replaces those two. */
#pragma once

#include "core/formulas/planes.h"
#include "cuda/fused/passes.cuh"

template <const GfPropagateSpec &SPEC, const Between &BETWEEN, const LineLayout &LAYOUT,
          bool COLUMNS, const KeptSpectrum &KEPT>
class PlanePass : public Pass<SPEC, BETWEEN, LAYOUT, COLUMNS, KEPT.width> {
  using Base = Pass<SPEC, BETWEEN, LAYOUT, COLUMNS, KEPT.width>;
  using Position = typename Base::Position;
  using Sample = typename Base::Sample;
  using Base::exists, Base::first_line, Base::given, Base::lines;
  static constexpr int LENGTH = line_length(LAYOUT);

public:
  DEVICE PlanePass(const FusedArguments &arguments, GapMode mode) : Base(arguments, mode) {}

  DEVICE void keep_spectrum() const {
    lines.forward([&](int line, Sample p) { return this->load_row_spectra(line, p); },
                  [&](int line, Sample k, GfComplex u) { *kept(line, k) = u; });
  }

  /* A block holds its columns' spectra in registers while it goes through its planes, so that it
   * seldom waits for a load. */
  DEVICE void filter_kept() const {
    using Columns = decltype(lines);
    constexpr int TURNS = (Columns::SPACING * LAYOUT.lines + LAYOUT.threads - 1) / LAYOUT.threads;
    GfComplex held[TURNS * LAYOUT.inner];
    int next = 0; /* a constant, once the loops are unrolled */
    Columns::template for_butterflies<Columns::SPACING, LAYOUT.lines>([&](int line, int i) {
      UNROLLED for (int k = 0; k < LAYOUT.inner; k++) held[next++] =
          *kept(line, Sample(i, k * Columns::SPACING));
    });
    for (int plane = (int)blockIdx.y; plane < given.planes; plane += (int)gridDim.y) {
      const GfComplex *table =
          given.transfer + plane * gf_plane_table_length(SPEC.method, SPEC.padded_width, LENGTH);
      next = 0;
      Columns{given.twiddles + afresh(0)}.inverse(
          [&](int line, Position k) {
            return gf_multiply(held[next++],
                               transfer(table, exists(line) ? first_line + line : 0, k));
          },
          [&](int line, Sample p, GfComplex u) {
            if (this->is_kept(line, p))
              this->between(line, Base::kept_sample(p), plane) = u;
          });
      __syncthreads();
    }
  }

  DEVICE void plane_to_output() {
    first_line += given.first_row;
    this->transform_to_output();
  }

private:
  DEVICE GfComplex *kept(int line, Sample k) const {
    if constexpr (KEPT.paired)
      return given.spectrum +
             kept_place(KEPT, LENGTH, first_line + line, (unsigned)k % (LENGTH / 2)) +
             (k >= LENGTH / 2);
    return given.spectrum + kept_place(KEPT, LENGTH, first_line + line, (unsigned)k.first) +
           k.offset * KEPT.group;
  }

  DEVICE static GfComplex transfer(const GfComplex *table, int kx, Position ky) {
    if constexpr (SPEC.method == GF_METHOD_FRESNEL)
      return gf_multiply(load_constant(table + kx), load_constant(table + SPEC.padded_width + ky));
    else
      return load_from_table<SPEC>(table, kx, (int)ky);
  }
};
