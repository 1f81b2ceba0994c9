/* The contrast transfer function's inverse in three passes: transform_contrasts along the rows of
 * every hologram, filter_columns, which sums over the distances, and transform_to_output along the
 * rows. Everything is real, so two rows go as the parts of one line, and half of the columns do. */
#pragma once

#include "core/formulas/optics.h"
#include "core/formulas/retrieve.h"
#include "cuda/fused/cache.cuh"
#include "cuda/fused/chains.cuh"
#include "cuda/fused/retrieval-arguments.h"

template <const GfRetrieveSpec &SPEC, const LineLayout &LAYOUT> class CtfPass {
  using Rows = Chain<LAYOUT, false>;
  using Samples = typename Rows::Samples;

public:
  DEVICE explicit CtfPass(const CtfArguments &arguments)
      : given(arguments), first((int)blockIdx.x * LAYOUT.lines) {}

  /* A block's y index is its hologram. A pair's first row between the passes takes the frequencies
   * from zero up, and its second those from zero down. */
  DEVICE void transform_contrasts() const {
    Rows(given.twiddles).forward_to_inner_stage([&](int line, int place, Samples &v) {
      load_contrasts(line, place, v);
    });
    Rows::template for_butterflies<Rows::SPACING, LAYOUT.lines>([&](int line, int i) {
      GfComplex v[Rows::INNER];
      Rows::inner_forward(line, i, v);
      if (first + line >= PAIRS)
        return;
      __builtin_assume(i >= 0 && i < Rows::SPACING);
      GfComplex *up = between(blockIdx.y, 2 * (first + line)), *down = up + PITCH;
      UNROLLED for (int k = 0; k < Rows::INNER; k++) {
        int step = k * Rows::SPACING;
        if (2 * (i + step) <= PADDED_WIDTH)
          (up + i)[step] = v[k];
        if (2 * (i + step) >= PADDED_WIDTH)
          (down - i)[PADDED_WIDTH - step] = v[k];
      }
      if (i == 0)
        down[0] = v[0];
    });
  }

  /* A block's y index is its result, whose rows replace those of its first hologram. */
  DEVICE void filter_columns() const {
    constexpr int TABLE = COLUMNS * (PADDED_HEIGHT / 2 + 1), TOP = (PADDED_HEIGHT - HEIGHT) / 2;
    const Chain<LAYOUT, true> columns(given.twiddles);
    auto column = [&](int line) { return min(first + line, COLUMNS - 1); };
    columns.template gather<DISTANCES>(
        [&](int j, int line, Spot<int> p) {
          return load_row_spectrum(blockIdx.y * DISTANCES + j, column(line), p);
        },
        [&](int j, int line, int ky, GfComplex z) {
          const float *filter = given.filters + (size_t)j * TABLE + column(line);
          return gf_scale(z, __ldg(filter + (unsigned)(min(ky, PADDED_HEIGHT - ky) * COLUMNS)));
        });
    columns.end_inverse([&](int line, int p, GfComplex z) {
      if (first + line < COLUMNS && (unsigned)(p - TOP) < HEIGHT)
        between(blockIdx.y * DISTANCES, p - TOP)[first + line] = z;
    });
  }

  /* A block's y index is its result. */
  DEVICE void transform_to_output() const {
    constexpr int LEFT = (PADDED_WIDTH - WIDTH) / 2;
    /* That of the transforms, and of load_row_spectrum. */
    float scale = gf_any_is_blank(given.holograms + (size_t)blockIdx.y * DISTANCES, DISTANCES)
                      ? gf_no_data().re
                      : (float)(0.5 / PADDED_WIDTH / PADDED_HEIGHT);
    Rows(given.twiddles)
        .inverse(
            [&](int line, int k) {
              int kx = min(k, PADDED_WIDTH - k);
              GfComplex upper = between(blockIdx.y * DISTANCES, row(line, 0))[kx];
              GfComplex lower = between(blockIdx.y * DISTANCES, row(line, 1))[kx];
              float sign = 2 * k > PADDED_WIDTH ? -1 : 1;
              return gf_complex(upper.re - sign * lower.im, sign * upper.im + lower.re);
            },
            [&](int line, int p, GfComplex phases) {
              store_output(2 * (first + line), p - LEFT, scale * phases.re);
              store_output(2 * (first + line) + 1, p - LEFT, scale * phases.im);
            });
  }

private:
  static constexpr GfFormat FORMAT = SPEC.wave.shape.format;
  static constexpr GfPadding PADDING = SPEC.wave.padding;
  static constexpr bool PADS_WITH_CONSTANT =
      PADDING == GF_PADDING_MEAN || PADDING == GF_PADDING_ZERO;
  static constexpr int WIDTH = SPEC.wave.shape.width, HEIGHT = SPEC.wave.shape.height;
  static constexpr size_t PIXELS = (size_t)WIDTH * HEIGHT;
  static constexpr int PADDED_WIDTH = SPEC.wave.padded_width;
  static constexpr int PADDED_HEIGHT = SPEC.wave.padded_height;
  static constexpr int DISTANCES = SPEC.distances, PAIRS = ctf_row_pairs(SPEC.wave);
  static constexpr int COLUMNS = ctf_columns(SPEC.wave), PITCH = between_pitch(COLUMNS);

  const CtfArguments &given;
  int first; /* of the block's lines */

  /* Past the frame's end, its last row again. */
  DEVICE int row(int line, int of_the_pair) const {
    return min(2 * (first + line) + of_the_pair, HEIGHT - 1);
  }

  DEVICE GfComplex *between(unsigned hologram, int y) const {
    constexpr size_t FRAME = ctf_between_samples(SPEC.wave);
    return given.between + hologram * FRAME + (unsigned)(y * PITCH);
  }

  DEVICE const void *frame() const {
    return (const char *)given.in + blockIdx.y * PIXELS * gf_format_size(FORMAT);
  }

  DEVICE float load_intensity(int x, int y) const {
    return gf_load_data(FORMAT, frame(), (unsigned)(y * WIDTH + x), &given.limit).re;
  }

  /* `x` is -1 in a constant margin. */
  DEVICE float contrast_of(float intensity, int x, int y) const {
    constexpr GfShape SHAPE = SPEC.wave.shape;
    const GfHologram *hologram = given.holograms + blockIdx.y;
    if (x < 0)
      return gf_padding_contrast(hologram, PADDING);
    if (gf_is_gap(gf_complex(intensity, 0)))
      intensity = gf_mean_round_gap(&SHAPE, frame(), y * WIDTH + x, &given.limit).re;
    return gf_contrast_at(hologram, intensity, x, y);
  }

  /* All the loads go first. Only a thread that has a gap, a beam or a constant margin to see to
   * then goes through its samples in turn, for which it borrows their places in the line. */
  DEVICE void load_contrasts(int line, int place, Samples &v) const {
    auto source = [&](int k) {
      return gf_padding_source(PADDING, place + k * Rows::RUN, WIDTH, PADDED_WIDTH);
    };
    GfComplex sum = gf_complex(0, 0);
    UNROLLED for (int k = 0; k < Rows::OUTER; k++) {
      int x = max(source(k), 0);
      v[k] = gf_complex(load_intensity(x, row(line, 0)), load_intensity(x, row(line, 1)));
      sum = gf_add(sum, v[k]);
    }
    if (!PADS_WITH_CONSTANT && !gf_is_gap(sum) &&
        given.holograms[blockIdx.y].normalize == GF_NORMALIZE_NONE) {
      UNROLLED for (int k = 0; k < Rows::OUTER; k++) v[k] = gf_subtract(v[k], gf_complex(1, 1));
      return;
    }
    UNROLLED for (int k = 0; k < Rows::OUTER; k++) Rows::at(line, k, place) = v[k];
#pragma unroll 1
    for (int k = 0; k < Rows::OUTER; k++) {
      GfComplex &both = Rows::at(line, k, place);
      both = gf_complex(contrast_of(both.re, source(k), row(line, 0)),
                        contrast_of(both.im, source(k), row(line, 1)));
    }
    UNROLLED for (int k = 0; k < Rows::OUTER; k++) v[k] = Rows::at(line, k, place);
  }

  /* Twice the spectrum of padded row `p`, at `kx`. A constant row's is all at zero frequency. */
  DEVICE GfComplex load_row_spectrum(unsigned hologram, int kx, int p) const {
    int source = gf_padding_source(PADDING, afresh(p), HEIGHT, PADDED_HEIGHT), y = max(source, 0);
    const GfComplex *pair = between(hologram, y & ~1) + kx;
    GfComplex up = pair[0], down = pair[PITCH];
    if (PADS_WITH_CONSTANT && source < 0) {
      float contrast = gf_padding_contrast(given.holograms + hologram, PADDING);
      return gf_complex(kx == 0 ? 2 * PADDED_WIDTH * contrast : 0, 0);
    }
    return y % 2 == 0 ? gf_complex(up.re + down.re, up.im - down.im)
                      : gf_complex(up.im + down.im, down.re - up.re);
  }

  DEVICE void store_output(int y, int x, float phase) const {
    constexpr GfPart PART = SPEC.wave.output;
    if (y < HEIGHT && (unsigned)x < WIDTH)
      gf_store(PART == GF_PART_ALL ? GF_COMPLEX64 : GF_FLOAT32, given.out,
               blockIdx.y * PIXELS + (unsigned)(y * WIDTH + x),
               gf_part_of_phase(PART, given.absorption, phase));
  }
};

#define DEFINE_CTF_PASS(kernel, step, spec, layout)                                                \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ CtfArguments arguments) {                                     \
    await_the_kernel_before();                                                                     \
    CtfPass<spec, layout>(arguments).step();                                                       \
  }
