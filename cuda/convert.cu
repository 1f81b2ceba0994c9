#include "core/formulas/convert.h"
#include "cuda/pointwise.cuh"

namespace {

template <bool BINNED> struct Convert {
  GfFormat format;
  GfConvertSpec spec;
  GfLimit limit;
  GfRescaling rescaling;
  int width, height;
  const char *in;
  void *out;

  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    if constexpr (BINNED)
      return gf_convert_gather(&spec, &limit, in, frame, x, y);
    return gf_convert_load(known, &spec, &limit, in, frame, spec.roi.x + x, spec.roi.y + y);
  }

  __device__ void write(GfComplex z, int x, int y, size_t frame) const {
    gf_store(spec.output_format, out, (frame * height + y) * width + x,
             gf_rescale(rescaling, gf_part(spec.part, z)));
  }
};

template <bool BINNED, GfFormat... FORMATS>
gboolean launch(const GfConvertSpec *spec, const GfJob *job, GError **error) {
  const auto *parameters = (const GfConvertParameters *)job->parameters;
  Convert<BINNED> step = {spec->shape.format,     *spec,
                          parameters->limit,      gf_rescaling(parameters),
                          gf_convert_width(spec), gf_convert_height(spec),
                          (const char *)job->in,  job->out};
  return launch_pointwise<FORMATS...>(step, step.width, step.height, job->frames, job->stream,
                                      error);
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfConvertSpec *)plan->spec;
  return spec->binning > 1 ? launch<true>(spec, job, error)
                           : launch<false, GF_UINT16, GF_FLOAT32, COMPLEX_FORMAT>(spec, job, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "pointwise";
  return TRUE;
}

} // namespace

const GfOperation GF_PRECISE(cuda_convert) = {make_plan, run, nullptr};
