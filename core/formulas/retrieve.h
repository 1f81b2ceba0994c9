/* A round of phase retrieval, for one sample.
 *
 * From round to round only a draft is kept. Of an object that is a phase, it is the estimate of
 * that phase and the trial's. Of any other, it is the field's smoothed departure from 1, from which
 * the estimate follows. The trial is what goes out, a step ahead of the estimate.
 *
 * A sample needs only its neighbours' last drafts. So a pass over lines can constrain each line as
 * it comes back. */
#pragma once

#include "core/formulas/exponential.h"
#include "core/formulas/hologram.h"

/* Keeps quotients finite, and is lost beside any value that matters. */
#define GF_NEXT_TO_NOTHING ((GfReal)1e-30)

/* On CUDA to within a last digit. The exact one has a branch, which makes each of a thread's loads
 * wait for the one before. */
GF_INLINE GfReal gf_inverse_root(GfReal x) {
#if defined(__CUDA_ARCH__) && !GF_IN_DOUBLE
  float inverse = 0;
  // NOLINTNEXTLINE(portability-no-assembler): CUDA C++ has no name for this instruction
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  return inverse;
#else
  return 1 / GF_MATH(sqrt)(x);
#endif
}

/* Within 0 and 1, and 0 for NaN. On CUDA it is free, as a part of the instruction before. */
GF_INLINE GfReal gf_saturated(GfReal x) {
#if defined(__CUDA_ARCH__) && !GF_IN_DOUBLE
  return __saturatef(x);
#else
  x = x > 0 ? x : 0;
  return x < 1 ? x : 1;
#endif
}

/* |z|^2 + rest */
GF_INLINE GfReal gf_squared_modulus_plus(GfComplex z, GfReal rest) {
  return z.re * z.re + (z.im * z.im + rest);
}

GF_INLINE GfReal gf_squared_modulus(GfComplex z) {
  return gf_part(GF_PART_INTENSITY, z).re;
}

/* A modulus of NaN leaves the wave free. */
GF_INLINE GfComplex gf_with_modulus(GfComplex wave, GfReal modulus) {
  GfReal factor = modulus * gf_inverse_root(gf_squared_modulus_plus(wave, GF_NEXT_TO_NOTHING));
  return gf_scale(wave, isnan(modulus) ? 1 : factor);
}

/* The moduli alone cannot tell an object from its twin. The prior does: objects are compact and
 * smooth within, while twins spread thinly over the empty beam. It is scaled by the hologram's
 * contrast, so that it treats faint objects like strong ones. */
typedef struct {
  GfObject object;
  GfReal share; /* of each distance */
  GfReal absorption, momentum;
  GfReal weight, inverse_squared_knee; /* of the prior */
  GfReal pull_range;                   /* from the greatest pull one way to that the other way */
  GfReal pull_slope;                   /* the share of that range for each unit of difference */
} GfConstraint;

/* `prior` is its weight for each unit of `contrast`. */
GF_INLINE GfConstraint gf_constraint(GfObject object, int distances, GfReal absorption,
                                     GfReal momentum, GfReal prior, GfReal contrast) {
  GfReal per_knee = gf_inverse_root((GfReal)2.25 * contrast * contrast + GF_NEXT_TO_NOTHING);
  GfReal weight = prior * contrast, pull_range = (GfReal)1.5 * weight;
  GfReal pull_slope = gf_inverse_root(64 * pull_range * pull_range + GF_NEXT_TO_NOTHING);
  GfConstraint constraint = {object, (GfReal)1 / (GfReal)distances, absorption, momentum,
                             weight, per_knee * per_knee,           pull_range, pull_slope};
  return constraint;
}

/* What is left of a departure from the empty beam. Those well over the knee stay whole. */
GF_INLINE GfReal gf_kept_share(const GfConstraint *c, GfReal squared_size) {
  GfReal beyond = 1 + squared_size * c->inverse_squared_knee;
  return gf_saturated(1 - c->weight *
                              gf_inverse_root(beyond * squared_size * beyond + GF_NEXT_TO_NOTHING));
}

GF_INLINE GfComplex gf_estimate_of_field(const GfConstraint *c, GfComplex draft) {
  GfReal share = gf_kept_share(c, gf_squared_modulus(draft));
  GfComplex u = gf_complex(1 + draft.re * share, draft.im * share);
  u.re = c->object == GF_OBJECT_ABSORBING && u.re < 0 ? 0 : u.re;
  return gf_scale(u, gf_saturated(gf_inverse_root(gf_squared_modulus(u))));
}

GF_INLINE GfComplex gf_field_of_phase(GfReal absorption, GfReal phase) {
  return gf_exponential(gf_complex(phase * absorption, phase));
}

/* What is output of a phase, which is not wrapped. */
GF_INLINE GfComplex gf_part_of_phase(GfPart part, GfReal absorption, GfReal phase) {
  return part == GF_PART_PHASE ? gf_complex(phase, 0)
                               : gf_part(part, gf_field_of_phase(absorption, phase));
}

/* Of a draft that has no momentum, as the first and the last have none. */
GF_INLINE GfComplex gf_field_of_draft(const GfConstraint *c, GfComplex draft) {
  return gf_object_is_a_phase(c->object) ? gf_field_of_phase(c->absorption, draft.re)
                                         : gf_estimate_of_field(c, draft);
}

GF_INLINE GfReal gf_allowed_phase(GfObject object, GfReal phase) {
  return object == GF_OBJECT_ONE_MATERIAL && phase > 0 ? 0 : phase;
}

/* The mean of what has come back, from the sum of its conjugates. */
GF_INLINE GfComplex gf_returned(const GfConstraint *c, GfComplex sum) {
  return gf_complex(sum.re * c->share, c->object == GF_OBJECT_ABSORBING ? 0 : -sum.im * c->share);
}

typedef struct {
  GfComplex draft, trial;
} GfProgress;

/* Outside the support. */
GF_INLINE GfProgress gf_empty_beam(void) {
  GfProgress empty = {gf_complex(0, 0), gf_complex(1, 0)};
  return empty;
}

/* Where `x` lies in a line of even length whose halves are interleaved. A thread of a transform
 * has both `x` and `x + length / 2`, and so can take them as one. */
GF_INLINE int gf_paired_place(int x, int length) {
  return 2 * x < length ? 2 * x : 2 * x - length + 1;
}

/* Last drafts. Where the frame ends, a sample is its own neighbour. */
typedef struct {
  GfComplex here, left, right, above, below;
} GfNeighborhood;

/* For one part of a draft: the pulls towards its four neighbours, each as a share of their range. A
 * pull is an eighth of a small difference, which keeps the rounds stable. Its limit keeps edges,
 * but a lower one leaves specks of empty beam within real cells. */
GF_INLINE GfReal gf_pulls(const GfConstraint *c, GfReal here, GfReal left, GfReal right,
                          GfReal above, GfReal below) {
  GfReal slope = c->pull_slope, middle = (GfReal)0.5 - here * slope;
  return (gf_saturated(left * slope + middle) + gf_saturated(right * slope + middle)) +
         (gf_saturated(above * slope + middle) + gf_saturated(below * slope + middle));
}

GF_INLINE GfProgress gf_advance_field(const GfConstraint *c, GfComplex returns,
                                      GfNeighborhood last) {
  GfComplex pulls = gf_complex(
      gf_pulls(c, last.here.re, last.left.re, last.right.re, last.above.re, last.below.re),
      gf_pulls(c, last.here.im, last.left.im, last.right.im, last.above.im, last.below.im));
  GfReal of_no_pulls = 2 * c->pull_range;
  GfComplex departure =
      gf_subtract(gf_returned(c, returns), gf_complex(1 + of_no_pulls, of_no_pulls));
  GfComplex draft = gf_add(departure, gf_scale(pulls, c->pull_range));
  draft.im = c->object == GF_OBJECT_ABSORBING ? 0 : draft.im;
  GfComplex ahead = gf_add(draft, gf_scale(gf_subtract(draft, last.here), c->momentum));
  GfProgress next = {draft, gf_estimate_of_field(c, ahead)};
  return next;
}

/* The phase takes the step that brings its field nearest to what has come back, so it never wraps.
 * Dividing by the larger of the two intensities bounds that step. */
GF_INLINE GfProgress gf_advance_phase(const GfConstraint *c, GfComplex returns, GfProgress last) {
  GfComplex back = gf_returned(c, returns);
  GfComplex change = gf_multiply(gf_subtract(back, last.trial), gf_conjugate(last.trial));
  GfReal of_trial = gf_squared_modulus(last.trial), of_back = gf_squared_modulus(back);
  GfReal root = gf_inverse_root((1 + c->absorption * c->absorption) *
                                    (of_trial > of_back ? of_trial : of_back) +
                                GF_NEXT_TO_NOTHING);
  GfReal phase = last.draft.im + (c->absorption * change.re + change.im) * root * root;
  phase = gf_allowed_phase(c->object, phase * gf_kept_share(c, phase * phase));
  GfReal ahead = phase + c->momentum * (phase - last.draft.re);
  GfProgress next = {gf_complex(phase, ahead), gf_field_of_phase(c->absorption, ahead)};
  return next;
}
