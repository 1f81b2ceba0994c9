#include "core/kernels/flat-field.h"

#include "core/job.h"

static void run(const GfJob *job) {
  const GfShape *shape = job->plan->spec;
  int groups = (int)gf_divide_up(job->frames, GF_FLAT_FIELD_GROUP);
  GF_LAUNCH(job, flat_field, .in_span = job->in, .maps_span = job->flat_field, .out_span = job->out,
            .grid = {(int)gf_shape_pixels(shape), 1, groups, shape->format},
            .parameters = *(const GfFlatFieldParameters *)job->parameters, .frames = job->frames);
}

const GfOperation gf_op_flat_field = {.name = "flat field",
                                      .spec_size = sizeof(GfShape),
                                      .is_cheap = TRUE,
                                      .plan = gf_plan_nothing,
                                      .run = run};
