/* A round's pass along the columns: to the detector and back. */
#pragma once

#include "cuda/fused/round-pass.cuh"

template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT>
class DetectorPass : RoundPass<SPEC, TILES, LAYOUT, true> {
  using Base = RoundPass<SPEC, TILES, LAYOUT, true>;
  using Base::DISTANCES, Base::LINES, Base::OUTER, Base::RUN, Base::LENGTH;
  using Base::given, Base::lines, Base::exists, Base::in_run, Base::WIDTH, Base::HEIGHT,
      Base::PIXELS;
  using typename Base::Samples;

public:
  DEVICE explicit DetectorPass(const RoundArguments &arguments) : Base(arguments) {}

  /* A block's y index is its hologram. */
  DEVICE void impose_moduli() const {
    RoundTrip<LAYOUT>::run(*this, given.twiddles,
                           given.trip_transfers + (size_t)(blockIdx.y % DISTANCES) * LENGTH);
  }

  /* A block's y index is its result. */
  DEVICE void make_waves() const {
    constexpr int FRAME_WIDTH = SPEC.wave.shape.width, FRAME_HEIGHT = SPEC.wave.shape.height;
    constexpr int LEFT = (WIDTH - FRAME_WIDTH) / 2, TOP = (HEIGHT - FRAME_HEIGHT) / 2;
    /* A thread keeps to one line, and those past the last point repeat it. */
    int point = (int)(blockIdx.x * LINES + threadIdx.x % LINES);
    int x = LEFT +
            gf_spread_point(min(point, given.points_across - 1), given.points_across, FRAME_WIDTH);
    const GfComplex *transfer = given.transfers + (size_t)given.distance * LENGTH;
    lines.filter(
        [&](int /*line*/, Spot<int> y) {
          return this->load(blockIdx.y * DISTANCES + given.distance, x, y);
        },
        [&](int /*line*/, int k) { return load_constant(transfer + k); },
        [&](int /*line*/, int y, GfComplex u) {
          if (point < given.points_across && (unsigned)(y - TOP) < FRAME_HEIGHT &&
              gf_is_spread_point(y - TOP, given.points_down, FRAME_HEIGHT))
            given.waves[blockIdx.y * PIXELS + (size_t)y * WIDTH + x] = u;
        });
  }

  /* The steps of its RoundTrip. */

  DEVICE void prepare() const {
    if (given.new_moduli)
      take_new_moduli();
    else
      prefetch_streaming(own_moduli(0, 0), sizeof(float4) * FOURS * RUN * LINES);
    if (this->has_block_ahead())
      prefetch_columns(first() + given.blocks_ahead * LINES);
  }

  DEVICE void load_line(int line, Spot<int> place, Samples &v) const {
    UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
        this->load(blockIdx.y, first() + line, in_run(place, k));
  }

  DEVICE static constexpr bool borrows() {
    return false;
  }

  DEVICE void borrow() const {}

  DEVICE void change_line(int line, Spot<int> place, Samples &waves) const {
    const float4 *own = own_moduli(line, place);
    UNROLLED for (int k = 0; k < OUTER; k += 4) {
      float4 four = k / 4 < FOURS ? load_streaming(own + k / 4 * RUN * LINES) : float4{};
      float moduli[] = {four.x, four.y, four.z, four.w};
      UNROLLED for (int j = k; j < k + 4 && j < OUTER; j++) waves[j] =
          j * RUN < HEIGHT ? gf_with_modulus(waves[j], moduli[j - k]) : gf_complex(0, 0);
    }
  }

  DEVICE void store_line(int line, Spot<int> place, Samples &v) const {
    UNROLLED for (int k = 0; k < OUTER;
                  k++) this->store(blockIdx.y, first() + line, in_run(place, k), v[k]);
  }

private:
  static constexpr int FOURS = moduli_fours(LAYOUT, HEIGHT);

  /* Of the block's columns. */
  DEVICE static int first() {
    constexpr int FIRST = first_measured_column(SPEC.wave, LINES);
    return FIRST + (int)blockIdx.x * LINES;
  }

  /* The thread's first four. */
  DEVICE float4 *own_moduli(int line, Spot<int> place) const {
    size_t block = (size_t)blockIdx.y * gridDim.x + blockIdx.x;
    return (float4 *)given.moduli + (block * FOURS * RUN * LINES + (place.first * LINES + line)) +
           place.offset * LINES;
  }

  /* A few columns of a padded frame are only parts of its sectors, so they are read there once.
   * Past the frame's end, a modulus of 0 keeps the wave 0. */
  DEVICE void take_new_moduli() const {
    RoundTrip<LAYOUT>::template for_butterflies<RUN>([&](int line, Spot<int> place) {
      const float *column =
          given.new_moduli + blockIdx.y * PIXELS + (place * WIDTH + first() + line);
      float m[4 * FOURS];
      UNROLLED for (int k = 0; k < 4 * FOURS; k++) m[k] =
          k < OUTER && exists(first() + line, in_run(place, k)) ? column[(size_t)k * RUN * WIDTH]
                                                                : 0;
      UNROLLED for (int k = 0; k < 4 * FOURS; k += 4) own_moduli(line, place)[k / 4 * RUN * LINES] =
          make_float4(m[k], m[k + 1], m[k + 2], m[k + 3]);
    });
  }

  DEVICE void prefetch_columns(int column) const {
#pragma unroll 1
    for (int y = (int)threadIdx.x * TILES.tile_height; y < HEIGHT;
         y += LAYOUT.threads * TILES.tile_height)
      prefetch_sector(&this->between(blockIdx.y, column, y));
  }
};
