/* gf_op_retrieve: an object's field from the in-line intensities behind it. So many successive
 * frames as there are `distances` give one result, and a run has only whole groups of them. */
#pragma once

#include "core/no-data.h"
#include "core/operations/propagate.h"

enum { GF_MOST_DISTANCES = 16 };

typedef enum { GF_RETRIEVAL_ITERATIVE, GF_RETRIEVAL_CTF } GfRetrieval;

typedef enum {
  GF_OBJECT_ANY,
  GF_OBJECT_ABSORBING,
  GF_OBJECT_PHASE,
  GF_OBJECT_ONE_MATERIAL
} GfObject;

/* What is fitted as the empty beam, and divided out. GF_UNSTATED leaves that to each frame. */
typedef enum { GF_NORMALIZE_NONE, GF_NORMALIZE_LEVEL, GF_NORMALIZE_SURFACE } GfNormalize;

GF_DECLARE_OPERATION(retrieve)

/* The extras. The support is optional: a padded frame of bytes, which are 0 where u is 1. */
enum { GF_RETRIEVE_REPORT, GF_RETRIEVE_SUPPORT };

typedef struct {
  GfUint64 normalized, outliers; /* frames and samples, which runs add to */
  double misfit, moduli;         /* the sums of their squares, for the last result */
} GfRetrieveReport;

GF_BEGIN_KEYS
typedef struct {
  GfPropagateSpec wave; /* its `output` is the result's, and its `input` is not used */
  GfRetrieval method;
  GfObject object;
  int distances;
  int starts_warm;
} GfRetrieveSpec;

/* What tables are made from. Where `delta_beta` is 0, the object does not absorb. */
typedef struct {
  GfOptics optics; /* whose distance is not used */
  double distances[GF_MOST_DISTANCES];
  double regularization;
} GfRetrieveGeometry;

typedef struct {
  GfRetrieveGeometry geometry;
  GfLimit limit;
  int iterations;
  GfNormalize normalize;
  int follows_last; /* for `starts_warm`: the last run's result is one to start from */
  int unused;
} GfRetrieveParameters;
GF_END_KEYS

/* Such an object is its phase, from which the amplitude follows. */
GF_INLINE GF_CONSTEXPR bool gf_object_is_a_phase(GfObject object) {
  return object == GF_OBJECT_PHASE || object == GF_OBJECT_ONE_MATERIAL;
}

/* The logarithm of the amplitude, for each radian of phase. */
GF_INLINE double gf_absorption_of(const GfOptics *optics) {
  return optics->delta_beta > 0 ? 1 / optics->delta_beta : 0;
}
