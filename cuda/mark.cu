#include "core/operations/mark.h"
#include "cuda/pointwise.cuh"

namespace {

struct Mark {
  GfFormat format;
  GfShape shape;
  const unsigned *list;
  void *frames;

  __device__ unsigned read(GfFormat /*known*/, int entry, int /*y*/, size_t /*frame*/) const {
    return list[entry];
  }

  __device__ void write(unsigned pixel, int /*entry*/, int /*y*/, size_t frame) const {
    gf_mark(&shape, frames, frame, pixel);
  }
};

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  return launch_pointwise(Mark{shape->format, *shape, (const unsigned *)job->in, job->out},
                          ((const GfMarkParameters *)job->parameters)->pixels, 1, job->frames,
                          job->stream, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  return TRUE;
}

} // namespace

const GfOperation cuda_mark = {make_plan, run, nullptr};
