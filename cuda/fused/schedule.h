/* Chooses the passes for a frame, and for each its radices and the shape of its blocks. */
#pragma once

#include "core/error.h"
#include "core/operations/planes.h"
#include "cuda/fused/arguments.h"
#include "cuda/fused/line-layout.h"

typedef struct {
  const char *step; /* a member of Pass, in passes.cuh */
  gboolean columns;
  LineLayout layout;
  gboolean of_planes; /* then of PlanePass, in plane-passes.cuh */
} FusedPass;

#define FUSED_MOST_PASSES 4

typedef struct {
  int count; /* 0 where the kernels do not cover the frame */
  FusedPass passes[FUSED_MOST_PASSES];
  Between between;
  KeptSpectrum kept; /* for planes */
  int channels;      /* of a picture that the last pass stores, or 0 */
} FusedSchedule;

/* `shared_bytes` is the most shared memory that a block can have. */
FusedSchedule fused_schedule(const GfPropagateSpec *spec, int shared_bytes, gsize cache_bytes);
FusedSchedule fused_planes_schedule(const GfPlanesSpec *spec, int shared_bytes);
/* The definition of the constant SPEC. */
char *fused_spec_source(const GfPropagateSpec *spec, gboolean reads_frames);
/* Whether the first pass can. */
gboolean fused_fills_gaps(const GfPropagateSpec *spec);
/* For line_kernel_compile. */
char *fused_pass_source(const GfPropagateSpec *spec, const FusedSchedule *schedule, int pass);
