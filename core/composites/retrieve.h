/* Phase retrieval: the survey of the holograms, the fit of their beams, the order of the rounds and
 * the report. A back end that has its own kernels for the rounds shares those. */
#pragma once

#include "core/composites/propagate.h"
#include "core/kernels/ctf.h"
#include "core/kernels/retrieve.h"

G_BEGIN_DECLS

/* Their jobs have one chunk of frames. */
typedef struct {
  /* Readies the first trials, from the `drafts`. */
  void (*begin)(const GfJob *job, const GfRound *k);
  /* Makes `drafts` and the next trials. A round that `improves_beams` calls gf_improve_beam for
   * each distance, before it imposes those moduli. */
  void (*run_round)(const GfJob *job, const GfRound *k, int round, gboolean improves_beams);
  /* Propagates the trials to `distance`, into `waves`. Only the frame itself is read there. */
  void (*make_waves)(const GfJob *job, const GfRound *k);
} GfRounds;

enum { GF_MOST_RETRIEVAL_FIELDS = 5 };

/* The start of the plan's state. */
typedef struct {
  const GfRounds *rounds; /* for the candidate to fill in; NULL for `ctf` */
  gboolean pairs_drafts;  /* likewise: see GfRound */

  int chunk; /* the most results at once */

  /* private */
  GfChild forward, inverse;
  gsize fields[GF_MOST_RETRIEVAL_FIELDS], intensities, moduli, holograms, filters;
} GfRetrieving;

/* Completes a plan whose GfRetrieving is filled in. */
gboolean gf_retrieving_plan(GfPlan *plan, GError **error);
void gf_retrieving_run(const GfJob *job);

/* So many of the job's results at most, from the `first` on. */
GfJob gf_retrieving_part(const GfJob *job, int first, int most);

/* Of tabulate_ctf. */
GfGrid gf_ctf_filter_grid(const GfPropagateSpec *wave);

/* The steps that fit a surface to a frame alone, where it gets one. */
int gf_first_beam_steps(GfNormalize normalize);
/* Where the fit of a beam reads the waves: at the gf_spread_points of these counts. */
GfGrid gf_beam_grid(const GfShape *shape, int frames);
/* From the `waves` that have reached that distance. It makes that distance's `moduli` anew. */
void gf_improve_beam(const GfJob *job, int distance);

G_END_DECLS
