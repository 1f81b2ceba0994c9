/* The last drafts of a block's rows in shared memory, with the row above and the one below.
 *
 * The prior reads five of them for each sample, and a thread has too few registers to wait for many
 * loads from memory at once. Rows lie as gf_paired_place has them, so each access serves two of a
 * thread's samples. */
#pragma once

#include "core/formulas/retrieve.h"
#include "cuda/fused/lines.cuh"
#include "cuda/fused/round-shape.h"
#include "cuda/fused/streaming.cuh"

template <const LineLayout &LAYOUT, int HEIGHT> class StagedDrafts {
  static constexpr int WIDTH = line_length(LAYOUT), PAIRS = WIDTH / 2;
  static constexpr int RUN = LAYOUT.middle * LAYOUT.inner, PITCH = staged_pitch(LAYOUT);

  /* Line −1 is the row above the block's first. */
  DEVICE static GfComplex *at(int line, int pair) {
    return shared_lines + ((line + 1) * PITCH + 2 * pair);
  }

public:
  /* A warp takes one stretch of each row, since these copies have only short offsets. */
  DEVICE static void start_copying(const GfComplex *frame, int first_row) {
    constexpr int WARP = 32, STRETCH = (PAIRS + LAYOUT.threads - 1) / LAYOUT.threads * WARP;
    int own = (int)(threadIdx.x / WARP * STRETCH + threadIdx.x % WARP);
    GfComplex *to = at(0, afresh(own));
    UNROLLED for (int line = -1; line <= LAYOUT.lines; line++) {
      int row = min(max(first_row + line, 0), HEIGHT - 1);
      const GfComplex *from = as_one_value(frame + (unsigned)(row * WIDTH + 2 * own));
      UNROLLED for (int step = 0; step < STRETCH; step += WARP) {
        if (PAIRS % LAYOUT.threads == 0 || own + step < PAIRS)
          start_copying_pair_to_shared(to + (line * PITCH + 2 * step), from + 2L * step);
      }
    }
  }

  struct Neighborhoods {
    GfNeighborhood left_half, right_half;
  };

  /* Of the samples `x` and `x + WIDTH / 2`. The two halves of a row meet in its middle. */
  DEVICE static Neighborhoods neighborhoods(int line, Spot<int> x) {
    auto read = [&](int down, int pair) { return *(const float4 *)at(line + down, pair); };
    float4 here = read(0, x), above = read(-1, x), below = read(1, x);
    bool is_first = x.offset == 0 && x.first == 0;
    bool is_last = x.offset == PAIRS - RUN && x.first == RUN - 1;
    float4 left = read(0, is_first ? PAIRS - 1 : x - 1), right = read(0, is_last ? 0 : x + 1);
    left = is_first ? make_float4(here.x, here.y, left.x, left.y) : left;
    right = is_last ? make_float4(right.z, right.w, here.z, here.w) : right;
    return {{{here.x, here.y},
             {left.x, left.y},
             {right.x, right.y},
             {above.x, above.y},
             {below.x, below.y}},
            {{here.z, here.w},
             {left.z, left.w},
             {right.z, right.w},
             {above.z, above.w},
             {below.z, below.w}}};
  }
};
