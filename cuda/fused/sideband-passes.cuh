/* The passes that take the sideband of real frames. Only the disc's columns lie between them.
 *
 * transform_rows, filter_columns and transform_to_field give a field of the frame's size.
 * transform_rows and cut_columns give the spectrum of a cropped one. */
#pragma once

#include "cuda/fused/input.cuh"
#include "cuda/fused/sideband-arguments.h"

template <const GfSidebandSpec &SPEC, const LineLayout &LAYOUT, bool COLUMNS> class SidebandPass {
  using Position = long long;
  using BlockLines = Lines<LAYOUT, COLUMNS, Position>;

public:
  Input<SPEC.shape.format, SPEC.shape.width, SPEC.shape.height, SPEC.shape.gaps> input;

  DEVICE SidebandPass(const SidebandArguments &arguments, GapMode mode)
      : input(arguments.in, arguments.gaps, mode), given(arguments),
        lines{arguments.twiddles, mode}, first_line((int)blockIdx.x * LINES) {}

  /* A line is a pair of rows. Telling them apart takes frequencies that different threads hold, so
   * the spectrum goes back to shared memory. */
  DEVICE void transform_rows() const {
    lines.begin_forward([&](int line, Position x) {
      int y = 2 * (first_line + line);
      return gf_complex(load_input(y, x), load_input(y + 1, x));
    });
    BlockLines::template for_butterflies<BlockLines::SPACING, LINES>([&](int line, int i) {
      GfComplex v[LAYOUT.inner];
      BlockLines::inner_forward(line, i, v);
      UNROLLED for (int k = 0; k < LAYOUT.inner; k++) spectrum_at(line, i, k) = v[k];
    });
    __syncthreads();
    lines.template look_for_gaps<true>();
    constexpr int TEAM = LAYOUT.threads / LINES;
    int line = (int)threadIdx.x / TEAM;
    if (line < LINES && 2 * (first_line + line) < HEIGHT)
      store_band(line, (int)threadIdx.x % TEAM, TEAM);
  }

  DEVICE void filter_columns() const {
    int reach = column_reach();
    lines.filter([&](int line, Position y) { return load_column(line, y); },
                 [&](int /*line*/, Position k) {
                   return gf_complex(weight(gf_signed_frequency((int)k, HEIGHT), reach), 0);
                 },
                 [&](int line, Position y, GfComplex u) {
                   if (first_line + line < given.columns)
                     band(y, first_line + line) = u;
                 });
  }

  DEVICE void transform_to_field() const {
    lines.inverse(
        [&](int line, Position k) {
          int column = gf_signed_frequency((int)k, WIDTH) + given.columns / 2;
          return has_row(first_line + line) && (unsigned)column < (unsigned)given.columns
                     ? band(first_line + line, column)
                     : gf_complex(0, 0);
        },
        [&](int line, Position x, GfComplex u) {
          if (!has_row(first_line + line))
            return;
          Position pixel = Position{first_line + line} * WIDTH + x;
          if constexpr (SPEC.divides)
            u = gf_divide_by_reference(u, load_constant(given.reference + pixel));
          field()[pixel] = u;
        });
  }

  DEVICE void cut_columns() const {
    constexpr int ROWS = SPEC.field_height;
    int reach = column_reach();
    lines.forward([&](int line, Position y) { return load_column(line, y); },
                  [&](int line, Position k, GfComplex u) {
                    int column = first_line + line, dy = gf_signed_frequency((int)k, HEIGHT);
                    if (column >= given.columns || !gf_is_within(dy, ROWS / 2))
                      return;
                    int x = gf_frequency_index(column - given.columns / 2, SPEC.field_width);
                    field()[Position{gf_frequency_index(dy, ROWS)} * SPEC.field_width + x] =
                        gf_is_within(dy, reach) ? gf_scale(u, weight(dy, reach)) : gf_complex(0, 0);
                  });
  }

  DEVICE bool has_spoilt_line() const {
    return lines.any_is_spoilt();
  }

  DEVICE GfRegion part_of_frame() const {
    return {0, 2 * first_line, WIDTH, 2 * LINES};
  }

private:
  static constexpr int WIDTH = SPEC.shape.width, HEIGHT = SPEC.shape.height, LINES = LAYOUT.lines;
  static constexpr int PITCH = band_pitch(SPEC);

  const SidebandArguments &given;
  BlockLines lines;
  int first_line;

  DEVICE static bool has_row(int y) {
    return HEIGHT % (2 * LINES) == 0 || y < HEIGHT;
  }

  DEVICE GfComplex &band(Position y, int column) const {
    return given.band[(Position{blockIdx.y} * HEIGHT + y) * PITCH + column];
  }

  DEVICE GfComplex *field() const {
    return given.out + Position{blockIdx.y} * SPEC.field_width * SPEC.field_height;
  }

  DEVICE GfReal load_input(int y, Position x) const {
    Position pixel = (Position{blockIdx.y} * HEIGHT + y) * WIDTH + x;
    return has_row(y) ? input.load(pixel).re : 0;
  }

  DEVICE GfComplex load_column(int line, Position y) const {
    return first_line + line < given.columns ? band(y, first_line + line) : gf_complex(0, 0);
  }

  /* Frequency i + k * SPACING, which butterfly i of the inner stage makes. */
  DEVICE static GfComplex &spectrum_at(int line, unsigned i, unsigned k) {
    return BlockLines::at(line, i % LAYOUT.outer, i / LAYOUT.outer * LAYOUT.inner + k);
  }

  DEVICE static GfComplex spectrum(int line, int frequency) {
    unsigned index = gf_frequency_index(frequency, WIDTH);
    return spectrum_at(line, index % BlockLines::SPACING, index / BlockLines::SPACING);
  }

  /* Turning each row's phase moves the carrier to zero frequency along y. */
  DEVICE GfComplex row_factor(unsigned y) const {
    unsigned ky = gf_frequency_index(given.parameters.carrier.y, HEIGHT);
    return load_constant(given.row_factors + ky * y % HEIGHT);
  }

  DEVICE void store_band(int line, int first_column, int step) const {
    int y = 2 * (first_line + line);
    GfComplex upper_factor = row_factor(y), lower_factor = row_factor(y + 1);
    for (int column = first_column; column < given.columns; column += step) {
      int k = given.parameters.carrier.x + column - given.columns / 2;
      GfRowPair pair = gf_separate_rows(spectrum(line, k), spectrum(line, -k));
      band(y, column) = gf_multiply(pair.upper, upper_factor);
      if (has_row(y + 1))
        band(y + 1, column) = gf_multiply(pair.lower, lower_factor);
    }
  }

  /* A thread stays with one column. */
  DEVICE int column_offset() const {
    static_assert(COLUMNS && LAYOUT.threads % LINES == 0);
    return first_line + (int)threadIdx.x % LINES - given.columns / 2;
  }

  DEVICE int column_reach() const {
    return gf_disc_reach(given.parameters.radius, HEIGHT, column_offset() * (1.0 / WIDTH));
  }

  DEVICE GfReal weight(int dy, int reach) const {
    if constexpr (SPEC.softens)
      if (gf_is_within(dy, reach))
        return gf_rim_weight(&given.parameters, column_offset(), dy, WIDTH, HEIGHT);
    return gf_is_within(dy, reach);
  }
};

#define DEFINE_SIDEBAND_PASS(kernel, spec, layout, columns, step)                                  \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ SidebandArguments arguments) {                                \
    using Chosen = SidebandPass<spec, layout, columns>;                                            \
    run_pass<Chosen, &Chosen::step, (spec).shape.gaps>(arguments);                                 \
  }
