/* The passes of a propagation. Conversion and padding ride on the first load, and the output's part
 * on the last store, so neither reaches memory.
 *
 * Fresnel's H is Hx * Hy: filter_input along the columns, and filter_to_output along the rows.
 * Any other H: transform_input along the rows, filter_spectrum along the columns, and
 * transform_to_output along the rows. */
#pragma once

#include "core/formulas/linear-tone.h"
#include "core/formulas/optics.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/input.cuh"

/* With positions as wide as addresses, a thread works out one address and the others are constant
 * offsets from it. Padding has arithmetic to do on them, which is cheaper in an int. */
template <bool PADS> struct PositionFor {
  using Type = long long;
};
template <> struct PositionFor<true> {
  using Type = int;
};

// NOLINTBEGIN(portability-no-assembler): CUDA C++ has no names for these instructions

/* The library's square roots have a branch, which makes each of a thread's loads wait for the one
 * before. This one is right to within a last digit. */
DEVICE float square_root(float x) {
  float root = 0;
  asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
}

/* Exactly rounded, by a step of third order for 1 / root and one of Newton's. Subnormals give 0. */
DEVICE double square_root(double x) {
  double inverse = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
  double error = fma(-x, inverse * inverse, 1.0);
  inverse = fma(fma(error, 0.375, 0.5), error * inverse, inverse);
  double root = x * inverse;
  root = fma(fma(-root, root, x), inverse / 2, root);
  return x < 0x1p-1022 ? 0 : root;
}

// NOLINTEND(portability-no-assembler)

/* gf_field, with no branch. */
template <const GfPropagateSpec &SPEC> DEVICE GfComplex field_of(GfComplex sample) {
  if constexpr (SPEC.input == GF_INPUT_FIELD)
    return sample;
  /* Minus infinity is a gap, which has to show. */
  GfReal of_negative = SPEC.shape.gaps == GF_GAPS_NONE ? 0 : sample.re * 0;
  return gf_complex(square_root(sample.re < 0 ? of_negative : sample.re), 0);
}

/* H's table lies by columns. */
template <const GfPropagateSpec &SPEC> DEVICE int table_column_start(int kx) {
  return gf_table_index(SPEC.method, kx, SPEC.padded_width) *
         gf_table_length(SPEC.method, SPEC.padded_height);
}

template <const GfPropagateSpec &SPEC>
DEVICE GfComplex load_from_table(const GfComplex *table, int kx, int ky) {
  return load_constant(
      &table[table_column_start<SPEC>(kx) + gf_table_index(SPEC.method, ky, SPEC.padded_height)]);
}

/* gf_output of a real part. hypot takes five times the instructions, and is for the extremes. */
template <const GfPropagateSpec &SPEC> DEVICE GfReal part_of(GfReal delta_beta, GfComplex u) {
  if constexpr (SPEC.output == GF_PART_AMPLITUDE && SPEC.method != GF_METHOD_PAGANIN) {
    GfReal intensity = u.re * u.re + u.im * u.im;
    if (__builtin_expect(intensity > 1e-30F && intensity < 1e30F, 1))
      return square_root(intensity);
  }
  return gf_output(SPEC.method, SPEC.output, delta_beta, u).re;
}

/* As a streaming store, which leaves the L2 cache to the frames between passes. */
template <const GfPropagateSpec &SPEC>
DEVICE void store_part(void *out, size_t place, GfReal delta_beta, GfComplex u) {
  if constexpr (SPEC.output == GF_PART_ALL)
    __stcs((RealPair *)out + place, RealPair{u.re, u.im});
  else
    __stcs((GfReal *)out + place, part_of<SPEC>(delta_beta, u));
}

/* Between passes a frame is BETWEEN_WIDTH samples wide. With CHANNELS, the output is a picture. */
template <const GfPropagateSpec &SPEC, const Between &BETWEEN, const LineLayout &LAYOUT,
          bool COLUMNS, int BETWEEN_WIDTH = between_width(SPEC), int CHANNELS = 0>
class Pass {
protected:
  using Position = typename PositionFor<line_length(LAYOUT) !=
                                        (COLUMNS ? SPEC.shape.height : SPEC.shape.width)>::Type;
  using Sample = Spot<Position>;

public:
  Input<SPEC.shape.format, SPEC.shape.width, SPEC.shape.height, SPEC.shape.gaps> input;

  DEVICE Pass(const FusedArguments &arguments, GapMode mode)
      : input(arguments.in, arguments.gaps, mode), given(arguments),
        lines{arguments.twiddles, mode}, first_line((int)blockIdx.x * LAYOUT.lines),
        constant(arguments.sums
                     ? gf_padding_constant(SPEC.padding, arguments.sums + blockIdx.y, PIXELS)
                     : gf_complex(0, 0)) {}

  DEVICE void filter_input() const {
    lines.filter([&](int line, Position p) { return load_input(line, p); },
                 [&](int /*line*/, Position k) { return load_constant(given.transfer + k); },
                 [&](int line, Sample p, GfComplex u) { store_between(line, p, u); });
  }

  /* The second column of the last pair may lie in the spare end of the rows between passes. */
  DEVICE void filter_real_input() const {
    static_assert(COLUMNS && LAYOUT.lines % 2 == 0);
    lines.filter_real_pairs(
        [&](int pair, Position p) { return load_real_pair(2 * pair, p); },
        [&](int /*line*/, Position k) { return load_constant(given.transfer + k); },
#if GF_IN_DOUBLE
        [&](int line, Sample p, GfComplex u) { store_between(line, p, u); });
#else
        [&](int pair, Sample p, GfComplex first, GfComplex second) {
          if (is_kept(2 * pair, p))
            (float4 &)between(2 * pair, kept_sample(p)) = {first.re, first.im, second.re,
                                                           second.im};
        });
#endif
  }

  /* A constant line passes the first filter unchanged, so the padding's constant still holds. */
  DEVICE void filter_to_output() const {
    lines.filter([&](int line, Sample p) { return load_between(line, p, constant); },
                 [&](int /*line*/, Position k) { return load_constant(given.transfer + k); },
                 [&](int line, Position p, GfComplex u) { store_output(line, p, u); });
    discard_rows();
  }

  DEVICE void transform_input() const {
    lines.forward([&](int line, Position p) { return load_input(line, p); },
                  [&](int line, Sample k, GfComplex u) {
                    if (exists(line) && (BETWEEN_WIDTH == LENGTH || k < BETWEEN_WIDTH))
                      between(line, k) = u;
                  });
  }

  DEVICE void filter_spectrum() const {
    lines.filter([&](int line, Sample p) { return load_row_spectra(line, p); },
                 [&](int line, Sample k) { return load_transfer(line, k); },
                 [&](int line, Sample p, GfComplex u) { store_between(line, p, u); });
  }

  /* The rows hold spectra, or the half of each that was filtered. */
  DEVICE void transform_to_output() const {
    lines.inverse(
        [&](int line, Sample k) {
          bool mirrored = BETWEEN_WIDTH < LENGTH && k >= BETWEEN_WIDTH;
          GfComplex u = exists(line) ? take_between(line, mirrored ? Sample(LENGTH - k) : k)
                                     : gf_complex(0, 0);
          return mirrored ? gf_conjugate(u) : u;
        },
        [&](int line, Position p, GfComplex u) { store_output(line, p, u); });
    discard_rows();
  }

  DEVICE bool has_spoilt_line() const {
    return lines.any_is_spoilt();
  }

  DEVICE GfRegion part_of_frame() const {
    return COLUMNS ? GfRegion{first_line, 0, LAYOUT.lines, HEIGHT}
                   : GfRegion{0, first_line, WIDTH, LAYOUT.lines};
  }

protected:
  static constexpr int WIDTH = SPEC.shape.width, HEIGHT = SPEC.shape.height;
  static constexpr size_t PIXELS = (size_t)WIDTH * HEIGHT;
  static constexpr int PITCH = between_pitch(BETWEEN_WIDTH);
  /* There are COUNT lines of SAMPLES, padded to PADDED. A LENGTH over that is for a side with a
   * large prime factor: zeros follow the line, and the table of H does the wrapping round. */
  static constexpr int COUNT = COLUMNS ? BETWEEN_WIDTH : HEIGHT;
  static constexpr int SAMPLES = COLUMNS ? HEIGHT : WIDTH;
  static constexpr int PADDED = COLUMNS ? SPEC.padded_height : SPEC.padded_width;
  static constexpr int LENGTH = line_length(LAYOUT), START = (PADDED - SAMPLES) / 2;

  const FusedArguments &given;
  /* A warp that took one row of such narrow tiles would touch too many cache lines. */
  Lines<LAYOUT,
        COLUMNS || (BETWEEN.tile_height > 1 && BETWEEN.tile_width * sizeof(GfComplex) <= 32),
        Position, 1,
        COLUMNS && SPEC.method == GF_METHOD_FRESNEL && !gf_format_is_complex(SPEC.shape.format)>
      lines;
  int first_line;
  GfComplex constant;

  DEVICE bool exists(int line) const {
    return COUNT % LAYOUT.lines == 0 || first_line + line < COUNT;
  }

  /* The sample that position `p` shows, or -1. */
  DEVICE Position source(int line, Position p) const {
    if (!exists(line) || (LENGTH > PADDED && p >= SAMPLES))
      return -1;
    __builtin_assume(p >= 0);
    return PADDED == SAMPLES ? p : gf_padding_source(SPEC.padding, (int)p, SAMPLES, PADDED);
  }

  DEVICE bool is_kept(int line, Position p) const {
    return exists(line) && (LENGTH == SAMPLES || (unsigned)(p - START) < SAMPLES);
  }

  DEVICE static Sample kept_sample(Sample p) {
    return {p.first, p.offset - START};
  }

  DEVICE size_t pixel(int line, long long sample) const {
    long long across = first_line + line;
    return blockIdx.y * PIXELS + (COLUMNS ? sample * WIDTH + across : across * WIDTH + sample);
  }

  DEVICE GfComplex &between(int line, Sample sample, size_t frame = blockIdx.y) const {
    constexpr size_t TILE_WIDTH = BETWEEN.tile_width, TILE_HEIGHT = BETWEEN.tile_height;
    constexpr size_t FRAME = between_samples(BETWEEN, BETWEEN_WIDTH, HEIGHT);
    /* In the other cases the compiler does better alone. */
    constexpr bool FROM_ONE_ADDRESS = PADDED == SAMPLES && (TILE_HEIGHT > 1 || LENGTH > SAMPLES);
    sample = FROM_ONE_ADDRESS ? sample.in_steps_of(COLUMNS ? TILE_HEIGHT : TILE_WIDTH)
                              : Sample((Position)sample);
    size_t x = COLUMNS ? first_line + line : sample.first;
    size_t y = COLUMNS ? sample.first : first_line + line;
    size_t across = x / TILE_WIDTH * TILE_WIDTH * TILE_HEIGHT + x % TILE_WIDTH;
    size_t down = y / TILE_HEIGHT * TILE_HEIGHT * PITCH + y % TILE_HEIGHT * TILE_WIDTH;
    GfComplex *first =
        given.between + frame * FRAME + (COLUMNS ? across : down) + (COLUMNS ? down : across);
    return FROM_ONE_ADDRESS
               ? as_one_value(first)[sample.offset * (long long)(COLUMNS ? PITCH : TILE_HEIGHT)]
               : *first;
  }

  /* Rows are read by the last pass alone. */
  DEVICE GfComplex take_between(int line, Sample sample) const {
    if constexpr (BETWEEN.is_cached && !COLUMNS)
      return load_for_the_last_time(&between(line, sample));
    else
      return between(line, sample);
  }

  DEVICE GfComplex load_input(int line, Position p) const {
    Position sample = source(line, p);
    if (sample < 0)
      return constant;
    return field_of<SPEC>(input.load(pixel(line, sample)));
  }

  /* In one load, where every row starts on a pair. */
  DEVICE GfComplex load_real_pair(int line, Position p) const {
    Position sample = source(line, p);
    if (WIDTH % 2 != 0 || sample < 0)
      return gf_complex(load_input(line, p).re, load_input(line + 1, p).re);
    GfComplex both = input.load_pair(pixel(line, sample));
    return gf_complex(field_of<SPEC>(gf_complex(both.re, 0)).re,
                      field_of<SPEC>(gf_complex(both.im, 0)).re);
  }

  DEVICE GfComplex load_between(int line, Sample p, GfComplex outside) const {
    Position sample = source(line, p);
    return sample < 0 ? outside : take_between(line, PADDED == SAMPLES ? p : Sample(sample));
  }

  /* The spectrum of a constant row is all at zero frequency. */
  DEVICE GfComplex load_row_spectra(int line, Sample p) const {
    return load_between(line, p,
                        gf_scale(constant, first_line + line == 0 ? SPEC.padded_width : 0));
  }

  /* On either side of the table's fold, a thread needs one address. That leaves it the registers
   * to have all its loads in flight. */
  DEVICE GfComplex load_transfer(int line, Sample k) const {
    int kx = exists(line) ? first_line + line : 0;
    const GfComplex *column = given.transfer + table_column_start<SPEC>(kx);
    if (SPEC.method == GF_METHOD_GIVEN || k.offset + lines.SPACING <= LENGTH / 2)
      return load_constant(as_one_value(column + k.first) + k.offset);
    if (2 * k.offset >= LENGTH)
      return load_constant(as_one_value(column - k.first) + (LENGTH - k.offset));
    return load_from_table<SPEC>(given.transfer, kx, (int)k);
  }

  /* All the block's loads lie before a barrier that it has passed. */
  DEVICE void discard_rows() const {
    constexpr int TILE_HEIGHT = BETWEEN.tile_height;
    constexpr int A_BAND = TILE_HEIGHT * PITCH / CACHE_LINE_SAMPLES;
    static_assert(COLUMNS || LAYOUT.lines % TILE_HEIGHT == 0);
    if constexpr (BETWEEN.is_cached)
      for (int i = (int)threadIdx.x; i < LAYOUT.lines / TILE_HEIGHT * A_BAND; i += LAYOUT.threads)
        if (exists(i / A_BAND * TILE_HEIGHT))
          discard_cache_line(&between(0, 0) + (size_t)i * CACHE_LINE_SAMPLES);
  }

  DEVICE void store_between(int line, Sample p, GfComplex u) const {
    if (is_kept(line, p))
      between(line, kept_sample(p)) = u;
  }

  DEVICE void store_output(int line, Position p, GfComplex u) const {
    if (!is_kept(line, p))
      return;
    GfReal delta_beta = given.delta_beta.GF_PRECISE(in);
    if constexpr (CHANNELS == 0) {
      store_part<SPEC>(given.out, pixel(line, p - START), delta_beta, u);
    } else {
      GfReal value = part_of<SPEC>(delta_beta, u);
      unsigned level = gf_linear_level(given.low, given.slope, value);
      gf_put_colour(CHANNELS, (unsigned char *)given.out, pixel(line, p - START),
                    gf_colour_of_level(given.colormap, CHANNELS, value, level));
    }
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): Class names a template
#define DEFINE_PASS(kernel, step, Class, spec, between, layout, ...)                               \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ FusedArguments arguments) {                                   \
    await_the_kernel_before();                                                                     \
    using Chosen = Class<spec, between, layout, __VA_ARGS__>;                                      \
    run_pass<Chosen, &Chosen::step, spec.shape.gaps>(arguments);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
