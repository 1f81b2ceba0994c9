/* One operation as a step of another in the same back end, inside that one's plan and work area. */
#pragma once

#include "core/backend.h"

typedef struct {
  const GfOperation *operation; /* NULL: not planned */
  GfPlanBody body;
  gsize work;
} GfStep;

/* Copies the spec. Free the step also where this fails. */
static inline gboolean gf_step_plan(GfStep *step, GfPlanBody *whole, const GfOperation *operation,
                                    const void *spec, gsize spec_size, GError **error) {
  step->operation = operation;
  GfShape *copy = (GfShape *)g_memdup2(spec, spec_size);
  copy->gaps = GF_GAPS_NONE; /* they are filled before a whole that has steps */
  step->body.spec = copy;
  if (!operation->plan(&step->body, error))
    return FALSE;
  step->work = gf_reserve_work(whole, step->body.work_bytes);
  whole->table_bytes += step->body.table_bytes;
  return TRUE;
}

/* On all the frames of `whole`. If `in` is the whole's input, nothing later may read that. */
static inline gboolean gf_step_run(const GfStep *step, const GfJob *whole, const void *in,
                                   void *out, const void *parameters, GError **error) {
  GfJob job = *whole;
  job.in = in;
  job.out = out;
  job.parameters = parameters;
  job.work = (char *)whole->work + step->work;
  if (in != whole->in)
    job.on_input_read = NULL;
  return step->operation->run(&step->body, &job, error);
}

static inline void gf_step_free(GfStep *step) {
  if (step->body.state)
    step->operation->destroy(step->body.state);
  g_free((gpointer)step->body.spec);
}
