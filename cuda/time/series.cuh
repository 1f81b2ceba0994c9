/* From pixels' samples to their spectra, without the clutter, in registers.
 *
 * A warp takes 16 pixels, as the rows of two tiles. Four lanes share a pixel: lane q of them holds
 * the frames 4i + q. So the tensor cores find the components and subtract them with no shuffle. */
#pragma once

#include "cuda/time/tiles.cuh"

static_assert(!GF_IN_DOUBLE);
constexpr int SHARERS = TILE_TERMS, PIXELS_A_LANE = 2, WARP_PIXELS = PIXELS_A_LANE * TILE_SIDE;

/* By a whole warp: whether that holds in any of the lanes that share a pixel with this one. */
DEVICE bool in_any_sharer(bool holds) {
  return (__ballot_sync(~0U, holds) >> lane_row() * SHARERS & 0xf) != 0;
}

/* Takes the clutter out in double, since it may be far larger than what is left. The vectors go in
 * groups of four, and each sharer finds the component along one.
 *
 * Values go in pairs: the parts of a complex sample, or two real samples. A pair lies in the
 * registers that both products want it in, as two rows of the first and two sums of the second. */
template <bool IS_COMPLEX, int N> struct Clutter {
  static constexpr int PARTS = IS_COMPLEX ? 2 : 1, SAMPLES = N / SHARERS;
  static constexpr int PAIRS = PARTS * SAMPLES / 2;
  /* A group's factors, as each lane needs them. */
  struct Group {
    double to_find[PAIRS][WARP], to_subtract[PAIRS][PARTS][WARP];
  };
  /* A lane's share of each of its pixels. */
  using Series = double2[PIXELS_A_LANE][PAIRS];

  static __host__ __device__ int count_groups(const Band &band) {
    return N > SVD_SIDE ? 0 : (band.removed + SHARERS - 1) / SHARERS;
  }

  DEVICE static double2 pair_of(const Band &band, int vector, int sharer, int pair) {
    if (vector >= band.removed)
      return {};
    const GfComplex128 *v =
        band.vectors + (vector * SVD_SIDE + pair * 2 / PARTS * SHARERS + sharer);
    return {v->re, IS_COMPLEX ? v->im : v[SHARERS].re};
  }

  /* By a whole block, with no barrier. */
  DEVICE static void tabulate(const Band &band, Group *groups) {
    unsigned lane = threadIdx.x % WARP;
    bool is_second = lane_row() % 2;
    for (int i = (int)threadIdx.x / WARP; i < count_groups(band) * PAIRS;
         i += (int)blockDim.x / WARP) {
      int pair = i % PAIRS, first = i / PAIRS * SHARERS;
      Group &group = groups[i / PAIRS];
      double2 along = pair_of(band, first + lane_row() / 2, lane_term(), pair);
      double2 across = pair_of(band, first + lane_term(), lane_row() / 2, pair);
      group.to_find[pair][lane] = is_second ? along.y : along.x;
      group.to_subtract[pair][0][lane] = is_second ? -across.y : -across.x;
      if constexpr (IS_COMPLEX)
        group.to_subtract[pair][1][lane] = is_second ? -across.x : across.y;
    }
  }

  DEVICE static void set(Series &x, int pixel, int sample, GfComplex128 z) {
    if constexpr (IS_COMPLEX)
      x[pixel][sample] = {z.re, z.im};
    else
      (sample % 2 ? x[pixel][sample / 2].y : x[pixel][sample / 2].x) = z.re;
  }

  DEVICE static GfComplex get(const Series &x, int pixel, int sample) {
    double2 both = x[pixel][sample * PARTS / 2];
    return IS_COMPLEX ? gf_complex((float)both.x, (float)both.y)
                      : gf_complex((float)(sample % 2 ? both.y : both.x), 0);
  }

  /* `load(pixel, sample)` gives the lane's samples, and `left` gets what is left of them. */
  template <typename Load>
  DEVICE static void remove(const Group *groups, int count, Load load,
                            GfComplex (&left)[PIXELS_A_LANE][SAMPLES]) {
    Series x;
    UNROLLED for (int i = 0; i < SAMPLES; i++) {
      set(x, 0, i, load(0, i));
      set(x, 1, i, load(1, i));
    }
    unsigned lane = threadIdx.x % WARP;
    _Pragma("unroll 1") for (const Group *group = groups; group < groups + count; group++) {
      double2 of_x[PIXELS_A_LANE] = {}, of_y[PIXELS_A_LANE] = {};
      UNROLLED for (int i = 0; i < PAIRS; i++) {
        UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++)
            add_two_tiles(of_x[p], of_y[p], x[p][i].x, x[p][i].y, group->to_find[i][lane]);
      }
      UNROLLED for (int part = 0; part < PARTS; part++) {
        auto component = [&](int p) {
          return part ? of_y[p].x - of_x[p].y : of_x[p].x + of_y[p].y;
        };
        double upper = component(0), lower = component(1);
        UNROLLED for (int i = 0; i < PAIRS; i++)
            add_two_tiles(x[0][i], x[1][i], upper, lower, group->to_subtract[i][part][lane]);
      }
    }
    UNROLLED for (int i = 0; i < SAMPLES; i++) {
      left[0][i] = get(x, 0, i);
      left[1][i] = get(x, 1, i);
    }
  }
};

/* Each lane transforms its own samples, and then the four join theirs. The weights turn a lane's
 * spectrum round by a quarter for each lane before it, so that all send from the same registers. */
template <int N> struct SharedTransform {
  static constexpr int SAMPLES = N / SHARERS, QUARTER = SAMPLES / SHARERS;
  GfComplex weights[SAMPLES][SHARERS], twiddles[SAMPLES][SHARERS];

  /* exp(−2πi·k / n) */
  DEVICE static GfComplex root(int k, int n) {
    GfComplex z;
    sincospif(-2 * (float)k / (float)n, &z.im, &z.re);
    return z;
  }

  DEVICE void tabulate(const Band &band, int i, int sharer) {
    weights[i][sharer] = gf_scale(root(i * sharer, SHARERS), band.weights[i * SHARERS + sharer]);
    twiddles[i][sharer] = root(sharer * ((i + QUARTER * sharer) % SAMPLES), N);
  }

  /* The signed bin that a lane's result `i` is, but for a power of i. */
  DEVICE static int bin(int i, int sharer) {
    int k = QUARTER * sharer + i / SHARERS + i % SHARERS * SAMPLES;
    return k < N / 2 ? k : k - N;
  }

  /* By a whole warp. */
  DEVICE void run(GfComplex (&z)[SAMPLES]) const {
    GfComplex own[SAMPLES];
    UNROLLED for (int i = 0; i < SAMPLES; i++) own[i] = product(z[i], weights[i][lane_term()]);
    dft(own);
    UNROLLED for (int i = 0; i < SAMPLES; i++) own[i] = product(own[i], twiddles[i][lane_term()]);
    UNROLLED for (int k = 0; k < QUARTER; k++) {
      GfComplex of_sharers[SHARERS] = {own[k]};
      UNROLLED for (int step = 1; step < SHARERS; step++) {
        GfComplex sent = own[k + SAMPLES - QUARTER * step];
        int from = lane_row() * SHARERS + (lane_term() + step) % SHARERS;
        of_sharers[step] =
            gf_complex(__shfl_sync(~0U, sent.re, from), __shfl_sync(~0U, sent.im, from));
      }
      dft(of_sharers);
      UNROLLED for (int m = 0; m < SHARERS; m++) z[k * SHARERS + m] = of_sharers[m];
    }
  }

private:
  DEVICE static GfComplex product(GfComplex a, GfComplex b) {
    return gf_complex(fmaf(a.re, b.re, -a.im * b.im), fmaf(a.re, b.im, a.im * b.re));
  }
};
