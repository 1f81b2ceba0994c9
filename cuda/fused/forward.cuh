/* The two passes of a forward transform: along the columns, and then along the rows.
 *
 * A real frame takes half the work. Neighbouring columns pass through the first as the parts of one
 * complex column. The second takes them apart for each row of frequencies from zero to half the
 * height, and writes that row's transform and its mirror image. */
#pragma once

#include "core/operations/fft.h"
#include "cuda/fused/forward-arguments.h"
#include "cuda/fused/input.cuh"

template <const GfFftSpec &SPEC, const LineLayout &LAYOUT> class ForwardPass {
  using Position = long long;

public:
  Input<SPEC.shape.format, SPEC.shape.width, SPEC.shape.height, SPEC.shape.gaps> input;

  DEVICE ForwardPass(const ForwardArguments &arguments, GapMode mode)
      : input(arguments.in, arguments.gaps, mode), given(arguments),
        first_line((int)blockIdx.x * LAYOUT.lines), column_lines{arguments.twiddles, mode} {}

  DEVICE void columns() const {
    column_lines.forward(
        [&](int line, Position y) {
          return exists<COLUMNS>(line) ? load_input((first_line + line) * SPAN, y)
                                       : gf_complex(0, 0);
        },
        [&](int line, Position ky, GfComplex z) {
          if (exists<COLUMNS>(line))
            between(ky)[first_line + line] = z;
        });
  }

  DEVICE void rows() const {
    Lines<LAYOUT, false, int>{given.twiddles}.forward(
        [&](int line, int x) { return load_between(min(first_line + line, ROWS - 1), x); },
        [&](int line, int kx, GfComplex z) {
          if (exists<ROWS>(line))
            store_with_mirror(kx, first_line + line,
                              gf_scale(z, given.scale.GF_PRECISE(in) / SPAN));
        });
    discard_rows();
  }

  DEVICE bool has_spoilt_line() const {
    return column_lines.any_is_spoilt();
  }

  DEVICE GfRegion part_of_frame() const {
    return {first_line * SPAN, 0, LAYOUT.lines * SPAN, HEIGHT};
  }

private:
  static constexpr int WIDTH = SPEC.shape.width, HEIGHT = SPEC.shape.height;
  static constexpr bool IS_REAL = !gf_format_is_complex(SPEC.shape.format);
  static constexpr int SPAN = IS_REAL ? 2 : 1; /* the frame's columns in one between the passes */
  static constexpr int COLUMNS = forward_columns(SPEC.shape), ROWS = forward_rows(SPEC.shape);
  static constexpr int PITCH = forward_pitch(SPEC.shape);
  static constexpr bool IS_HALF = SPEC.layout == GF_LAYOUT_HALF;

  const ForwardArguments &given;
  int first_line;
  Lines<LAYOUT, true, Position> column_lines;

  template <int COUNT> DEVICE bool exists(int line) const {
    return COUNT % LAYOUT.lines == 0 || first_line + line < COUNT;
  }

  DEVICE GfComplex *between(Position ky) const {
    return given.between + ((Position)blockIdx.y * HEIGHT + ky) * PITCH;
  }

  /* A pair comes in one load, where every row starts on one. */
  DEVICE GfComplex load_input(int x, Position y) const {
    size_t pixel = ((Position)blockIdx.y * HEIGHT + y) * WIDTH + x;
    bool is_pair = IS_REAL && (WIDTH % 2 == 0 || x + 1 < WIDTH);
    GfComplex z;
    if constexpr (!IS_REAL)
      z = input.load(pixel);
    else if constexpr (WIDTH % 2 == 0)
      z = input.load_pair(pixel);
    else
      z = gf_complex(input.load(pixel).re, is_pair ? input.load(pixel + 1).re : 0);
    if constexpr (SPEC.window == GF_WINDOW_NONE)
      return z;
    return gf_scale(
        gf_complex(z.re * __ldg(given.weights + x), z.im * __ldg(given.weights + x + is_pair)),
        __ldg(given.weights + WIDTH + y));
  }

  /* SPAN times the transform of column x, at `ky`. */
  DEVICE GfComplex load_between(int ky, int x) const {
    GfComplex z = load_for_the_last_time(between(ky) + (unsigned)x / SPAN);
    if (!IS_REAL)
      return z;
    GfComplex mirrored =
        load_for_the_last_time(between(gf_negated_frequency(ky, HEIGHT)) + (unsigned)x / 2);
    return (x & 1) == 0 ? gf_complex(z.re + mirrored.re, z.im - mirrored.im)
                        : gf_complex(z.im + mirrored.im, mirrored.re - z.re);
  }

  /* No other block reads these rows, and this one has passed a barrier since it did. */
  DEVICE void discard_rows() const {
    constexpr int A_ROW = PITCH / CACHE_LINE_SAMPLES;
    for (int i = (int)threadIdx.x; i < LAYOUT.lines * A_ROW; i += LAYOUT.threads)
      if (int ky = first_line + i / A_ROW, x = i % A_ROW * CACHE_LINE_SAMPLES; ky < ROWS) {
        discard_cache_line(between(ky) + x);
        if constexpr (IS_REAL)
          discard_cache_line(between(gf_negated_frequency(ky, HEIGHT)) + x);
      }
  }

  DEVICE void store(int kx, int ky, GfComplex z) const {
    constexpr int STORED = IS_HALF ? WIDTH / 2 + 1 : WIDTH;
    Position row = (Position)blockIdx.y * HEIGHT + gf_layout_position(SPEC.layout, ky, HEIGHT);
    if (!IS_HALF || kx < STORED)
      given.out[row * STORED + gf_layout_position(SPEC.layout, kx, WIDTH)] = z;
  }

  DEVICE void store_with_mirror(int kx, int ky, GfComplex z) const {
    __builtin_assume(kx >= 0 && kx < WIDTH);
    store(kx, ky, z);
    if (IS_REAL && ky != 0 && 2 * ky != HEIGHT)
      store(gf_negated_frequency(kx, WIDTH), HEIGHT - ky, gf_conjugate(z));
  }
};

#define DEFINE_FORWARD_PASS(kernel, spec, layout, step)                                            \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ ForwardArguments arguments) {                                 \
    await_the_kernel_before();                                                                     \
    using Chosen = ForwardPass<spec, layout>;                                                      \
    run_pass<Chosen, &Chosen::step, (spec).shape.gaps>(arguments);                                 \
  }
