#include "core/operations/carrier.h"
#include "core/formulas/sample.h"
#include "core/operations/fft.h"
#include "core/step.h"
#include "cpu/operations.h"

typedef struct {
  GfStep transform;
  gsize spectrum; /* an offset into the work area */
} State;

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfShape *shape = plan->spec;
  const State *state = plan->state;
  GfComplex *spectrum = (GfComplex *)((char *)job->work + state->spectrum);
  if (!gf_step_run(&state->transform, job, job->in, spectrum, NULL, error))
    return FALSE;
  GfCarrierPeak peak = {0, gf_amplitude(spectrum[0])};
  for (int place = 0; place < gf_carrier_rows(shape->height) * shape->width; place++) {
    guint64 rank =
        gf_carrier_rank(gf_amplitude(spectrum[place]), place, shape->width, shape->height);
    peak.rank = MAX(peak.rank, rank);
  }
  *(GfCarrierPeak *)job->out = peak;
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  State *state = plan->state = g_new0(State, 1);
  GfFftSpec spec = gf_fft_spec(plan->spec, GF_LAYOUT_FULL);
  state->spectrum = gf_reserve_work(plan, gf_shape_pixels(plan->spec) * sizeof(GfComplex));
  plan->path = "fftw";
  return gf_step_plan(&state->transform, plan, &cpu_fft_single, &spec, sizeof spec, error);
}

static void destroy(gpointer data) {
  gf_step_free(&((State *)data)->transform);
  g_free(data);
}

const GfOperation cpu_carrier = {make_plan, run, destroy};
