/* The passes of a stack of planes. Once for a frame: transform_input along the rows, and
 * keep_spectrum along the columns. Then for each group of planes: filter_kept along the columns,
 * and tiles_to_output along the rows. */
#pragma once

#include "core/formulas/planes.h"
#include "cuda/fused/passes.cuh"

template <const GfPropagateSpec &SPEC, const LineLayout &LAYOUT, bool COLUMNS>
class PlanePass : public Pass<SPEC, LAYOUT, COLUMNS, spectrum_width(SPEC)> {
  using Base = Pass<SPEC, LAYOUT, COLUMNS, spectrum_width(SPEC)>;
  using Position = typename Base::Position;
  using Base::exists, Base::first_line, Base::given, Base::lines;
  static constexpr int LENGTH = line_length(LAYOUT);

public:
  DEVICE explicit PlanePass(const FusedArguments &arguments) : Base(arguments) {}

  DEVICE void keep_spectrum() const {
    lines.forward([&](int line, Position p) { return this->load_row_spectra(line, p); },
                  [&](int line, Position k, GfComplex u) { *kept(line, k) = u; });
  }

  /* Blocks that run together take the same columns to different planes, so that the spectrum comes
   * from the L2 cache for all but one of them. */
  DEVICE void filter_kept() {
    unsigned block = blockIdx.y * gridDim.x + blockIdx.x, plane = block % gridDim.y;
    first_line = (int)(block / gridDim.y) * LAYOUT.lines;
    const GfComplex *table =
        given.transfer + plane * gf_plane_table_length(SPEC.method, SPEC.padded_width, LENGTH);
    lines.inverse(
        [&](int line, Position k) {
          return gf_multiply(load_constant(kept(line, k)),
                             transfer(table, exists(line) ? first_line + line : 0, k));
        },
        [&](int line, Position p, GfComplex u) {
          if (this->is_kept(line, p))
            *tiled(plane, first_line + line, p - Base::START) = u;
        });
  }

  DEVICE void tiles_to_output() {
    first_line += given.first_row;
    this->output_from(
        [&](int line, Position k) { return *tiled(blockIdx.y, k, first_line + line); });
  }

private:
  /* A block's columns lie together, in the order in which its threads take them. */
  DEVICE GfComplex *kept(int line, Position k) const {
    return given.spectrum + ((size_t)first_line * LENGTH + line) + k * LAYOUT.lines;
  }

  DEVICE GfComplex *tiled(size_t plane, size_t x, size_t y) const {
    constexpr size_t PLANE = tiled_plane_samples(SPEC), BAND = (size_t)Base::PITCH * TILE_HEIGHT;
    size_t across = x / TILE_WIDTH * TILE_WIDTH * TILE_HEIGHT + x % TILE_WIDTH;
    size_t down = y / TILE_HEIGHT * BAND + y % TILE_HEIGHT * TILE_WIDTH;
    return given.between + plane * PLANE + (COLUMNS ? across : down) + (COLUMNS ? down : across);
  }

  DEVICE static GfComplex transfer(const GfComplex *table, int kx, Position ky) {
    if constexpr (SPEC.method == GF_METHOD_FRESNEL)
      return gf_multiply(load_constant(table + kx), load_constant(table + SPEC.padded_width + ky));
    else
      return Base::load_transfer(table, kx, (int)ky);
  }
};
