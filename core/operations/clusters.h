/* gf_op_clusters: finds the photons in real frames.
 *
 * A seed is a sample over its pixel's level that is the largest of the `size` by `size` round it,
 * and of equals the first in row order. Its cluster's sum is taken in row order. Infinities,
 * samples with no data and places outside the frame take part in neither. */
#pragma once

#include "core/no-data.h"
#include "core/shape.h"

GF_DECLARE_OPERATION(clusters)

#define GF_LARGEST_CLUSTER 15

enum {
  /* Each pixel's level, in the working precision. Without it, all have the parameters' `level`. */
  GF_CLUSTERS_LEVELS,
  /* For a list: a GfUint64 in pinned memory, which gets its length. */
  GF_CLUSTERS_COUNT
};

typedef enum {
  GF_CLUSTERS_AS_FRAMES, /* each sum at its seed, and NaN elsewhere */
  GF_CLUSTERS_AS_LIST
} GfClustersOutput;

GF_BEGIN_KEYS
typedef struct {
  GfShape shape;
  int size; /* odd */
  GfClustersOutput output;
} GfClustersSpec;
GF_END_KEYS

/* An entry of a list starts with this. Its sum and its samples follow in the working precision,
 * with NaN for those that took no part. They are an even number, so nothing needs padding. */
typedef struct {
  GfUint64 frame;
  int x, y;
} GfClusterPlace;

GF_INLINE size_t gf_cluster_bytes(int size, GfFormat format) {
  return sizeof(GfClusterPlace) + (1 + (size_t)size * size) * gf_format_size(format);
}

#if GF_HAS_HOST
typedef struct {
  double level;
  GfLimit limit;
  GfUint64 first_frame; /* its number */
  GfUint64 room;        /* for entries in `out`. A longer list is only counted */
} GfClustersParameters;

/* A level that the samples of a precision exceed just when they exceed `level`. */
static inline double gf_level_in(GfPrecision precision, double level) {
  return precision == GF_DOUBLE ? level : gf_limit(level).as_float;
}
#endif
