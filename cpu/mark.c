#include "core/operations/mark.h"

#include "cpu/operations.h"

#define PIXELS_A_TURN 16384

typedef struct {
  const GfShape *shape;
  const GfJob *job;
  gsize pixels, turns_a_frame;
} Marking;

static void mark_some(gpointer data, gsize index, int worker) {
  const Marking *marking = data;
  const GfShape shape = *marking->shape;
  const unsigned *list = marking->job->in;
  gsize frame = index / marking->turns_a_frame;
  gsize first = index % marking->turns_a_frame * PIXELS_A_TURN;
  for (gsize i = first; i < MIN(first + PIXELS_A_TURN, marking->pixels); i++)
    gf_mark(&shape, marking->job->out, frame, list[i]);
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  gsize pixels = ((const GfMarkParameters *)job->parameters)->pixels;
  Marking marking = {plan->spec, job, pixels, gf_divide_up(pixels, PIXELS_A_TURN)};
  gf_parallel_for(marking.turns_a_frame * job->frames, mark_some, &marking);
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  return TRUE;
}

const GfOperation cpu_mark = {make_plan, run, NULL};
