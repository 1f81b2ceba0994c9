/* gf_op_integrate: reduces each real frame to a row of bins. The job's extras say which pixels each
 * bin has, as core/host/bin-layout.h makes them. Sums are in double, and in an order that those
 * tables alone decide, so every run gives the same bits. */
#pragma once

#include "core/shape.h"

GF_DECLARE_OPERATION(integrate)

/* With x a sample and w its pixel's weight, over a bin's samples that have data. */
typedef enum {
  GF_BIN_MEAN, /* m = sum(x) / sum(w) */
  GF_BIN_SUM,  /* sum(x) */
  GF_BIN_STD   /* sqrt(sum((x - m w)^2) / sum(w^2)) */
} GfBinStatistic;

GF_BEGIN_KEYS
typedef struct {
  GfShape shape; /* the precision is always GF_DOUBLE */
  GfFormat output_format;
  int bins, strands;
  int most_strands; /* that one bin has */
} GfIntegrateSpec;
GF_END_KEYS

typedef struct {
  double max_valid;
  double least_flag, greatest_flag; /* samples from one to the other have no data either */
  GfBinStatistic statistic;
} GfIntegrateParameters;

/* A pixel's place in its tile takes 16 bits: its row times the width, plus its column. Places come
 * in chunks, which a GPU's thread loads at once. A strand's last chunk is padded with 0. */
enum { GF_BIN_TILE_WIDTH = 128, GF_PLACES_A_CHUNK = 8 };

/* Some pixels of one tile and one bin, which one item adds up. */
typedef struct {
  double weight;   /* of them all */
  unsigned corner; /* the tile's first pixel */
  unsigned first;  /* its first chunk of places */
  unsigned slot;   /* for its sums. Those of a bin lie together */
  unsigned short bin;
  unsigned char count;  /* of its places */
  unsigned char stride; /* from one of its chunks to the next */
} GfStrand;

/* Where its place `i` is among all the places. */
GF_INLINE size_t gf_strand_entry(const GfStrand *strand, unsigned i) {
  size_t chunk = strand->first + i / GF_PLACES_A_CHUNK * strand->stride;
  return chunk * GF_PLACES_A_CHUNK + i % GF_PLACES_A_CHUNK;
}

enum {
  GF_INTEGRATE_STRANDS,
  GF_INTEGRATE_PLACES,
  GF_INTEGRATE_FIRST_SLOTS,   /* an unsigned for each bin, and one for the end */
  GF_INTEGRATE_FIRST_STRANDS, /* the same for each tile, in row order */
  GF_INTEGRATE_WEIGHTS,       /* a float for each pixel; without them, 1 */
  GF_INTEGRATE_TABLES
};
