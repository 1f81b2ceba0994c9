/* A round's pass along the rows: back to the object, and out again with the next trials. A block's
 * y index is its result. */
#pragma once

#include "cuda/fused/round-pass.cuh"
#include "cuda/fused/staged-drafts.cuh"

/* A field at one distance may have its drafts STAGED. */
template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT, bool STAGED>
class ObjectPass : RoundPass<SPEC, TILES, LAYOUT, false> {
  using Base = RoundPass<SPEC, TILES, LAYOUT, false>;
  using Base::DISTANCES, Base::LINES, Base::OUTER, Base::RUN, Base::LENGTH;
  using Base::given, Base::lines, Base::exists, Base::in_run, Base::WIDTH, Base::HEIGHT,
      Base::PIXELS;
  using typename Base::Samples;
  using Staged = StagedDrafts<LAYOUT, HEIGHT>;

public:
  DEVICE explicit ObjectPass(const RoundArguments &arguments)
      : Base(arguments), first((int)blockIdx.x * LINES),
        contrast(given.holograms[(size_t)blockIdx.y * DISTANCES].contrast) {}

  DEVICE void send_first_trials() const {
    send([&](int line, int place, Samples &trials) {
      GfConstraint c = constraint();
      const GfComplex *row = given.drafts + pixel(first + line, 0);
      UNROLLED for (int k = 0; k < OUTER; k++) trials[k] =
          exists(first + line, {place, k * RUN})
              ? gf_field_of_draft(&c, row[draft_place(place + k * RUN)])
              : gf_complex(0, 0);
    });
  }

  DEVICE void constrain() const {
    if constexpr (DISTANCES == 1) {
      RoundTrip<LAYOUT>::run(*this, given.twiddles, given.trip_transfers);
    } else {
      prefetch_last_drafts();
      auto load = [&](int j, int line, Spot<int> x) {
        return gf_conjugate(this->load(blockIdx.y * DISTANCES + j, first + line, x));
      };
      lines.template gather<DISTANCES>(load, [&](int j, int /*line*/, Spot<int> k, GfComplex u) {
        return gf_multiply(u, load_constant(given.transfers + (j * LENGTH + k.first) + k.offset));
      });
      send([&](int line, int place, Samples &v) {
        lines.outer_back(line, place, v);
        advance(line, place, v);
      });
    }
  }

  /* The steps of its RoundTrip, whose filter is the one that goes back. */

  DEVICE void prepare() const {
    prefetch_last_drafts();
    if (this->has_block_ahead())
      prefetch_rows(first + given.blocks_ahead * LINES);
  }

  DEVICE void load_line(int line, Spot<int> place, Samples &v) const {
    UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
        this->load(blockIdx.y, first + line, in_run(place, k));
  }

  DEVICE static constexpr bool borrows() {
    return STAGED;
  }

  DEVICE void borrow() const {
    if constexpr (STAGED)
      Staged::start_copying(given.last_drafts + pixel(0, 0), first);
  }

  DEVICE void change_line(int line, Spot<int> place, Samples &v) const {
    UNROLLED for (int k = 0; k < OUTER; k++) v[k] = gf_conjugate(swapped(v[k]));
    advance(line, place, v);
    UNROLLED for (int k = 0; k < OUTER; k++) v[k] = swapped(v[k]);
  }

  DEVICE void store_line(int line, Spot<int> place, Samples &v) const {
    UNROLLED for (int k = 0; k < OUTER;
                  k++) this->store(blockIdx.y, first + line, in_run(place, k), v[k]);
  }

private:
  int first;      /* of the block's rows */
  float contrast; /* read long before its use, which spares a wait */

  DEVICE void prefetch_last_drafts() const {
    prefetch_streaming(given.last_drafts + pixel(first, 0),
                       sizeof(GfComplex) * WIDTH * min(LINES, HEIGHT - first));
  }

  /* Whole rows of tiles lie together. */
  DEVICE void prefetch_rows(int row) const {
    constexpr size_t PITCH = between_pitch(WIDTH), FRAME = between_samples(TILES, WIDTH, HEIGHT);
    prefetch_for_the_block(given.between + blockIdx.y * FRAME + row * PITCH,
                           sizeof(GfComplex) * PITCH * min(LINES, HEIGHT - row));
  }

  DEVICE static size_t pixel(int y, int x) {
    return blockIdx.y * PIXELS + (unsigned)(y * WIDTH + x);
  }

  DEVICE static int draft_place(int x) {
    return STAGED ? gf_paired_place(x, WIDTH) : x;
  }

  DEVICE GfConstraint constraint() const {
    return gf_constraint(SPEC.object, DISTANCES, given.absorption, given.momentum, given.prior,
                         contrast);
  }

  template <typename Fill> DEVICE void send(Fill fill) const {
    lines.template scatter<DISTANCES>(given.transfers, fill,
                                      [&](int j, int line, Spot<int> x, GfComplex u) {
                                        this->store(blockIdx.y * DISTANCES + j, first + line, x, u);
                                      });
  }

  /* From the conjugates of what has come back to the next trials. */
  DEVICE void advance(int line, int place, Samples &v) const {
    if constexpr (STAGED)
      advance_staged(line, place, v);
    else
      advance_from_memory(first + line, place, v);
    if (given.support)
      impose_support(first + line, place, v);
  }

  DEVICE void advance_staged(int line, int place, Samples &v) const {
    static_assert(LENGTH == WIDTH && !gf_object_is_a_phase(SPEC.object));
    GfConstraint c = constraint();
    auto *pairs = as_one_value((float4 *)(given.drafts + pixel(first + line, 2 * place)));
    UNROLLED for (int k = 0; k < OUTER / 2; k++) {
      auto [left_half, right_half] = Staged::neighborhoods(line, {place, k * RUN});
      GfProgress left = gf_advance_field(&c, v[k], left_half);
      GfProgress right = gf_advance_field(&c, v[k + OUTER / 2], right_half);
      v[k] = left.trial;
      v[k + OUTER / 2] = right.trial;
      if (exists(first + line, place))
        store_streaming(pairs + k * RUN, left.draft, right.draft);
    }
  }

  /* A thread past the end of the frame reads its last row or column, since a branch would keep
   * loads from going together. */
  DEVICE void advance_from_memory(int y, int place, Samples &v) const {
    GfConstraint c = constraint();
    int row = HEIGHT % LINES == 0 ? y : min(y, HEIGHT - 1);
    const GfComplex *last = given.last_drafts + pixel(row, place);
    const GfComplex *above = as_one_value(last - (row > 0 ? WIDTH : 0));
    const GfComplex *below = as_one_value(last + (row + 1 < HEIGHT ? WIDTH : 0));
    GfComplex *drafts = as_one_value(given.drafts + pixel(row, place));
    UNROLLED for (int k = 0; k < OUTER; k++) {
      int step = k * RUN, to_the_end = WIDTH - 1 - place;
      auto read = [&](const GfComplex *own, int dx) {
        int wanted = step + dx;
        return load_constant(own + (wanted < 0              ? max(wanted, -place)
                                    : wanted + RUN <= WIDTH ? wanted
                                                            : min(wanted, to_the_end)));
      };
      GfProgress next = gf_empty_beam();
      if (step < WIDTH) {
        GfComplex here = read(last, 0);
        if constexpr (gf_object_is_a_phase(SPEC.object))
          next = gf_advance_phase(&c, v[k], {here, gf_field_of_phase(c.absorption, here.im)});
        else
          next = gf_advance_field(
              &c, v[k], {here, read(last, -1), read(last, 1), read(above, 0), read(below, 0)});
      }
      bool is_there = exists(y, {place, step});
      v[k] = is_there ? next.trial : gf_complex(0, 0);
      if (is_there)
        store_streaming(drafts + step, next.draft);
    }
  }

  DEVICE void impose_support(int y, int place, Samples &trials) const {
    place = afresh(place);
    const unsigned char *support = as_one_value(given.support + (y * WIDTH + place));
    GfComplex *drafts = as_one_value(given.drafts + pixel(y, STAGED ? 2 * place : place));
    UNROLLED for (int k = 0; k < OUTER; k++) {
      int step = k * RUN;
      bool is_empty = exists(y, {place, step}) && __ldg(support + step) == 0;
      store_if(is_empty, drafts + draft_place(step), gf_empty_beam().draft);
      trials[k] = is_empty ? gf_empty_beam().trial : trials[k];
    }
  }
};
