/* The contrast transfer function's inverse in three passes: along the rows of every hologram, along
 * the columns, which sums over the distances, and back along the rows. Everything is real, so two
 * rows go as the parts of one line, and half of the columns do.
 *
 * The first pass surveys the holograms on its loads, and meanwhile takes them as they are. Where
 * the survey says otherwise, redo_rows makes those spectra again. */
#pragma once

#include "core/formulas/retrieve.h"
#include "cuda/fused/chains.cuh"
#include "cuda/fused/ctf-hologram.cuh"
#include "cuda/fused/entry.cuh"

/* What all three share. */
template <const GfRetrieveSpec &SPEC> class CtfPass {
protected:
  static constexpr GfPadding PADDING = SPEC.wave.padding;
  static constexpr bool PADS_WITH_CONSTANT =
      PADDING == GF_PADDING_MEAN || PADDING == GF_PADDING_ZERO;
  static constexpr int WIDTH = SPEC.wave.shape.width, HEIGHT = SPEC.wave.shape.height;
  static constexpr int PADDED_WIDTH = SPEC.wave.padded_width;
  static constexpr int PADDED_HEIGHT = SPEC.wave.padded_height;
  static constexpr int LEFT = (PADDED_WIDTH - WIDTH) / 2, TOP = (PADDED_HEIGHT - HEIGHT) / 2;
  static constexpr int DISTANCES = SPEC.distances, PAIRS = ctf_row_pairs(SPEC.wave);
  static constexpr int COLUMNS = ctf_columns(SPEC.wave);

  const CtfArguments &given;

  DEVICE explicit CtfPass(const CtfArguments &arguments) : given(arguments) {}

  /* A block's y index is its result. */
  DEVICE static unsigned hologram_at(unsigned distance) {
    return blockIdx.y * DISTANCES + distance;
  }

  DEVICE GfComplex *spectra_at(unsigned distance) const {
    constexpr size_t FRAME = ctf_between_samples(SPEC.wave);
    return given.between + hologram_at(distance) * FRAME;
  }

  /* A sample's place among those is the sum of these two. */
  DEVICE static unsigned across(unsigned kx) {
    constexpr unsigned STRIP = ctf_strip_samples(SPEC.wave);
    return kx / CTF_STRIP_WIDTH * STRIP + kx % CTF_STRIP_WIDTH * 2;
  }

  DEVICE static unsigned down(unsigned y) {
    return y / 2 * 2 * CTF_STRIP_WIDTH + y % 2;
  }
};

/* A block takes a group of LAYOUT.lines pairs of rows. */
template <const GfRetrieveSpec &SPEC, bool RAW, const LineLayout &LAYOUT>
class CtfRows : CtfPass<SPEC> {
  using Base = CtfPass<SPEC>;
  using Base::given, Base::hologram_at, Base::spectra_at, Base::across, Base::down;
  using Base::PADDING, Base::PADS_WITH_CONSTANT, Base::DISTANCES, Base::PAIRS;
  using Base::WIDTH, Base::HEIGHT, Base::PADDED_WIDTH, Base::LEFT;
  using Rows = Lines<LAYOUT, false, int>;
  static constexpr int OUTER = Rows::OUTER, INNER = Rows::INNER, LINES = Rows::LINES;
  static constexpr int RUN = Rows::RUN, SPACING = Rows::SPACING;
  static constexpr int GROUPS = line_blocks(LAYOUT, PAIRS), WARPS = LAYOUT.threads / CTF_WARP;
  using Samples = GfComplex[OUTER];

public:
  DEVICE explicit CtfRows(const CtfArguments &arguments)
      : Base(arguments), rows{arguments.twiddles} {}

  /* Neighbouring blocks take the distances in turn, and so share one reading of a flat field. */
  DEVICE void transform_rows() const {
    unsigned distance = blockIdx.x % DISTANCES, group = blockIdx.x / DISTANCES;
    CtfFinding found = {};
    Rows::template for_butterflies<RUN, LINES>([&](int line, int place) {
      const Stretch stretch(given, distance, group * LINES + line, place);
      Samples v;
      stretch.load_and_survey(line, v, found);
      if (only_surveys())
        return;
      UNROLLED for (int k = 0; k < OUTER; k++) v[k] = gf_subtract(v[k], gf_complex(1, 1));
      outer_forward(line, place, v);
    });
    report(found, findings_of(distance, group));
    if (!only_surveys())
      end_forward(distance, group);
  }

  DEVICE void redo_rows() const {
    unsigned distance = blockIdx.x % DISTANCES, first = blockIdx.x / DISTANCES * CTF_GROUPS_A_REDO;
    unsigned end = min(first + CTF_GROUPS_A_REDO, (unsigned)GROUPS);
    const GfHologram *hologram = given.holograms + hologram_at(distance);
    bool is_due = only_surveys() || hologram->normalize != GF_NORMALIZE_NONE;
    if (threadIdx.x < (end - first) * WARPS)
      is_due |= findings_of(distance, first)[threadIdx.x].has_wide_gap != 0;
    if (!__syncthreads_or(is_due))
      return;
#pragma unroll 1
    for (unsigned group = first; group < end; group++) {
      Rows::template for_butterflies<RUN, LINES>([&](int line, int place) {
        Samples v;
        Stretch(given, distance, group * LINES + line, afresh(place))
            .load_contrasts(line, *hologram, v);
        outer_forward(line, place, v);
      });
      end_forward(distance, group);
      __syncthreads();
    }
  }

  /* Where the height is odd, the last pair's second row is a leftover, and is not stored. */
  DEVICE void transform_to_output() const {
    /* That of the transforms, and of end_forward. */
    float scale = gf_any_is_blank(given.holograms + hologram_at(0), DISTANCES)
                      ? gf_no_data().re
                      : (float)(0.5 / PADDED_WIDTH / Base::PADDED_HEIGHT);
    unsigned first = blockIdx.x * LINES;
    for_mirrored_butterflies([&](int line, int i) {
      const GfComplex *spectra =
          spectra_at(DISTANCES - 1) + down(2 * min(first + line, PAIRS - 1U));
      GfComplex own[INNER], mirrored[INNER];
      UNROLLED for (int k = 0; k < INNER; k++) {
        float4 both = __ldcs((const float4 *)at_frequency(spectra, i, k));
        GfComplex up = gf_complex(both.x - both.w, both.y + both.z);
        GfComplex back = gf_complex(both.x + both.w, both.z - both.y);
        own[k] = 2 * k < INNER ? up : back;
        mirrored[INNER - 1 - k] = 2 * k < INNER ? back : up;
      }
      Rows::inner_back(line, i, own);
      if (i > 0)
        Rows::inner_back(line, SPACING - i, mirrored);
    });
    rows.finish_inverse([&](int line, Spot<int> p, GfComplex phases) {
      store_output(2 * (first + line), p, scale * phases.re);
      store_output(2 * (first + line) + 1, p, scale * phases.im);
    });
  }

private:
  Rows rows;

  /* A thread's samples of a pair of rows: the k-th lies at `place + k * RUN` of the padded row. */
  class Stretch {
  public:
    DEVICE Stretch(const CtfArguments &arguments, unsigned distance, int pair, int place)
        : frame(arguments, hologram_at(distance)), pair(pair), place(place),
          counts_bright((int)arguments.normalize == GF_UNSTATED) {}

    /* A wide gap gets the empty beam, until the mean is known. */
    DEVICE void load_and_survey(int line, Samples &v, CtfFinding &found) const {
      load(v);
      GfComplex sums = sum_within(v, [](float intensity) { return intensity; }), of_all = sums;
      UNROLLED for (int k = 0; k < OUTER; k++) of_all =
          is_all_within(k) ? of_all : gf_add(of_all, v[k]);
      if (gf_is_gap(of_all)) {
        fill_gaps(line, v, [&](int k, int part, float near) {
          found.has_wide_gap |= isnan(near);
          near = isnan(near) ? 1 : near;
          if (is_within(k) && exists(part)) {
            found.count--;
            found.sum -= near;
            found.bright -= counts_bright && gf_is_bright(near);
          }
          return near;
        });
        sums = sum_within(v, [](float intensity) { return intensity; });
      }
      found.sum += of_both_rows(sums);
      found.count += (int)of_both_rows(sum_within(v, [](float /*intensity*/) { return 1.0F; }));
      if (counts_bright)
        found.bright += (int)of_both_rows(
            sum_within(v, [](float intensity) { return gf_is_bright(intensity) ? 1.0F : 0.0F; }));
    }

    DEVICE void load_contrasts(int line, const GfHologram &hologram, Samples &v) const {
      load(v);
      GfComplex sum = gf_complex(0, 0);
      UNROLLED for (int k = 0; k < OUTER; k++) sum = gf_add(sum, v[k]);
      if (gf_is_gap(sum))
        fill_gaps(line, v, [](int /*k*/, int /*part*/, float near) { return near; });
      const CtfRowBeam upper(hologram, WIDTH, row(0)), lower(hologram, WIDTH, row(1));
      float outside = gf_padding_contrast(&hologram, PADDING);
      UNROLLED for (int k = 0; k < OUTER; k++) v[k] =
          PADS_WITH_CONSTANT && !is_within(k)
              ? gf_complex(outside, outside)
              : gf_complex(upper.contrast(v[k].re, column(k)), lower.contrast(v[k].im, column(k)));
    }

  private:
    CtfFrame<SPEC, RAW> frame;
    int pair, place;
    bool counts_bright;

    DEVICE static bool is_all_within(int k) {
      return k * RUN >= LEFT && (k + 1) * RUN <= LEFT + WIDTH;
    }

    DEVICE bool is_within(int k) const {
      return is_all_within(k) || (unsigned)(place + k * RUN - LEFT) < WIDTH;
    }

    DEVICE bool exists(int part) const {
      return HEIGHT % (2 * LINES) == 0 || 2 * pair + part < HEIGHT;
    }

    /* Past the frame's end, its last row again. */
    DEVICE int row(int part) const {
      return exists(part) ? 2 * pair + part : HEIGHT - 1;
    }

    DEVICE int column(int k) const {
      return is_all_within(k)
                 ? place + k * RUN - LEFT
                 : max(gf_padding_source(PADDING, place + k * RUN, WIDTH, PADDED_WIDTH), 0);
    }

    DEVICE void load(Samples &v) const {
      frame.load(
          [&](int k, int part) {
            long long start = (long long)row(part) * WIDTH;
            return is_all_within(k) ? start + place + (k * RUN - LEFT) : start + column(k);
          },
          v);
    }

    template <typename Term> DEVICE GfComplex sum_within(const Samples &v, Term term) const {
      GfComplex sums = gf_complex(0, 0);
      UNROLLED for (int k = 0; k < OUTER; k++) sums =
          is_within(k) ? gf_add(sums, gf_complex(term(v[k].re), term(v[k].im))) : sums;
      return sums;
    }

    DEVICE float of_both_rows(GfComplex sums) const {
      return (exists(0) ? sums.re : 0) + (exists(1) ? sums.im : 0);
    }

    /* Each gap becomes `fill(k, part, mean of its neighbours)`. Registers cannot be indexed, so the
     * samples borrow their places in the line meanwhile. */
    template <typename Fill> DEVICE void fill_gaps(int line, Samples &v, Fill fill) const {
      unsigned long long gaps = 0;
      UNROLLED for (int k = 0; k < OUTER; k++) {
        Rows::at(line, k, place) = v[k];
        gaps |= (isfinite(v[k].re) ? 0 : 1ULL << 2 * k) | (isfinite(v[k].im) ? 0 : 2ULL << 2 * k);
      }
      for (; gaps != 0; gaps &= gaps - 1) {
        int gap = __ffsll((long long)gaps) - 1, k = gap / 2, part = gap % 2;
        GfComplex &both = Rows::at(line, k, place);
        (part == 0 ? both.re : both.im) =
            fill(k, part, frame.intensity_round(column(k), row(part)));
      }
      UNROLLED for (int k = 0; k < OUTER; k++) v[k] = Rows::at(line, k, place);
    }
  };

  DEVICE bool only_surveys() const {
    return PADS_WITH_CONSTANT || given.only_surveys;
  }

  DEVICE CtfFinding *findings_of(unsigned distance, unsigned group) const {
    return given.findings + ((size_t)hologram_at(distance) * GROUPS + group) * WARPS;
  }

  DEVICE static void report(CtfFinding found, CtfFinding *of_warps) {
    /* A warp has too few samples for either count to take more than half of a word. */
    int counts = found.count << 16 | found.bright;
    UNROLLED for (int distance = CTF_WARP / 2; distance > 0; distance /= 2) {
      found.sum += __shfl_down_sync(~0U, found.sum, distance);
      counts += __shfl_down_sync(~0U, counts, distance);
    }
    int has_wide_gap = __any_sync(~0U, found.has_wide_gap);
    if (threadIdx.x % CTF_WARP == 0)
      of_warps[threadIdx.x / CTF_WARP] = {found.sum, counts >> 16, counts & 0xffff, has_wide_gap};
  }

  DEVICE void outer_forward(int line, int place, Samples &v) const {
    Rows::template step_forward<RUN>(v, rows.twiddles + place);
    UNROLLED for (int k = 0; k < OUTER; k++) Rows::at(line, k, place) = v[k];
  }

  /* A thread takes the inner butterflies i and SPACING - i, whose frequencies are each other's
   * negatives. So it can part the two rows of a line, or join them, in its registers. */
  template <typename Body> DEVICE static void for_mirrored_butterflies(Body body) {
    Rows::template for_butterflies<SPACING / 2 + 1, LINES>(body);
  }

  /* Of butterfly i's k-th frequency, or of its negative if that is the one in the half spectrum. */
  template <typename Sample> DEVICE static Sample *at_frequency(Sample *spectra, int i, int k) {
    int first = 2 * k < INNER ? i : SPACING - i;
    int offset = (2 * k < INNER ? k : INNER - 1 - k) * SPACING;
    return SPACING % CTF_STRIP_WIDTH == 0 ? as_one_value(spectra + across(first)) + across(offset)
                                          : spectra + across(first + offset);
  }

  /* Stores twice the spectrum of each row. */
  DEVICE void end_forward(unsigned distance, unsigned group) const {
    rows.template middle_stage<true, LINES>();
    for_mirrored_butterflies([&](int line, int i) {
      unsigned pair = group * LINES + line;
      if (PAIRS % LINES != 0 && pair >= PAIRS)
        return;
      GfComplex own[INNER], mirrored[INNER];
      Rows::inner_forward(line, i, own);
      Rows::inner_forward(line, i == 0 ? 0 : SPACING - i, mirrored);
      GfComplex *spectra = spectra_at(distance) + down(2 * pair);
      UNROLLED for (int k = 0; k < INNER; k++) {
        GfComplex negative = i == 0 ? own[(INNER - k) % INNER] : mirrored[INNER - 1 - k];
        GfComplex up = 2 * k < INNER ? own[k] : negative, back = 2 * k < INNER ? negative : own[k];
        *(float4 *)at_frequency(spectra, i, k) = {up.re + back.re, up.im - back.im, up.im + back.im,
                                                  back.re - up.re};
      }
    });
  }

  DEVICE void store_output(unsigned y, Spot<int> p, float phase) const {
    constexpr GfPart PART = SPEC.wave.output;
    bool is_all_within = p.offset >= LEFT && p.offset + RUN <= LEFT + WIDTH;
    if ((HEIGHT % (2 * LINES) != 0 && y >= HEIGHT) ||
        !(is_all_within || (unsigned)(p - LEFT) < WIDTH))
      return;
    long long place = ((long long)blockIdx.y * HEIGHT + y) * WIDTH + p.first + (p.offset - LEFT);
    GfComplex u = gf_part_of_phase(PART, given.absorption, phase);
    if constexpr (PART == GF_PART_ALL)
      __stcs((float2 *)given.out + place, float2{u.re, u.im});
    else
      __stcs((float *)given.out + place, u.re);
  }
};

/* A block takes LAYOUT.lines columns, of which the last block's may be spare ones. Its
 * result replaces the spectra of the last distance. */
template <const GfRetrieveSpec &SPEC, const LineLayout &LAYOUT> class CtfColumns : CtfPass<SPEC> {
  using Base = CtfPass<SPEC>;
  using Base::given, Base::hologram_at, Base::spectra_at, Base::across, Base::down;
  using Base::HEIGHT, Base::PADDED_HEIGHT, Base::TOP, Base::COLUMNS;
  using Base::PADDING, Base::PADS_WITH_CONSTANT, Base::DISTANCES;
  using Columns = Chain<LAYOUT, true>;
  static constexpr int RUN = Columns::RUN, SPACING = Columns::SPACING;
  static constexpr int FOLDED_HEIGHT = PADDED_HEIGHT / 2 + 1;

public:
  DEVICE explicit CtfColumns(const CtfArguments &arguments)
      : Base(arguments), first(blockIdx.x * LAYOUT.lines) {}

  DEVICE void filter_columns() const {
    const Columns columns(given.twiddles);
    columns.template gather<DISTANCES>(
        [&](int distance, int line, Spot<int> p) { return load(distance, line, p); },
        [&](int distance, int line, Spot<int> ky, GfComplex z) {
          return gf_scale(z, load_filter(distance, line, ky));
        });
    columns.end_inverse([&](int line, Spot<int> p, GfComplex z) {
      if (is_within(p))
        *within(DISTANCES - 1, line, p) = z;
    });
  }

private:
  unsigned first; /* of the block's columns */

  DEVICE static bool is_all_within(Spot<int> p) {
    return p.offset >= TOP && p.offset + RUN <= TOP + HEIGHT;
  }

  DEVICE static bool is_within(Spot<int> p) {
    return is_all_within(p) || (unsigned)(p - TOP) < HEIGHT;
  }

  DEVICE GfComplex *column(int distance, int line) const {
    return spectra_at(distance) + across(first + line);
  }

  /* Where it can, a thread works out one address, and the others are constant offsets from it. */
  DEVICE GfComplex *within(int distance, int line, Spot<int> p) const {
    constexpr int ODD = TOP % 2;
    if (RUN % 2 != 0)
      return column(distance, line) + down(p - TOP);
    return as_one_value(column(distance, line) + down(p.first + ODD)) +
           (long long)(p.offset - TOP - ODD) * CTF_STRIP_WIDTH;
  }

  /* A constant row's spectrum is all at zero frequency. */
  DEVICE GfComplex load(int distance, int line, Spot<int> p) const {
    if (is_all_within(p))
      return *within(distance, line, p);
    int y = gf_padding_source(PADDING, afresh(p), HEIGHT, PADDED_HEIGHT);
    GfComplex z = column(distance, line)[down(max(y, 0))];
    if (!PADS_WITH_CONSTANT || y >= 0)
      return z;
    float contrast = gf_padding_contrast(given.holograms + hologram_at(distance), PADDING);
    return gf_complex(first + line == 0 ? 2 * Base::PADDED_WIDTH * contrast : 0, 0);
  }

  DEVICE float load_filter(int distance, int line, Spot<int> ky) const {
    unsigned kx = min(first + line, COLUMNS - 1U);
    const float *filter = given.filters + (size_t)(distance * COLUMNS + kx) * FOLDED_HEIGHT;
    if (2 * (ky.offset + SPACING) <= PADDED_HEIGHT)
      return __ldg(as_one_value(filter + ky.first) + ky.offset);
    if (2 * ky.offset >= PADDED_HEIGHT)
      return __ldg(as_one_value(filter - ky.first) + (PADDED_HEIGHT - ky.offset));
    return __ldg(filter + min((int)ky, PADDED_HEIGHT - ky));
  }
};
