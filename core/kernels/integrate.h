/* The kernels of gf_op_integrate: a pair of sums for each strand, then for each of a bin's few
 * folds, and last for the bin. */
#pragma once

#include "core/formulas/exact-sample.h"
#include "core/kernel.h"
#include "core/operations/integrate.h"

typedef struct {
  double values, weights;
} GfBinSums;

typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(const GfStrand, strands);
  GF_ARRAY(const unsigned short, places);
  GF_ARRAY(const unsigned, first_slots);
  GF_ARRAY(const float, weights);
  GF_ARRAY(GfBinSums, slots);
  GF_ARRAY(GfBinSums, folds);
  GF_ARRAY(double, means);
  GF_ARRAY(void, out);
  GfGrid grid;
  GfIntegrateSpec spec;
  GfIntegrateParameters parameters;
  int folds_a_bin;
} GfIntegration;

GF_INLINE unsigned gf_place_pixel(const GfIntegration *k, const GfStrand *strand, unsigned place) {
  return strand->corner + place / GF_BIN_TILE_WIDTH * k->spec.shape.width +
         place % GF_BIN_TILE_WIDTH;
}

GF_INLINE unsigned gf_strand_pixel(const GfIntegration *k, const GfStrand *strand, unsigned i) {
  return gf_place_pixel(k, strand, k->places[gf_strand_entry(strand, i)]);
}

GF_INLINE double gf_strand_sample(const GfIntegration *k, GfAt at, unsigned pixel) {
  return gf_exact_sample(at.format, k->in, at.frame * gf_shape_pixels(&k->spec.shape) + pixel);
}

GF_INLINE bool gf_is_integrated(const GfIntegration *k, double sample) {
  return sample <= k->parameters.max_valid &&
         (sample < k->parameters.least_flag || sample > k->parameters.greatest_flag);
}

GF_INLINE double gf_pixel_weight(const GfIntegration *k, unsigned pixel) {
  return k->weights ? k->weights[pixel] : 1;
}

/* Most strands have all their samples, and then read no pixel's weight. */
GF_INLINE void sum_strand(const GfIntegration *k, GfAt at) {
  GfStrand strand = k->strands[at.x];
  GfBinSums sums = {0, strand.weight};
  int valid = 0;
  for (int done = 0; done < strand.count; done += GF_PLACES_A_CHUNK) {
    GF_GLOBAL const unsigned short *chunk = k->places + gf_strand_entry(&strand, done);
    GF_UNROLLED_BY_8
    for (int i = 0; i < GF_PLACES_A_CHUNK; i++) {
      double sample = gf_strand_sample(k, at, gf_place_pixel(k, &strand, chunk[i]));
      bool has_data = done + i < strand.count && gf_is_integrated(k, sample);
      sums.values += has_data ? sample : 0;
      valid += has_data;
    }
  }
  if (valid < strand.count && (valid == 0 || !k->weights)) {
    sums.weights = valid;
  } else if (valid < strand.count) {
    sums.weights = 0;
    for (int i = 0; i < strand.count; i++) {
      unsigned pixel = gf_strand_pixel(k, &strand, i);
      sums.weights += gf_is_integrated(k, gf_strand_sample(k, at, pixel)) ? k->weights[pixel] : 0;
    }
  }
  k->slots[(size_t)at.frame * k->spec.strands + strand.slot] = sums;
}

GF_EACH(sum_strand, GfIntegration, GF_FOR(GF_UINT16) | GF_FOR(GF_UINT32) | GF_FOR(GF_FLOAT32))

GF_INLINE void gf_add_square(GfBinSums *sums, double sample, double weight, double mean) {
  sums->values += (sample - mean * weight) * (sample - mean * weight);
  sums->weights += weight * weight;
}

/* A second pass, round the means, loses no digits to a large pedestal. */
GF_INLINE void sum_strand_squares(const GfIntegration *k, GfAt at) {
  GfStrand strand = k->strands[at.x];
  double mean = k->means[(size_t)at.frame * k->spec.bins + strand.bin];
  GfBinSums sums = {0, 0};
  for (int i = 0; i < strand.count; i++) {
    unsigned pixel = gf_strand_pixel(k, &strand, i);
    double sample = gf_strand_sample(k, at, pixel);
    if (gf_is_integrated(k, sample))
      gf_add_square(&sums, sample, gf_pixel_weight(k, pixel), mean);
  }
  k->slots[(size_t)at.frame * k->spec.strands + strand.slot] = sums;
}

GF_EACH(sum_strand_squares, GfIntegration, GF_FOR_ANY)

GF_INLINE GfBinSums gf_add_bin_sums(GF_GLOBAL const GfBinSums *all, size_t first, size_t end,
                                    int stride) {
  GfBinSums sums = {0, 0};
  for (size_t i = first; i < end; i += stride) {
    sums.values += all[i].values;
    sums.weights += all[i].weights;
  }
  return sums;
}

/* A row of the grid is a bin, and an item one of its folds. */
GF_INLINE void fold_strands(const GfIntegration *k, GfAt at) {
  size_t frame = (size_t)at.frame * k->spec.strands;
  k->folds[gf_item(&k->grid, at)] =
      gf_add_bin_sums(k->slots, frame + k->first_slots[at.y] + at.x,
                      frame + k->first_slots[at.y + 1], k->folds_a_bin);
}

GF_EACH(fold_strands, GfIntegration, GF_FOR_ANY)

GF_INLINE void gf_store_bin(const GfIntegration *k, GfFormat format, size_t bin, GfBinSums sums) {
  GfBinStatistic statistic = k->parameters.statistic;
  double value = sums.weights == 0          ? NAN
                 : statistic == GF_BIN_SUM  ? sums.values
                 : statistic == GF_BIN_MEAN ? sums.values / sums.weights
                                            : sqrt(sums.values / sums.weights);
  if (format == GF_FLOAT32)
    ((GF_GLOBAL float *)k->out)[bin] = (float)value;
  else
    ((GF_GLOBAL double *)k->out)[bin] = value;
}

/* `at.format` is the output's. */
GF_INLINE void finish_bin(const GfIntegration *k, GfAt at) {
  size_t bin = gf_item(&k->grid, at);
  gf_store_bin(k, at.format, bin,
               gf_add_bin_sums(k->folds, bin * k->folds_a_bin, (bin + 1) * k->folds_a_bin, 1));
}

GF_EACH(finish_bin, GfIntegration, GF_FOR_ANY)
