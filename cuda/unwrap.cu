#include "core/formulas/convert.h"
#include "core/formulas/unwrap.h"
#include "core/operations/unwrap.h"
#include "cuda/pointwise.cuh"

namespace {

struct State {
  GfUnwrapSteps steps;
  GfComplex *twiddles;
};

struct Frames {
  GfFormat format;
  int width, height;

  __device__ size_t first_pixel(size_t frame) const {
    return frame * width * height;
  }
};

struct Differentiate : Frames {
  const GfReal *phase;
  GfReal *laplacian;

  __device__ GfReal read(GfFormat, int x, int y, size_t frame) const {
    return gf_wrapped_laplacian(phase + first_pixel(frame), x, y, width, height);
  }

  __device__ void write(GfReal value, int x, int y, size_t frame) const {
    laplacian[first_pixel(frame) + gf_cosine_index(x, y, width, height)] = value;
  }
};

struct Solve : Frames {
  const GfComplex *twiddles;
  GfComplex *spectra;

  __device__ GfComplex *spectrum(size_t frame) const {
    return spectra + frame * gf_layout_width(GF_LAYOUT_HALF, width) * height;
  }

  __device__ GfMirroredPair read(GfFormat, int kx, int ky, size_t frame) const {
    return gf_solve_poisson(spectrum(frame), twiddles, kx, ky, width, height);
  }

  __device__ void write(GfMirroredPair pair, int kx, int ky, size_t frame) const {
    gf_store_mirrored_pair(spectrum(frame), pair, kx, ky, width, height);
  }
};

struct Output : Frames {
  const GfReal *solution, *phase;
  GfRescaling rescaling;
  GfFormat out_format;
  void *out;

  __device__ GfReal read(GfFormat, int x, int y, size_t frame) const {
    return gf_unwrapped(solution + first_pixel(frame), phase + first_pixel(frame), x, y, width,
                        height);
  }

  __device__ void write(GfReal value, int x, int y, size_t frame) const {
    gf_store(out_format, out, first_pixel(frame) + (size_t)y * width + x,
             gf_rescale(rescaling, gf_complex(value, 0)));
  }
};

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfConvertSpec *)plan->spec;
  const auto *state = (const State *)plan->state;
  const auto *parameters = (const GfConvertParameters *)job->parameters;
  const GfUnwrapSteps *steps = &state->steps;
  int width = gf_convert_width(spec), height = gf_convert_height(spec);
  auto *phase = (GfReal *)((char *)job->work + steps->phase);
  auto *laplacian = (GfReal *)((char *)job->work + steps->laplacian);
  auto *spectrum = (GfComplex *)((char *)job->work + steps->spectrum);

  Frames frames = {REAL_FORMAT, width, height};
  Differentiate differentiate = {frames, phase, laplacian};
  Solve solve = {frames, state->twiddles, spectrum};
  Output output = {frames,  laplacian, phase, gf_rescaling(parameters), spec->output_format,
                   job->out};
  return gf_unwrap_take_phase(steps, job, error) &&
         launch_pointwise(differentiate, width, height, job->frames, job->stream, error) &&
         gf_step_run(&steps->forward, job, laplacian, spectrum, nullptr, error) &&
         launch_pointwise(solve, width / 2 + 1, height / 2 + 1, job->frames, job->stream, error) &&
         gf_step_run(&steps->inverse, job, spectrum, laplacian, nullptr, error) &&
         launch_pointwise(output, width, height, job->frames, job->stream, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfConvertSpec *)plan->spec;
  int width = gf_convert_width(spec), height = gf_convert_height(spec);
  auto *state = g_new0(State, 1);
  plan->state = state;
  plan->table_bytes = gf_cosine_twiddle_count(width, height) * sizeof(GfComplex);
  g_autofree auto *twiddles = (GfComplex *)g_malloc(plan->table_bytes);
  gf_tabulate_cosine_twiddles(twiddles, width, height);
  state->twiddles = (GfComplex *)cuda_upload_table(twiddles, plan->table_bytes, error);
  return state->twiddles && gf_unwrap_steps_plan(&state->steps, plan, &GF_PRECISE(cuda_convert),
                                                 &GF_PRECISE(cuda_fft), error);
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  gf_unwrap_steps_free(&state->steps);
  cuda_release(GF_MEMORY_DEVICE, state->twiddles);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_unwrap) = {make_plan, run, destroy};
