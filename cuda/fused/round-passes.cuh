/* A round of phase retrieval in two passes.
 *
 * Fresnel's H is Hx * Hy, and frames lie between the passes with Hx applied. Along the columns,
 * impose_moduli applies Hy, gives the waves their moduli and undoes Hy. Along the rows, constrain
 * undoes Hx, makes the next trials and applies Hx again. Undoing a filter is applying it between
 * two conjugations. */
#pragma once

#include "core/formulas/retrieve.h"
#include "cuda/fused/cache.cuh"
#include "cuda/fused/chains.cuh"
#include "cuda/fused/retrieval-arguments.h"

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
    return exists(line, p) ? between(hologram, line, p) : gf_complex(0, 0);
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
  using Base::given, Base::lines, Base::exists, Base::WIDTH, Base::HEIGHT, Base::PIXELS;
  using typename Base::Samples;

public:
  DEVICE explicit DetectorPass(const RoundArguments &arguments) : Base(arguments) {}

  /* A block's y index is its hologram. */
  DEVICE void impose_moduli() const {
    constexpr int FIRST = first_measured_column(SPEC.wave, LINES);
    int first = FIRST + (int)blockIdx.x * LINES;
    if (!given.new_moduli)
      prefetch_for_the_block(own_moduli(), sizeof(float) * LINES * HEIGHT);
    lines.filter_twice(
        given.transfers + (size_t)(blockIdx.y % DISTANCES) * LENGTH,
        [&](int line, Spot<int> y) { return this->load(blockIdx.y, first + line, y); },
        [&](int line, int place, Samples &waves) {
          float moduli[OUTER];
          load_moduli(first, line, place, moduli);
          UNROLLED for (int k = 0; k < OUTER; k++) waves[k] =
              exists(first + line, {place, k * RUN})
                  ? gf_conjugate(gf_with_modulus(waves[k], moduli[k]))
                  : gf_complex(0, 0);
        },
        [&](int line, Spot<int> y, GfComplex u) {
          this->store(blockIdx.y, first + line, y, gf_conjugate(u));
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
  DEVICE float *own_moduli() const {
    return given.moduli + ((size_t)blockIdx.y * gridDim.x + blockIdx.x) * LINES * HEIGHT;
  }

  /* A few columns of a padded frame are only parts of its sectors, so they are read there once. */
  DEVICE void load_moduli(int first, int line, int place, float (&moduli)[OUTER]) const {
    float *own = own_moduli() + (place * LINES + line);
    auto is_there = [&](int k) { return exists(first + line, {place, k * RUN}); };
    if (!given.new_moduli) {
      UNROLLED for (int k = 0; k < OUTER; k++) moduli[k] =
          is_there(k) ? own[(size_t)k * RUN * LINES] : 0;
      return;
    }
    const float *column = given.new_moduli + blockIdx.y * PIXELS + (place * WIDTH + first + line);
    UNROLLED for (int k = 0; k < OUTER; k++) moduli[k] =
        is_there(k) ? column[(size_t)k * RUN * WIDTH] : 0;
    UNROLLED for (int k = 0; k < OUTER; k++) if (is_there(k)) own[(size_t)k * RUN * LINES] =
        moduli[k];
  }
};

/* Along the rows. A block's y index is its result. */
template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT>
class ObjectPass : RoundPass<SPEC, TILES, LAYOUT, false> {
  using Base = RoundPass<SPEC, TILES, LAYOUT, false>;
  using Base::DISTANCES, Base::LINES, Base::OUTER, Base::RUN, Base::LENGTH;
  using Base::given, Base::lines, Base::exists, Base::WIDTH, Base::HEIGHT, Base::PIXELS;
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
    prefetch_for_the_block(given.last_drafts + pixel(first, 0),
                           sizeof(GfComplex) * WIDTH * min(LINES, HEIGHT - first));
    auto load = [&](int j, int line, Spot<int> x) {
      return gf_conjugate(this->load(blockIdx.y * DISTANCES + j, first + line, x));
    };
    if constexpr (DISTANCES == 1) {
      lines.filter_twice(
          given.transfers, [&](int line, Spot<int> x) { return load(0, line, x); },
          [&](int line, int place, Samples &v) { advance(first + line, place, v); },
          [&](int line, Spot<int> x, GfComplex u) { this->store(blockIdx.y, first + line, x, u); });
    } else {
      lines.template gather<DISTANCES>(load, [&](int j, int /*line*/, Spot<int> k, GfComplex u) {
        return gf_multiply(u, load_constant(given.transfers + (j * LENGTH + k.first) + k.offset));
      });
      send([&](int line, int place, Samples &v) {
        lines.outer_back(line, place, v);
        advance(first + line, place, v);
      });
    }
  }

private:
  int first; /* of the block's rows */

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
  DEVICE void advance(int y, int place, Samples &v) const {
    GfConstraint c = constraint();
    int row = HEIGHT % LINES == 0 ? y : min(y, HEIGHT - 1);
    const GfComplex *last = given.last_drafts + pixel(row, place);
    const GfComplex *above = as_one_value(last - (row > 0 ? WIDTH : 0));
    const GfComplex *below = as_one_value(last + (row + 1 < HEIGHT ? WIDTH : 0));
    GfComplex *drafts = given.drafts + pixel(row, place);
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
        GfComplex here = load_constant(last + near(0));
        if constexpr (SPEC.object == GF_OBJECT_PHASE || SPEC.object == GF_OBJECT_ONE_MATERIAL)
          next = gf_advance_phase(&c, v[k], {here, gf_field_of_phase(c.absorption, here.im)});
        else
          next =
              gf_advance_field(&c, v[k],
                               {here, load_constant(last + near(-1)), load_constant(last + near(1)),
                                load_constant(above + near(0)), load_constant(below + near(0))});
      }
      bool is_there = exists(y, {place, step});
      v[k] = is_there ? next.trial : gf_complex(0, 0);
      if (is_there)
        drafts[step] = next.draft;
    }
    if (given.support)
      impose_support(y, place, v);
  }

  DEVICE void impose_support(int y, int place, Samples &trials) const {
    const unsigned char *support = given.support + (y * WIDTH + place);
    GfComplex *drafts = given.drafts + pixel(y, place);
    UNROLLED for (int k = 0; k < OUTER; k++) {
      int step = k * RUN;
      if (exists(y, {place, step}) && __ldg(support + step) == 0) {
        drafts[step] = gf_empty_beam().draft;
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
