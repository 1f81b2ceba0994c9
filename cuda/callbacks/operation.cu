/* A transform with callbacks. One callback of a complex transform is linked into cuFFT's kernels:
 * the cuFFT of CUDA 13.0 fails to plan with two. Any other runs in a pass of its own, before or
 * after the transform. */
#include "cuda/callbacks/compile.h"
#include "cuda/callbacks/frames.h"
#include "cuda/driver.h"
#include "cuda/fft-pass.cuh"
#include "cuda/transform.h"

namespace {

const GfOperation &plain_fft = GF_PRECISE(cuda_fft);

struct State {
  GfReal *weights;
  /* Offsets into the work area. */
  size_t converted, loaded, result, announced, inner_work;

  CUmodule module;
  CUfunction passes[GF_N_CALLBACKS]; /* null for a side that needs none */

  Transform *linked;
  int linked_side;
  /* Or else: */
  GfFftSpec inner_spec;
  GfPlanBody inner;
};

size_t input_samples(const GfFftSpec *fft) {
  return (size_t)gf_fft_input_width(fft) * fft->shape.height;
}

size_t output_samples(const GfFftSpec *fft) {
  return (size_t)gf_fft_output_width(fft) * fft->shape.height;
}

bool needs_conversion(const GfFftSpec *fft) {
  return fft->shape.format != gf_callback_load_format(fft) || fft->window != GF_WINDOW_NONE;
}

GfRelayout as_it_is(const GfFftSpec *fft, int width) {
  return {GF_LAYOUT_FULL, GF_LAYOUT_FULL, fft->axes, width, fft->shape.height};
}

__global__ void announce(GfCallbackFrames *to, GfCallbackFrames frames) {
  *to = frames;
}

gboolean run_linked(const GfFftSpec *fft, const State *state, const GfJob *job,
                    GfCallbackFrames frames, GError **error) {
  auto *stream = (cudaStream_t)job->stream;
  char *work = (char *)job->work, *stand_in = work + state->announced + GF_CALLBACK_FRAMES_BYTES;
  bool loads = state->linked_side == GF_LOAD_CALLBACK;
  for (int remaining = job->frames, count = 0; remaining > 0; remaining -= count) {
    count = transform_chunk(state->linked, remaining);
    announce<<<1, 1, 0, stream>>>((GfCallbackFrames *)(work + state->announced), frames);
    if (!cuda_check_launch("the kernel before the callback", error) ||
        !transform_run(state->linked, fft->inverse, loads ? stand_in : frames.in,
                       loads ? frames.out : stand_in, count, work + state->inner_work, stream,
                       error))
      return FALSE;
    frames.in = (const GfComplex *)frames.in + count * input_samples(fft);
    frames.out = (GfComplex *)frames.out + count * output_samples(fft);
  }
  return TRUE;
}

gboolean run_plain(const State *state, GfJob job, const GfCallbackFrames &frames, GError **error) {
  job.on_input_read = nullptr;
  job.in = frames.in;
  job.out = frames.out;
  job.work = (char *)job.work + state->inner_work;
  return plain_fft.run(&state->inner, &job, error);
}

gboolean run_pass(CUfunction pass, GfCallbackFrames frames, const GfJob *job, GError **error) {
  void *arguments[] = {&frames};
  return driver_check(driver.cuLaunchKernel(pass, gf_divide_up(frames.samples, GF_CALLBACK_THREADS),
                                            1, 1, GF_CALLBACK_THREADS, 1, 1, 0,
                                            (CUstream)job->stream, arguments, nullptr),
                      "run a callback", error);
}

gboolean run_with_passes(const GfFftSpec *fft, const State *state, const GfJob *job,
                         const GfCallbackFrames &frames, GError **error) {
  CUfunction load = state->passes[GF_LOAD_CALLBACK], store = state->passes[GF_STORE_CALLBACK];
  GfCallbackFrames before = frames, between = frames, after = frames;
  if (load)
    between.in = before.out = (char *)job->work + state->loaded;
  if (store)
    after.in = between.out = (char *)job->work + state->result;
  before.samples = job->frames * input_samples(fft);
  after.samples = job->frames * output_samples(fft);
  return (!load || run_pass(load, before, job, error)) &&
         (state->linked ? run_linked(fft, state, job, between, error)
                        : run_plain(state, *job, between, error)) &&
         (!store || run_pass(store, after, job, error));
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfFftSpec *fft = &((const GfCallbackSpec *)plan->spec)->fft;
  const auto *state = (const State *)plan->state;
  void *const *data = ((const GfCallbackParameters *)job->parameters)->data;
  GfCallbackFrames frames = {job->in, job->out, data[GF_LOAD_CALLBACK], data[GF_STORE_CALLBACK], 0};
  if (needs_conversion(fft)) {
    Pass convert = {fft->shape.format,
                    (const char *)job->in,
                    as_it_is(fft, gf_fft_input_width(fft)),
                    gf_callback_load_format(fft),
                    (char *)job->work + state->converted,
                    1,
                    state->weights};
    if (!convert.launch(job->frames, job, error))
      return FALSE;
    frames.in = convert.out;
  }
  if (!run_with_passes(fft, state, job, frames, error))
    return FALSE;
  GfFormat format = gf_fft_output_format(fft);
  Pass scale = {format,   (const char *)job->out,   as_it_is(fft, gf_fft_output_width(fft)), format,
                job->out, (GfReal)gf_fft_scale(fft)};
  return scale.scale == 1 || scale.launch(job->frames, job, error);
}

/* Fails only for an error in the user's code: what cuFFT refuses is left to the passes. */
gboolean try_to_link(GfPlanBody *plan, State *state, GError **error) {
  const auto *spec = (const GfCallbackSpec *)plan->spec;
  const GfFftSpec *fft = &spec->fft;
  if (fft->layout == GF_LAYOUT_HALF || fft->shape.width == 1 || fft->shape.height == 1)
    return TRUE;
  int side = state->linked_side =
      spec->source[GF_STORE_CALLBACK] ? GF_STORE_CALLBACK : GF_LOAD_CALLBACK;
  g_autoptr(GBytes) code = callbacks_compile_for_cufft(spec, side, cuda_architecture(), error);
  if (!code)
    return FALSE;
  state->linked =
      transform_new_with_callback(&fft->shape, fft->axes, code, side == GF_STORE_CALLBACK, nullptr);
  if (state->linked) {
    size_t samples = transform_chunk(state->linked, G_MAXINT) * output_samples(fft);
    state->announced =
        gf_reserve_work(plan, GF_CALLBACK_FRAMES_BYTES + samples * sizeof(GfComplex));
    state->inner_work = gf_reserve_work(plan, transform_work_bytes(state->linked));
  }
  return TRUE;
}

/* The callbacks' wrappers see to the centring. */
gboolean plan_plain(GfPlanBody *plan, State *state, GError **error) {
  const GfFftSpec *fft = &((const GfCallbackSpec *)plan->spec)->fft;
  state->inner_spec = *fft;
  state->inner_spec.shape.format = gf_callback_load_format(fft);
  state->inner_spec.layout = fft->layout == GF_LAYOUT_HALF ? GF_LAYOUT_HALF : GF_LAYOUT_FULL;
  state->inner_spec.norm = fft->inverse ? GF_NORM_FORWARD : GF_NORM_BACKWARD;
  state->inner_spec.window = GF_WINDOW_NONE;
  state->inner.spec = &state->inner_spec;
  if (!plain_fft.plan(&state->inner, error))
    return FALSE;
  state->inner_work = gf_reserve_work(plan, state->inner.work_bytes);
  plan->table_bytes += state->inner.table_bytes;
  return TRUE;
}

bool needs_pass(const GfCallbackSpec *spec, const State *state, int side) {
  bool is_centered = spec->fft.layout == GF_LAYOUT_CENTERED &&
                     side == (spec->fft.inverse ? GF_LOAD_CALLBACK : GF_STORE_CALLBACK);
  return (spec->source[side] || is_centered) && !(state->linked && state->linked_side == side);
}

gboolean plan_passes(GfPlanBody *plan, State *state, GError **error) {
  const auto *spec = (const GfCallbackSpec *)plan->spec;
  const GfFftSpec *fft = &spec->fft;
  const bool needed[] = {needs_pass(spec, state, GF_LOAD_CALLBACK),
                         needs_pass(spec, state, GF_STORE_CALLBACK)};
  plan->path = !state->linked           ? "callbacks in passes of their own"
               : needed[0] || needed[1] ? "cufft, a linked callback, and a pass"
                                        : "cufft, a linked callback";
  if (!needed[0] && !needed[1])
    return TRUE;

  const char *names[] = {"gf_load_pass", "gf_store_pass"}, *action = "load the callbacks";
  g_autoptr(GBytes) code = callbacks_compile_as_passes(spec, cuda_architecture(), error);
  if (!code ||
      !driver_check(driver.cuModuleLoadData(&state->module, g_bytes_get_data(code, nullptr)),
                    action, error))
    return FALSE;
  for (int i = 0; i < GF_N_CALLBACKS; i++)
    if (needed[i] &&
        !driver_check(driver.cuModuleGetFunction(&state->passes[i], state->module, names[i]),
                      action, error))
      return FALSE;

  size_t batch = fft->shape.batch;
  if (needed[GF_LOAD_CALLBACK])
    state->loaded = gf_reserve_work(plan, batch * input_samples(fft) *
                                              gf_format_size(gf_callback_load_format(fft)));
  if (needed[GF_STORE_CALLBACK])
    state->result = gf_reserve_work(plan, batch * output_samples(fft) *
                                              gf_format_size(gf_fft_output_format(fft)));
  return TRUE;
}

/* Runs do not overlap: a callback may keep state in its data from frame to frame. */
gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfFftSpec *fft = &((const GfCallbackSpec *)plan->spec)->fft;
  auto *state = g_new0(State, 1);
  plan->state = state;
  if (needs_conversion(fft))
    state->converted = gf_reserve_work(plan, fft->shape.batch * input_samples(fft) *
                                                 gf_format_size(gf_callback_load_format(fft)));
  return upload_weights(fft, plan, &state->weights, error) && try_to_link(plan, state, error) &&
         plan_passes(plan, state, error) && (state->linked || plan_plain(plan, state, error));
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  transform_free(state->linked);
  if (state->inner.state)
    plain_fft.destroy(state->inner.state);
  if (state->module)
    driver.cuModuleUnload(state->module);
  cuda_release(GF_MEMORY_DEVICE, state->weights);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_fft_callbacks) = {make_plan, run, destroy};
