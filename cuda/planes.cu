/* A frame's spectrum is kept, and planes come from it a group at a time: on the fused kernels where
 * they cover the frame, and else by cuFFT. */
#include "cuda/field-steps.cuh"
#include "cuda/fused/fused-planes.h"
#include "cuda/optics.h"
#include "cuda/transform.h"

namespace {

struct State {
  FusedPlanes *fused;
  Transform *transform;
  int group;     /* the most planes at once */
  int tabulated; /* the most tables at once */
  /* Offsets into the work area. The last three are for cuFFT. */
  size_t sums, tables, amplitudes, spectrum, padded, cufft_work;
};

struct FilterSpectrum : Pad {
  const GfComplex *spectrum;

  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t plane) const {
    int width = spec.padded_width;
    const GfComplex *table =
        transfer + plane * gf_plane_table_length(spec.method, width, spec.padded_height);
    GfComplex h = spec.method == GF_METHOD_FRESNEL ? gf_multiply(table[x], table[width + y])
                                                   : table[table_place(x, y)];
    return gf_multiply(spectrum[(size_t)y * width + x], h);
  }
};

/* One frame on its way. */
struct Stack {
  const State &state;
  const GfJob &job;
  const GfPlanesParameters &parameters;
  GError **error;
  Frames frames;
  int first_table = 0, end_of_tables = 0; /* the planes whose tables are there */

  template <typename Sample> [[nodiscard]] Sample *work(size_t offset) const {
    return (Sample *)((char *)job.work + offset);
  }

  gboolean transform(gboolean inverse, GfComplex *samples, int count) const {
    return transform_run(state.transform, inverse, samples, samples, count,
                         work<char>(state.cufft_work), (cudaStream_t)job.stream, error);
  }

  [[nodiscard]] gboolean keep_spectrum() const {
    const GfPropagateSpec &spec = frames.spec;
    auto *sums = work<GfComplex128>(state.sums);
    if (spec.padding == GF_PADDING_MEAN &&
        !sum_fields(&spec, frames.in, 1, sums, job.stream, error))
      return FALSE;
    if (state.fused)
      return fused_planes_forward(state.fused, &job, frames.in, sums, error);
    Pad pad = {frames};
    pad.padded = work<GfComplex>(state.spectrum);
    pad.sums = sums;
    return launch_pointwise<>(pad, spec.padded_width, spec.padded_height, 1, job.stream, error) &&
           transform(FALSE, pad.padded, 1);
  }

  gboolean filter_on_cufft(const GfComplex *tables, int count, void *out) const {
    const GfPropagateSpec &spec = frames.spec;
    Frames planes = frames;
    planes.out = out;
    planes.padded = work<GfComplex>(state.padded);
    planes.transfer = tables;
    return launch_pointwise<>(FilterSpectrum{{planes}, work<GfComplex>(state.spectrum)},
                              spec.padded_width, spec.padded_height, count, job.stream, error) &&
           transform(TRUE, planes.padded, count) &&
           launch_pointwise<>(CutOut{{planes}}, spec.shape.width, spec.shape.height, count,
                              job.stream, error);
  }

  gboolean make_planes(int first, int count, GfRegion wanted, char *out) {
    const GfPropagateSpec &spec = frames.spec;
    const double *distances = parameters.distances + first;
    auto *tables = work<GfComplex>(state.tables);
    bool tabulates = first + count > end_of_tables;
    if (tabulates) {
      first_table = first;
      end_of_tables = std::min(first + state.tabulated, parameters.count);
      if (!tabulate_planes(&spec, &parameters.optics, distances, end_of_tables - first,
                           state.fused != nullptr, tables, job.stream, error))
        return FALSE;
    }
    tables += (first - first_table) *
              gf_plane_table_length(spec.method, spec.padded_width, spec.padded_height);
    gboolean ok = state.fused ? fused_planes_back(state.fused, &job, tables, tabulates, count,
                                                  wanted, out, error)
                              : filter_on_cufft(tables, count, out);
    for (int i = 0; ok && i < count; i++)
      if (gf_transfer_is_one(spec.method, distances[i])) {
        PassOn exact = {frames};
        exact.out = out + i * gf_propagate_output_bytes(&spec);
        ok = launch_pointwise<>(exact, spec.shape.width, spec.shape.height, 1, job.stream, error);
      }
    return ok;
  }

  [[nodiscard]] int group_of(int remaining) const {
    return state.fused ? std::min(remaining, state.group)
                       : transform_chunk(state.transform, remaining);
  }

  gboolean output(char *out) {
    GfRegion whole = {0, 0, frames.spec.shape.width, frames.spec.shape.height};
    for (int done = 0, count = 0; done < parameters.count; done += count) {
      count = group_of(parameters.count - done);
      if (!make_planes(done, count, whole, out + done * gf_propagate_output_bytes(&frames.spec)))
        return FALSE;
    }
    return TRUE;
  }

  gboolean score(GfGradientSums *sums) {
    gboolean ok = cuda_check(
        cudaMemsetAsync(sums, 0, parameters.count * sizeof *sums, (cudaStream_t)job.stream),
        "clear memory", error);
    for (int done = 0, count = 0; ok && done < parameters.count; done += count) {
      count = group_of(parameters.count - done);
      ok = make_planes(done, count, parameters.region, work<char>(state.amplitudes)) &&
           sum_gradients(&frames.spec.shape, parameters.region, work<GfReal>(state.amplitudes),
                         count, sums + done, job.stream, error);
    }
    return ok;
  }
};

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfPlanesSpec *)plan->spec;
  const auto *parameters = (const GfPlanesParameters *)job->parameters;
  const GfPropagateSpec &wave = spec->wave;
  const auto &state = *(const State *)plan->state;
  bool keeps_tables = !spec->scored && parameters->count <= state.tabulated;
  size_t stack_bytes = parameters->count * gf_propagate_output_bytes(&wave);
  for (int i = 0; i < job->frames; i++) {
    const char *in = (const char *)job->in + i * gf_shape_frame_bytes(&wave.shape);
    Frames frames = {wave.shape.format, wave, in, nullptr, (GfReal)parameters->optics.delta_beta};
    Stack stack = {state, *job, *parameters, error, frames};
    if (keeps_tables && (i > 0 || !job->parameters_changed))
      stack.end_of_tables = parameters->count;
    if ((!parameters->same_frame && !stack.keep_spectrum()) ||
        !(spec->scored ? stack.score((GfGradientSums *)job->out)
                       : stack.output((char *)job->out + i * stack_bytes)))
      return FALSE;
  }
  return TRUE;
}

gboolean plan_cufft(GfPlanBody *plan, State *state, int planes, GError **error) {
  GfShape padded = padded_shape(((const GfPlanesSpec *)plan->spec)->wave, planes);
  state->transform =
      transform_new(&padded, GF_AXES_XY, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
  if (!state->transform)
    return FALSE;
  size_t plane_bytes = gf_shape_pixels(&padded) * sizeof(GfComplex);
  state->group = transform_chunk(state->transform, G_MAXINT);
  state->spectrum = gf_reserve_work(plan, plane_bytes);
  state->padded = gf_reserve_work(plan, state->group * plane_bytes);
  state->cufft_work = gf_reserve_work(plan, transform_work_bytes(state->transform));
  plan->path = "cufft";
  return TRUE;
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfPlanesSpec *)plan->spec;
  const GfPropagateSpec &wave = spec->wave;
  auto *state = g_new0(State, 1);
  plan->state = state;
  state->group = std::min(spec->planes, MOST_PLANES_AT_ONCE);
  if (!fused_planes_plan(plan, &state->group, &state->fused, error) ||
      (!state->fused && !plan_cufft(plan, state, state->group, error)))
    return FALSE;
  size_t group = state->group;
  state->sums = gf_reserve_work(plan, sizeof(GfComplex128));
  /* Fresnel's tables are small, and one kernel makes many as soon as one. */
  state->tabulated = wave.method == GF_METHOD_FRESNEL ? MOST_PLANES_AT_ONCE : state->group;
  state->tables = gf_reserve_work(
      plan, state->tabulated * sizeof(GfComplex) *
                gf_plane_table_length(wave.method, wave.padded_width, wave.padded_height));
  if (spec->scored)
    state->amplitudes = gf_reserve_work(plan, group * gf_propagate_output_bytes(&wave));
  /* Scores come in several runs from one spectrum. */
  plan->overlaps = !spec->scored;
  return TRUE;
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  fused_planes_free(state->fused);
  transform_free(state->transform);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_planes) = {make_plan, run, destroy};
