/* How the kernels of method=ctf read a hologram, and what they make of its survey. */
#pragma once

#include "cuda/fused/cache.cuh"
#include "cuda/fused/ctf-arguments.h"

#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000U) /* NVRTC has none */
#endif
#include "core/kernels/holograms.h"

/* Frames that are RAW go through a flat field, or else a scale. */
template <const GfRetrieveSpec &SPEC, bool RAW> class CtfFrame {
public:
  DEVICE CtfFrame(const CtfArguments &arguments, unsigned hologram)
      : given(arguments), samples((const char *)arguments.in +
                                  (size_t)hologram * WIDTH * HEIGHT * gf_format_size(FORMAT)) {}

  /* The intensities at `pixel(k, part)`, which are not finite in a gap. What depends on the run is
   * asked once for all of them, so that their loads are in flight together. */
  template <int COUNT, typename Pixel> DEVICE void load(Pixel pixel, GfComplex (&v)[COUNT]) const {
    change_each(pixel, v, [&](float /*none*/, long long at) {
      return FITS_A_FLOAT ? gf_load(FORMAT, samples, at).re
                          : gf_load_data(FORMAT, samples, at, &given.limit).re;
    });
    if (FITS_A_FLOAT && given.limit.as_float < INFINITY)
      change_each(pixel, v, [&](float sample, long long /*at*/) {
        return sample > given.limit.as_float ? gf_no_data().re : sample;
      });
    if (flat_field())
      change_each(pixel, v, [&](float sample, long long at) {
        float2 map = __ldg((const float2 *)given.flat_field + at);
        return gf_flat_fielded({map.x, map.y}, sample);
      });
    else if (RAW)
      change_each(pixel, v, [&](float sample, long long /*at*/) { return sample * given.scale; });
  }

  DEVICE float intensity_at(int x, int y) const {
    return scaled(gf_load_corrected(FORMAT, samples, y * WIDTH + x, &given.limit, flat_field()).re);
  }

  /* NaN if no neighbour has data either. */
  DEVICE float intensity_round(int x, int y) const {
    constexpr GfShape SHAPE = SPEC.wave.shape;
    return scaled(
        gf_mean_round_corrected_gap(&SHAPE, samples, y * WIDTH + x, &given.limit, flat_field()).re);
  }

private:
  static constexpr GfFormat FORMAT = SPEC.wave.shape.format;
  static constexpr int WIDTH = SPEC.wave.shape.width, HEIGHT = SPEC.wave.shape.height;
  static constexpr bool FITS_A_FLOAT =
      FORMAT != GF_UINT32 && FORMAT != GF_INT32 && FORMAT != GF_FLOAT64;

  const CtfArguments &given;
  const void *samples;

  template <int COUNT, typename Pixel, typename Change>
  DEVICE static void change_each(Pixel pixel, GfComplex (&v)[COUNT], Change change) {
    UNROLLED for (int k = 0; k < COUNT; k++) v[k] =
        gf_complex(change(v[k].re, pixel(k, 0)), change(v[k].im, pixel(k, 1)));
  }

  DEVICE const GfFlatField *flat_field() const {
    return RAW ? given.flat_field : nullptr;
  }

  DEVICE float scaled(float intensity) const {
    return RAW && !given.flat_field ? intensity * given.scale : intensity;
  }
};

/* gf_contrast_at along one row, with no doubles and no division for each sample. A float does for
 * the beam's exponent once that is taken from the row's middle, and from the frame's mean. */
class CtfRowBeam {
public:
  DEVICE CtfRowBeam(const GfHologram &hologram, int width, int y)
      : middle(width / 2), of_the_mean(gf_mean_contrast(&hologram)) {
    const GfSurface surface = hologram.log_beam;
    const double *f = surface.factors;
    float log_level = hologram.normalize == GF_NORMALIZE_NONE ? 0 : logf((float)hologram.mean);
    per_level = hologram.is_blank ? gf_no_data().re : expf(-log_level);
    at_middle = (float)(LOG2_E * (gf_surface_at(&surface, middle, y) - log_level));
    slope = (float)(LOG2_E * (f[1] + y * f[4] + 2 * middle * f[3]));
    bend = (float)(LOG2_E * f[3]);
    unlit = hologram.normalize == GF_NORMALIZE_SURFACE ? log2f(GF_LEAST_LIT_SHARE) : -INFINITY;
  }

  DEVICE float contrast(float intensity, int x) const {
    auto along = (float)(x - middle);
    float exponent = at_middle + along * (slope + along * bend);
    float contrast = intensity * per_level * exp2f(-exponent) - 1;
    return exponent > unlit && !isnan(contrast) ? contrast : of_the_mean;
  }

private:
  static constexpr double LOG2_E = 1.4426950408889634;

  int middle;
  float of_the_mean, per_level;
  float at_middle, slope, bend, unlit; /* in powers of 2 */
};

/* Settles a hologram from the findings of its rows, and fits its beam if it needs one. That is one
 * launch, since only the device knows which do. A block's y index is its hologram. The blocks of a
 * hologram share the fit's points out, and each works all else out for itself. */
template <const GfRetrieveSpec &SPEC, bool RAW> class CtfSurvey {
public:
  DEVICE explicit CtfSurvey(const CtfArguments &arguments) : given(arguments) {}

  DEVICE void settle_holograms() const {
    __shared__ GfHologram hologram;
    __shared__ GfRetrieveReport unread;
    __shared__ double totals[GF_SURFACE_SUMS];
    constexpr GfRetrieveSpec AS_GIVEN = SPEC;
    GfHolograms k = {};
    k.holograms = &hologram;
    k.report = blockIdx.x == 0 ? given.report : &unread;
    k.spec = AS_GIVEN;
    k.spec.wave.shape.format = RAW ? GF_FLOAT32 : AS_GIVEN.wave.shape.format;
    k.normalize = given.normalize;

    sum_findings(totals);
    if (threadIdx.x == 0)
      survey_hologram_total(&k, 0, totals);
    __syncthreads();
    bool has_surface = hologram.normalize == GF_NORMALIZE_SURFACE;
    for (int step = 0; has_surface && step < given.beam_steps; step++) {
      sum_points(k, totals);
      sum_over_blocks(step, totals);
      if (threadIdx.x == 0)
        fit_beam_total(&k, 0, totals);
      __syncthreads();
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
      given.holograms[blockIdx.y] = hologram;
  }

private:
  static constexpr int WIDTH = SPEC.wave.shape.width, HEIGHT = SPEC.wave.shape.height;
  static constexpr int THREADS = CTF_SURVEY_THREADS;
  static constexpr int AT_ONCE = 4; /* of a thread's points, whose loads are in flight together */

  const CtfArguments &given;

  template <int TERMS> DEVICE static void sum_over_threads(double (&own)[TERMS], double *totals) {
    __shared__ double of_warps[THREADS / CTF_WARP][TERMS];
    UNROLLED for (int term = 0; term < TERMS; term++) {
      UNROLLED for (int distance = CTF_WARP / 2; distance > 0; distance /= 2) own[term] +=
          __shfl_down_sync(~0U, own[term], distance);
      if (threadIdx.x % CTF_WARP == 0)
        of_warps[threadIdx.x / CTF_WARP][term] = own[term];
    }
    __syncthreads();
    if (threadIdx.x < TERMS) {
      double total = 0;
      for (const auto &of_warp : of_warps)
        total += of_warp[threadIdx.x];
      totals[threadIdx.x] = total;
    }
    __syncthreads();
  }

  DEVICE void sum_findings(double *totals) const {
    const CtfFinding *findings = given.findings + (size_t)blockIdx.y * given.findings_each;
    double own[GF_SURVEY_TERMS] = {};
#pragma unroll 10
    for (int i = (int)threadIdx.x; i < given.findings_each; i += THREADS) {
      CtfFinding found = findings[i];
      own[0] += found.count;
      own[1] += found.sum;
      own[2] += found.bright;
    }
    sum_over_threads(own, totals);
  }

  DEVICE void sum_points(const GfHolograms &k, double *totals) const {
    constexpr int ACROSS = WIDTH < GF_MOST_BEAM_POINTS ? WIDTH : GF_MOST_BEAM_POINTS;
    constexpr int DOWN = HEIGHT < GF_MOST_BEAM_POINTS ? HEIGHT : GF_MOST_BEAM_POINTS;
    const CtfFrame<SPEC, RAW> frame(given, blockIdx.y);
    double own[GF_SURFACE_SUMS] = {};
    for (unsigned first = blockIdx.x * AT_ONCE * THREADS + threadIdx.x; first < ACROSS * DOWN;
         first += gridDim.x * AT_ONCE * THREADS) {
      GfBeamPoint points[AT_ONCE];
      UNROLLED for (unsigned j = 0; j < AT_ONCE; j++) {
        unsigned i = min(first + j * THREADS, ACROSS * DOWN - 1U);
        int x = gf_spread_point((int)(i % ACROSS), ACROSS, WIDTH);
        int y = gf_spread_point((int)(i / ACROSS), DOWN, HEIGHT);
        points[j] = {x, y, frame.intensity_at(x, y), gf_beam_at(k.holograms, x, y)};
      }
      UNROLLED for (unsigned j = 0; j < AT_ONCE; j++) {
        if (first + j * THREADS < ACROSS * DOWN)
          fit_beam_add(&k, {}, points[j], own);
      }
    }
    sum_over_threads(own, totals);
  }

  /* The blocks wait for each other, so there are no more than the GPU runs at once. None gets more
   * than a step ahead, so two sets of sums do. */
  DEVICE void sum_over_blocks(int step, double *totals) const {
    CtfMeeting &meeting = given.meetings[blockIdx.y];
    if (threadIdx.x < GF_SURFACE_SUMS)
      meeting.sums[step % 2][blockIdx.x][threadIdx.x] = totals[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      GfUint64 all = (atomicAdd(&meeting.arrivals, GfUint64{1}) / gridDim.x + 1) * gridDim.x;
      while (*(volatile GfUint64 *)&meeting.arrivals < all)
        continue;
      __threadfence();
    }
    __syncthreads();
    if (threadIdx.x < GF_SURFACE_SUMS) {
      double total = 0;
      UNROLLED for (unsigned block = 0; block < CTF_MOST_FITTERS; block++) total +=
          block < gridDim.x ? __ldcg(&meeting.sums[step % 2][block][threadIdx.x]) : 0;
      totals[threadIdx.x] = total;
    }
    __syncthreads();
  }
};
