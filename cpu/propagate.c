/* Propagation a few lines at a time, inside the cache; padding never reaches memory. */
#include "cpu/field.h"

typedef struct {
  const Method *method;
  gpointer method_state;
} State;

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  const State *state = plan->state;
  Field field = {
      .spec = spec, .optics = job->parameters, .state = state->method_state, .work = job->work};
  if (job->parameters_changed)
    state->method->tabulate(&field);
  for (int i = 0; i < job->frames; i++) {
    field.in = (const char *)job->in + i * gf_shape_frame_bytes(&spec->shape);
    field.out = (char *)job->out + i * gf_propagate_output_bytes(spec);
    field.constant = padding_constant(&field);
    if (gf_transfer_is_one(spec->method, field.optics->distance))
      pass_field_on(&field);
    else
      state->method->propagate(&field);
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfPropagateSpec *spec = plan->spec;
  State *state = plan->state = g_new(State, 1);
  state->method = spec->method == GF_METHOD_FRESNEL      ? &fresnel_method
                  : spec->method == GF_METHOD_SINGLE_FFT ? &single_fft_method
                                                         : &general_method;
  state->method_state = state->method->plan(plan);
  plan->table_bytes = 2 * sizeof(GfComplex) * (spec->padded_width + spec->padded_height);
  return TRUE;
}

static void destroy(gpointer data) {
  State *state = data;
  state->method->destroy(state->method_state);
  g_free(state);
}

const GfOperation GF_PRECISE(cpu_propagate) = {make_plan, run, destroy};
