#include "core/kernels/unpack.h"

#include "core/job.h"

static void run(const GfJob *job) {
  const GfUnpackSpec *spec = job->plan->spec;
  GfUnpacking k = {
      .in_span = job->in,
      .shuffled_span = job->work,
      .out_span = job->out,
      .grid = {(int)gf_unpack_pieces(spec) * GF_ITEMS_A_BLOCK, 1, job->frames, GF_UINT8},
      .spec = *spec,
      .parameters = *(const GfUnpackParameters *)job->parameters};
  GF_LAUNCH_WITH(job, expand_block, k);
  k.grid.width = (int)(gf_unpack_shuffled_bytes(spec) / (8 * spec->element_size));
  GF_LAUNCH_WITH(job, unshuffle_column, k);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfShape *shape = plan->spec;
  gf_reserve_work(plan, shape->batch * gf_shape_frame_bytes(shape));
  return TRUE;
}

const GfOperation gf_op_unpack = {.name = "unpack",
                                  .spec_size = sizeof(GfUnpackSpec),
                                  .is_cheap = TRUE,
                                  .plan = make_plan,
                                  .run = run};
