/* A round of phase retrieval in two passes.
 *
 * Fresnel's H is Hx * Hy, and frames lie between the passes with Hx applied. Along the columns,
 * impose_moduli applies Hy, gives the waves their moduli and undoes Hy. Along the rows, constrain
 * undoes Hx, makes the next trials and applies Hx again. Undoing a filter is applying it between
 * two conjugations, or two swaps of the real and imaginary parts. */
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

  DEVICE explicit RoundPass(const RoundArguments &arguments)
      : given(arguments), lines(arguments.twiddles) {}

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
    return exists(line, p) ? load_past_l1<SHARES_LINES>(&between(hologram, line, p))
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
      between(hologram, line, p) = u;
  }
};

/* Along the columns. */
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
    constexpr int FIRST = first_measured_column(SPEC.wave, LINES);
    int first = FIRST + (int)blockIdx.x * LINES;
    if (given.new_moduli)
      take_new_moduli(first);
    else
      prefetch_for_the_block(own_moduli(0, 0), sizeof(float4) * FOURS * RUN * LINES);
    RoundTrip<LAYOUT>::run(
        given.twiddles, given.transfers + (size_t)(blockIdx.y % DISTANCES) * LENGTH,
        [&](int line, Spot<int> place, Samples &v) {
          UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
              this->load(blockIdx.y, first + line, in_run(place, k));
        },
        [&](int line, Spot<int> place, Samples &waves) {
          give_moduli(line, place, waves);
          if (place.offset == 0 && this->has_block_ahead())
            prefetch_columns(first + given.blocks_ahead * LINES);
        },
        [&](int line, Spot<int> place, Samples &v) {
          UNROLLED for (int k = 0; k < OUTER;
                        k++) this->store(blockIdx.y, first + line, in_run(place, k), v[k]);
        });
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

private:
  static constexpr int FOURS = moduli_fours(LAYOUT, HEIGHT);

  /* The thread's first four. */
  DEVICE float4 *own_moduli(int line, Spot<int> place) const {
    size_t block = (size_t)blockIdx.y * gridDim.x + blockIdx.x;
    return (float4 *)given.moduli + (block * FOURS * RUN * LINES + (place.first * LINES + line)) +
           place.offset * LINES;
  }

  /* A few columns of a padded frame are only parts of its sectors, so they are read there once.
   * Past the frame's end, a modulus of 0 keeps the wave 0. */
  DEVICE void take_new_moduli(int first) const {
    RoundTrip<LAYOUT>::template for_butterflies<RUN>([&](int line, Spot<int> place) {
      const float *column = given.new_moduli + blockIdx.y * PIXELS + (place * WIDTH + first + line);
      float m[4 * FOURS];
      UNROLLED for (int k = 0; k < 4 * FOURS; k++) m[k] =
          k < OUTER && exists(first + line, in_run(place, k)) ? column[(size_t)k * RUN * WIDTH] : 0;
      UNROLLED for (int k = 0; k < 4 * FOURS; k += 4) own_moduli(line, place)[k / 4 * RUN * LINES] =
          make_float4(m[k], m[k + 1], m[k + 2], m[k + 3]);
    });
  }

  DEVICE void give_moduli(int line, Spot<int> place, Samples &waves) const {
    const float4 *own = own_moduli(line, place);
    UNROLLED for (int k = 0; k < OUTER; k += 4) {
      float4 four = k / 4 < FOURS ? load_streaming(own + k / 4 * RUN * LINES) : float4{};
      float moduli[] = {four.x, four.y, four.z, four.w};
      UNROLLED for (int j = k; j < k + 4 && j < OUTER; j++) waves[j] =
          j * RUN < HEIGHT ? gf_with_modulus(waves[j], moduli[j - k]) : gf_complex(0, 0);
    }
  }

  DEVICE void prefetch_columns(int first) const {
#pragma unroll 1
    for (int y = (int)threadIdx.x * TILES.tile_height; y < HEIGHT;
         y += LAYOUT.threads * TILES.tile_height)
      prefetch_sector(&this->between(blockIdx.y, first, y));
  }
};

/* Along the rows. A block's y index is its result. */
template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT>
class ObjectPass : RoundPass<SPEC, TILES, LAYOUT, false> {
  using Base = RoundPass<SPEC, TILES, LAYOUT, false>;
  using Base::DISTANCES, Base::LINES, Base::OUTER, Base::RUN, Base::LENGTH;
  using Base::given, Base::lines, Base::exists, Base::in_run, Base::WIDTH, Base::HEIGHT,
      Base::PIXELS;
  using typename Base::Samples;

public:
  DEVICE explicit ObjectPass(const RoundArguments &arguments)
      : Base(arguments), first((int)blockIdx.x * LINES) {}

  DEVICE void send_first_trials() const {
    send([&](int line, int place, Samples &trials) {
      GfConstraint c = constraint();
      const GfComplex *drafts = given.drafts + pixel(first + line, place);
      UNROLLED for (int k = 0; k < OUTER; k++) trials[k] =
          exists(first + line, {place, k * RUN}) ? gf_field_of_draft(&c, drafts[(size_t)k * RUN])
                                                 : gf_complex(0, 0);
    });
  }

  DEVICE void constrain() const {
    prefetch_last_drafts();
    if constexpr (DISTANCES == 1) {
      go_back_and_forth<false>(BorrowsNothing{});
    } else {
      auto load = [&](int j, int line, Spot<int> x) {
        return gf_conjugate(this->load(blockIdx.y * DISTANCES + j, first + line, x));
      };
      lines.template gather<DISTANCES>(load, [&](int j, int /*line*/, Spot<int> k, GfComplex u) {
        return gf_multiply(u, load_constant(given.transfers + (j * LENGTH + k.first) + k.offset));
      });
      send([&](int line, int place, Samples &v) {
        lines.outer_back(line, place, v);
        advance<false>(line, place, v);
      });
    }
  }

  /* The same for a field at one distance. Its prior reads five last drafts for each sample, and a
   * thread has too few registers to wait for many at once. So they come through shared memory. */
  DEVICE void constrain_staged() const {
    prefetch_last_drafts();
    go_back_and_forth<true>([&] { stage_last_drafts(); });
  }

private:
  static constexpr int STAGED_PITCH = staged_pitch(LAYOUT, WIDTH);

  int first; /* of the block's rows */

  DEVICE void prefetch_last_drafts() const {
    prefetch_for_the_block(given.last_drafts + pixel(first, 0),
                           sizeof(GfComplex) * WIDTH * min(LINES, HEIGHT - first));
  }

  /* Row 0 is the one above the block's first. */
  DEVICE static GfComplex *staged(int row, int x) {
    return shared_lines + (row * STAGED_PITCH + x);
  }

  DEVICE void stage_last_drafts() const {
    constexpr int AT_ONCE = 2 * LAYOUT.threads;
    int x = 2 * (int)threadIdx.x;
    UNROLLED for (int row = 0; row < LINES + 2; row++) {
      const GfComplex *last =
          as_one_value(given.last_drafts + pixel(min(max(first + row - 1, 0), HEIGHT - 1), x));
      UNROLLED for (int step = 0; step < WIDTH; step += AT_ONCE) {
        if (step + AT_ONCE <= WIDTH || step + x < WIDTH)
          start_copying_pair_to_shared(staged(row, x) + step, last + step);
      }
    }
  }

  /* Whole rows of tiles lie together. */
  DEVICE void prefetch_rows(int row) const {
    constexpr size_t PITCH = between_pitch(WIDTH), FRAME = between_samples(TILES, WIDTH, HEIGHT);
    prefetch_for_the_block(given.between + blockIdx.y * FRAME + row * PITCH,
                           sizeof(GfComplex) * PITCH * min(LINES, HEIGHT - row));
  }

  template <bool STAGED, typename Stage> DEVICE void go_back_and_forth(Stage stage) const {
    RoundTrip<LAYOUT, STAGED>::run(
        given.twiddles, given.transfers,
        [&](int line, Spot<int> place, Samples &v) {
          UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
              swapped(this->load(blockIdx.y, first + line, in_run(place, k)));
        },
        [&](int line, Spot<int> place, Samples &v) {
          if (place.offset == 0 && this->has_block_ahead())
            prefetch_rows(first + given.blocks_ahead * LINES);
          UNROLLED for (int k = 0; k < OUTER; k++) v[k] = gf_conjugate(v[k]);
          advance<STAGED>(line, place, v);
        },
        [&](int line, Spot<int> place, Samples &v) {
          UNROLLED for (int k = 0; k < OUTER;
                        k++) this->store(blockIdx.y, first + line, in_run(place, k), swapped(v[k]));
        },
        stage);
  }

  DEVICE static size_t pixel(int y, int x) {
    return blockIdx.y * PIXELS + (unsigned)(y * WIDTH + x);
  }

  DEVICE GfConstraint constraint() const {
    return gf_constraint(SPEC.object, DISTANCES, given.absorption, given.momentum, given.prior,
                         given.holograms[(size_t)blockIdx.y * DISTANCES].contrast);
  }

  template <typename Fill> DEVICE void send(Fill fill) const {
    lines.template scatter<DISTANCES>(given.transfers, fill,
                                      [&](int j, int line, Spot<int> x, GfComplex u) {
                                        this->store(blockIdx.y * DISTANCES + j, first + line, x, u);
                                      });
  }

  /* From the conjugates of what has come back to the next trials. A thread past the end of the
   * frame reads its last row or column, since a branch would keep loads from going together. */
  template <bool STAGED> DEVICE void advance(int line, int place, Samples &v) const {
    GfConstraint c = constraint();
    int y = first + line, row = HEIGHT % LINES == 0 ? y : min(y, HEIGHT - 1);
    const GfComplex *last =
        STAGED ? staged(line + 1, place) : given.last_drafts + pixel(row, place);
    const GfComplex *above =
        STAGED ? last - STAGED_PITCH : as_one_value(last - (row > 0 ? WIDTH : 0));
    const GfComplex *below =
        STAGED ? last + STAGED_PITCH : as_one_value(last + (row + 1 < HEIGHT ? WIDTH : 0));
    auto read = [](const GfComplex *draft) { return STAGED ? *draft : load_constant(draft); };
    GfComplex *drafts = as_one_value(given.drafts + pixel(row, place));
    UNROLLED for (int k = 0; k < OUTER; k++) {
      int step = k * RUN, to_the_end = WIDTH - 1 - place;
      auto near = [&](int dx) {
        int wanted = step + dx;
        return wanted < 0              ? max(wanted, -place)
               : wanted + RUN <= WIDTH ? wanted
                                       : min(wanted, to_the_end);
      };
      GfProgress next = gf_empty_beam();
      if (step < WIDTH) {
        GfComplex here = read(last + near(0));
        if constexpr (SPEC.object == GF_OBJECT_PHASE || SPEC.object == GF_OBJECT_ONE_MATERIAL)
          next = gf_advance_phase(&c, v[k], {here, gf_field_of_phase(c.absorption, here.im)});
        else
          next = gf_advance_field(&c, v[k],
                                  {here, read(last + near(-1)), read(last + near(1)),
                                   read(above + near(0)), read(below + near(0))});
      }
      bool is_there = exists(y, {place, step});
      v[k] = is_there ? next.trial : gf_complex(0, 0);
      if (is_there)
        store_streaming(drafts + step, next.draft);
    }
    if (given.support)
      impose_support(y, place, v);
  }

  DEVICE void impose_support(int y, int place, Samples &trials) const {
    place = afresh(place);
    const unsigned char *support = as_one_value(given.support + (y * WIDTH + place));
    GfComplex *drafts = as_one_value(given.drafts + pixel(y, place));
    UNROLLED for (int k = 0; k < OUTER; k++) {
      int step = k * RUN;
      if (exists(y, {place, step}) && __ldg(support + step) == 0) {
        store_streaming(drafts + step, gf_empty_beam().draft);
        trials[k] = gf_empty_beam().trial;
      }
    }
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): Class names a template
#define DEFINE_ROUND_PASS(kernel, Class, step, spec, tiles, layout)                                \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ RoundArguments arguments) {                                   \
    await_the_kernel_before();                                                                     \
    Class<spec, tiles, layout>(arguments).step();                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
