/* What the two passes of a round share: the frames between them. */
#pragma once

#include "core/formulas/retrieve.h"
#include "cuda/fused/cache.cuh"
#include "cuda/fused/retrieval-arguments.h"
#include "cuda/fused/round-shape.h"
#include "cuda/fused/round-trip.cuh"

template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT, bool COLUMNS>
class RoundPass {
protected:
  using Block = Chain<LAYOUT, COLUMNS || (TILES.tile_height > 1)>;
  using Samples = typename Block::Samples;
  static constexpr int WIDTH = SPEC.wave.padded_width, HEIGHT = SPEC.wave.padded_height;
  static constexpr size_t PIXELS = (size_t)WIDTH * HEIGHT;
  static constexpr int DISTANCES = SPEC.distances, LINES = LAYOUT.lines;
  static constexpr int OUTER = Block::OUTER, RUN = Block::RUN, LENGTH = Block::LENGTH;
  /* A LENGTH over this is for a side with a large prime factor: zeros follow the line. */
  static constexpr int SAMPLES = COLUMNS ? HEIGHT : WIDTH;

  const RoundArguments &given;
  const Block lines;
  const CachePolicy policy; /* for the frames between the passes */

  DEVICE explicit RoundPass(const RoundArguments &arguments)
      : given(arguments), lines(arguments.twiddles), policy(keeping_policy(arguments.kept_share)) {}

  /* Of a line that is counted from the frame's edge. */
  DEVICE static bool exists(int line, Spot<int> p) {
    constexpr int COUNT = COLUMNS ? WIDTH : HEIGHT;
    return (COUNT % LINES == 0 || line < COUNT) && (LENGTH == SAMPLES || p < SAMPLES);
  }

  DEVICE GfComplex &between(unsigned hologram, int line, Spot<int> p) const {
    constexpr unsigned TILE_WIDTH = TILES.tile_width, TILE_HEIGHT = TILES.tile_height;
    constexpr unsigned PITCH = between_pitch(WIDTH);
    constexpr size_t FRAME = between_samples(TILES, WIDTH, HEIGHT);
    p = p.in_steps_of(COLUMNS ? TILE_HEIGHT : TILE_WIDTH);
    unsigned x = COLUMNS ? line : p.first, y = COLUMNS ? p.first : line;
    unsigned place = y / TILE_HEIGHT * TILE_HEIGHT * PITCH + y % TILE_HEIGHT * TILE_WIDTH +
                     x / TILE_WIDTH * TILE_WIDTH * TILE_HEIGHT + x % TILE_WIDTH;
    return as_one_value(given.between + hologram * FRAME +
                        place)[p.offset * (long long)(COLUMNS ? PITCH : TILE_HEIGHT)];
  }

  DEVICE GfComplex load(unsigned hologram, int line, Spot<int> p) const {
    constexpr bool SHARES_LINES = COLUMNS && LINES * TILES.tile_height < CACHE_LINE_SAMPLES;
    return exists(line, p) ? load_past_l1<SHARES_LINES>(&between(hologram, line, p), policy)
                           : gf_complex(0, 0);
  }

  DEVICE static Spot<int> in_run(Spot<int> place, int run) {
    return {place.first, place.offset + run * RUN};
  }

  DEVICE bool has_block_ahead() const {
    return blockIdx.x + given.blocks_ahead < gridDim.x;
  }

  DEVICE void store(unsigned hologram, int line, Spot<int> p, GfComplex u) const {
    if (exists(line, p))
      store_by(policy, &between(hologram, line, p), u);
  }
};
