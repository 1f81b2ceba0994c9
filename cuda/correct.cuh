/* gf_op_calibrate's steps for a thread's pixels, whose state is in its registers. */
#pragma once

#include "core/formulas/correct.h"
#include "cuda/pixel-walk.cuh"

#include <type_traits>

/* Each precision has its own. */
namespace {

struct FirstPass {
  GfCorrectSpec spec;
  GfCorrectParameters parameters;
  GfCorrectMaps maps;
  GfFinish finish;
  GfTurn turn;
  const void *in;
  GfReal *out;
  int frames, frames_a_block;
};

/* A map's entries for the thread's pixels, or `absent` if there is no map. */
template <int N>
__device__ Group<double, N> load_map(const double *map, size_t pixel, double absent) {
  if (map)
    return load_group<N>(map + pixel);
  Group<double, N> group;
#pragma unroll
  for (int i = 0; i < N; i++)
    group.at[i] = absent;
  return group;
}

template <int N> struct Calibrations {
  const GfCorrectParameters &parameters;
  const GfCorrectMaps &maps;
  size_t pixels, pixel;
  GfCalibration of[N];

  __device__ Calibrations(const FirstPass &pass, size_t first_pixel)
      : parameters(pass.parameters), maps(pass.maps), pixels(gf_shape_pixels(&pass.spec.shape)),
        pixel(first_pixel) {
    auto dark = load_map<N>(maps.dark, pixel, 0);
    auto scales = load_map<N>(maps.scales, pixel, 1);
    auto noise = load_map<N>(maps.noise, pixel, NAN);
#pragma unroll
    for (int i = 0; i < N; i++)
      of[i] = gf_calibration(dark.at[i], scales.at[i], parameters.track * noise.at[i]);
  }

  /* `is_near_photon` takes the index of a sample. */
  template <typename Sample, typename Test>
  __device__ Group<GfReal, N> in_first_gain(Group<Sample, N> samples, Test is_near_photon) {
    Group<GfReal, N> values;
#pragma unroll
    for (int i = 0; i < N; i++) {
      values.at[i] = gf_in_first_gain(&parameters, of[i], samples.at[i]);
      of[i].dark = gf_tracked(&parameters, of[i], samples.at[i], is_near_photon(i));
    }
    return values;
  }

  template <typename Sample, typename Test>
  __device__ Group<GfReal, N> apply(Group<Sample, N> samples, Test is_near_photon) {
    Group<GfReal, N> values = in_first_gain(samples, is_near_photon);
    if constexpr (N == 1 || std::is_same_v<Sample, unsigned short>)
      if (parameters.has_lower_gains)
#pragma unroll
        for (int i = 0; i < N; i++)
          if (auto sample = (unsigned)samples.at[i]; sample > GF_JUNGFRAU_LARGEST_VALUE)
            values.at[i] = gf_in_lower_gain(&parameters, &maps, pixels, pixel + i, sample);
    return values;
  }

  __device__ void keep() const {
    if (!maps.noise)
      return;
    Group<double, N> dark;
#pragma unroll
    for (int i = 0; i < N; i++)
      dark.at[i] = of[i].dark;
    store_group(maps.dark + pixel, dark);
  }
};

template <int N> struct Windows {
  const GfCorrectSpec &spec;
  GfHistory history;
  GfTurn turn;
  size_t pixel;
  Group<double, N> sums, fresh_sums;
  Group<int, N> counts;

  __device__ Windows(const FirstPass &pass, size_t first_pixel)
      : spec(pass.spec), history(gf_history(&spec, pass.maps.history)), turn(pass.turn),
        pixel(first_pixel), sums(load_group<N>(history.sums + pixel)),
        fresh_sums(load_group<N>(history.fresh_sums + pixel)),
        counts(load_group<N>(history.counts + pixel)) {}

  __device__ Group<GfReal, N> apply(Group<GfReal, N> values) {
    GfReal *slot = history.values + turn.slot * gf_shape_pixels(&spec.shape) + pixel;
    Group<GfReal, N> oldest = load_group<N>(slot);
    store_group(slot, values);
#pragma unroll
    for (int i = 0; i < N; i++) {
      GfSlidingSum window =
          gf_slide({sums.at[i], fresh_sums.at[i], counts.at[i]}, turn, oldest.at[i], values.at[i]);
      sums.at[i] = window.sum;
      fresh_sums.at[i] = window.fresh_sum;
      counts.at[i] = window.count;
      values.at[i] =
          gf_without_background(spec.background, values.at[i], window.sum / window.count);
    }
    turn = gf_next_turn(&spec, turn);
    return values;
  }

  __device__ void keep() const {
    store_group(history.sums + pixel, sums);
    store_group(history.fresh_sums + pixel, fresh_sums);
    store_group(history.counts + pixel, counts);
  }
};

struct NoWindows {
  __device__ NoWindows(const FirstPass &, size_t) {}
  template <typename Values> __device__ Values apply(Values values) const {
    return values;
  }
  __device__ void keep() const {}
};

template <int N>
__device__ void store_finished(const FirstPass &pass, size_t index, Group<GfReal, N> values) {
#pragma unroll
  for (int i = 0; i < N; i++)
    values.at[i] = gf_finished(pass.finish, values.at[i]);
  store_group(pass.out + index, values);
}

inline FirstPass first_pass_of(const GfJob *job) {
  const auto &spec = *(const GfCorrectSpec *)job->plan->spec;
  const auto &parameters = *(const GfCorrectParameters *)job->parameters;
  FirstPass pass = {spec,
                    parameters,
                    {},
                    gf_finish_of(&spec, &parameters, !gf_correct_takes_two_passes(&spec)),
                    spec.background_frames > 0 ? gf_turn(&spec, parameters.history_frames)
                                               : GfTurn{},
                    gf_span_address(job->in),
                    (GfReal *)gf_span_address(job->out),
                    job->frames,
                    job->frames};
  gf_resolve_arrays(memcpy(&pass.maps, job->extra, sizeof pass.maps),
                    sizeof pass.maps / sizeof(GfSpan));
  return pass;
}

} // namespace
