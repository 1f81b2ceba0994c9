/* The passes between the propagations of a round of phase retrieval, over padded frames.
 *
 * Going back is going forwards between two conjugations. These passes do those, so that one plan
 * and one table serve both ways. */
#pragma once

#include "core/formulas/retrieve.h"
#include "core/kernels/holograms.h"

typedef struct {
  GF_ARRAY(const GfReal, moduli);
  GF_ARRAY(const GfHologram, holograms);
  GF_ARRAY(const unsigned char, support);
  GF_ARRAY(const GfReal, phases); /* from the contrast transfer function */
  /* One sample before the first and one after the last may be read. */
  GF_ARRAY(const GfComplex, last_drafts);
  /* Until the constraint: the conjugates of what has come back, summed over the distances. */
  GF_ARRAY(GfComplex, drafts);
  GF_ARRAY(GfComplex, trials);
  GF_ARRAY(GfComplex, waves); /* at the detector */
  GF_ARRAY(const GfComplex, further_returns);
  GF_ARRAY(void, out);
  GfGrid grid;
  GfRetrieveSpec spec;
  int distance;
  int drafts_are_paired; /* a back end's own rounds keep their rows as gf_paired_place has them */
  double momentum, absorption;
  double prior; /* its weight, for each unit of the hologram's contrast */
} GfRound;

GF_INLINE GfConstraint gf_constraint_of(const GfRound *k, int frame) {
  return gf_constraint(k->spec.object, k->spec.distances, GF_AS_REAL(k->absorption),
                       GF_AS_REAL(k->momentum), GF_AS_REAL(k->prior),
                       k->holograms[(size_t)frame * k->spec.distances].contrast);
}

/* The linear filter takes 1 + 2 * absorption * phase for the light that passes, which is the
 * exponential of the true one. */
GF_INLINE GfReal gf_true_to_absorption(const GfRound *k, GfReal phase) {
  const GfReal darkest = (GfReal)-0.999, rate = 2 * GF_AS_REAL(k->absorption);
  return rate > 0 ? GF_MATH(log1p)(rate * phase > darkest ? rate * phase : darkest) / rate : phase;
}

/* From the last drafts if there are any, else from the phases, and else from the empty beam. */
GF_INLINE GfComplex start_retrieval_read(const GfRound *k, GfAt at) {
  size_t item = gf_item(&k->grid, at);
  if (k->last_drafts)
    return gf_get(k->last_drafts + item);
  GfReal phase =
      k->phases ? gf_true_to_absorption(k, gf_allowed_phase(k->spec.object, k->phases[item])) : 0;
  return gf_complex(phase, phase);
}

GF_INLINE void start_retrieval_write(const GfRound *k, GfAt at, GfComplex draft) {
  gf_put(k->drafts + gf_item(&k->grid, at), draft);
}

GF_MAP(start_retrieval, GfRound, GF_FOR_ANY)

GF_INLINE GfComplex make_first_trials_read(const GfRound *k, GfAt at) {
  GfConstraint constraint = gf_constraint_of(k, at.frame);
  return gf_field_of_draft(&constraint, gf_get(k->drafts + gf_item(&k->grid, at)));
}

GF_INLINE void make_first_trials_write(const GfRound *k, GfAt at, GfComplex trial) {
  gf_put(k->trials + gf_item(&k->grid, at), trial);
}

GF_MAP(make_first_trials, GfRound, GF_FOR_ANY)

GF_INLINE GfComplex impose_moduli_read(const GfRound *k, GfAt at) {
  GfComplex wave = gf_get(k->waves + gf_item(&k->grid, at));
  at.frame = at.frame * k->spec.distances + k->distance;
  return gf_conjugate(gf_with_modulus(wave, k->moduli[gf_item(&k->grid, at)]));
}

GF_INLINE void impose_moduli_write(const GfRound *k, GfAt at, GfComplex wave) {
  gf_put(k->waves + gf_item(&k->grid, at), wave);
}

GF_MAP(impose_moduli, GfRound, GF_FOR_ANY)

GF_INLINE GfComplex add_returns_read(const GfRound *k, GfAt at) {
  size_t item = gf_item(&k->grid, at);
  return gf_add(gf_get(k->drafts + item), gf_get(k->further_returns + item));
}

GF_INLINE void add_returns_write(const GfRound *k, GfAt at, GfComplex sum) {
  gf_put(k->drafts + gf_item(&k->grid, at), sum);
}

GF_MAP(add_returns, GfRound, GF_FOR_ANY)

GF_INLINE GfNeighborhood gf_neighborhood_of(const GfRound *k, GfAt at) {
  int width = k->grid.width;
  GF_GLOBAL const GfComplex *place = k->last_drafts + gf_item(&k->grid, at);
  /* The ends of a row read on into the next, so that the CPU can use vectors. */
  GfComplex here = gf_get(place), left = gf_get(place - 1), right = gf_get(place + 1);
  bool has_left = at.x > 0, has_right = at.x + 1 < width;
  GfNeighborhood near = {here,
                         gf_complex(has_left ? left.re : here.re, has_left ? left.im : here.im),
                         gf_complex(has_right ? right.re : here.re, has_right ? right.im : here.im),
                         gf_get(place - (at.y > 0 ? width : 0)),
                         gf_get(place + (at.y + 1 < k->grid.height ? width : 0))};
  return near;
}

GF_INLINE GfProgress constrain_field_read(const GfRound *k, GfAt at) {
  GfConstraint constraint = gf_constraint_of(k, at.frame);
  return gf_advance_field(&constraint, gf_get(k->drafts + gf_item(&k->grid, at)),
                          gf_neighborhood_of(k, at));
}

GF_INLINE void constrain_field_write(const GfRound *k, GfAt at, GfProgress next) {
  size_t item = gf_item(&k->grid, at);
  gf_put(k->drafts + item, next.draft);
  gf_put(k->trials + item, next.trial);
}

GF_MAP(constrain_field, GfRound, GF_FOR_ANY)

GF_INLINE GfProgress constrain_phase_read(const GfRound *k, GfAt at) {
  size_t item = gf_item(&k->grid, at);
  GfConstraint constraint = gf_constraint_of(k, at.frame);
  GfProgress last = {gf_get(k->last_drafts + item), gf_get(k->trials + item)};
  return gf_advance_phase(&constraint, gf_get(k->drafts + item), last);
}

GF_INLINE void constrain_phase_write(const GfRound *k, GfAt at, GfProgress next) {
  constrain_field_write(k, at, next);
}

GF_MAP(constrain_phase, GfRound, GF_FOR_ANY)

GF_INLINE bool impose_support_read(const GfRound *k, GfAt at) {
  at.frame = 0;
  return k->support[gf_item(&k->grid, at)] == 0;
}

GF_INLINE void impose_support_write(const GfRound *k, GfAt at, bool is_empty) {
  if (is_empty)
    constrain_field_write(k, at, gf_empty_beam());
}

GF_MAP(impose_support, GfRound, GF_FOR_ANY)

/* Over the frames. The filter's phase stands for a draft. */
GF_INLINE GfComplex output_object_read(const GfRound *k, GfAt at) {
  size_t place = gf_padded_place(&k->spec.wave, at.frame, at.x, at.y);
  if (k->spec.method == GF_RETRIEVAL_CTF)
    return gf_complex(k->phases[place], 0);
  int width = k->spec.wave.padded_width, x = at.x + gf_padding_start(k->grid.width, width);
  return gf_get(k->drafts + (k->drafts_are_paired ? place - x + gf_paired_place(x, width) : place));
}

GF_INLINE GfComplex gf_output_of_draft(const GfRound *k, int frame, GfComplex draft) {
  if (gf_any_is_blank(k->holograms + (size_t)frame * k->spec.distances, k->spec.distances))
    return gf_no_data();
  GfPart part = k->spec.wave.output;
  GfConstraint constraint = gf_constraint_of(k, frame);
  return k->spec.method == GF_RETRIEVAL_CTF || k->spec.object == GF_OBJECT_ONE_MATERIAL
             ? gf_part_of_phase(part, constraint.absorption, draft.re)
             : gf_part(part, gf_field_of_draft(&constraint, draft));
}

GF_INLINE void output_object_write(const GfRound *k, GfAt at, GfComplex draft) {
  GfComplex value = gf_output_of_draft(k, at.frame, draft);
  if (k->spec.wave.output == GF_PART_ALL)
    gf_store(GF_COMPLEX_FORMAT, k->out, gf_item(&k->grid, at), value);
  else
    gf_store(GF_REAL_FORMAT, k->out, gf_item(&k->grid, at), value);
}

GF_MAP(output_object, GfRound, GF_FOR_ANY)
