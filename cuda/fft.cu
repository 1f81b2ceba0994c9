/* cuFFT, between a pass that converts, windows and scales and one that lays the spectrum out. Each
 * pass is left out where it has nothing to do. Forward transforms take the fused kernels where
 * those cover them. Other real frames take cuFFT's real transform. */
#include "cuda/fft-pass.cuh"
#include "cuda/fused/forward.h"
#include "cuda/transform.h"

namespace {

struct State {
  FusedForward *fused; /* in place of all but `weights` */
  Transform *transform;
  TransformKind kind;
  GfReal *weights; /* see gf_fft_weight; NULL without a window */
  /* Offsets into the work area, of what a chunk is before and after its transform. */
  size_t before, after, cufft_work;
};

GfRelayout relayout_of(const GfFftSpec *spec, GfLayout from, GfLayout to) {
  return {from, to, spec->axes, spec->shape.width, spec->shape.height};
}

bool is_aligned_for_cufft(const void *data) {
  return (guintptr)data % sizeof(GfComplex) == 0;
}

/* A half spectrum of one column is the whole of it. */
GfLayout effective_layout(const GfFftSpec *spec) {
  return spec->layout == GF_LAYOUT_HALF && spec->shape.width == 1 ? GF_LAYOUT_FULL : spec->layout;
}

GfLayout cufft_layout(const State *state) {
  return state->kind == COMPLEX_TO_COMPLEX ? GF_LAYOUT_FULL : GF_LAYOUT_HALF;
}

bool is_plain_complex_input(const GfFftSpec *spec) {
  return spec->shape.format == COMPLEX_FORMAT && spec->window == GF_WINDOW_NONE;
}

struct Chunk {
  const GfFftSpec *spec;
  const State *state;
  const GfJob *job;
  const char *in;
  char *out;
  int frames;

  char *work(size_t offset) const {
    return (char *)job->work + offset;
  }

  gboolean transform(const void *from, void *to, GError **error) const {
    return transform_run(state->transform, spec->inverse, from, to, frames, work(state->cufft_work),
                         (cudaStream_t)job->stream, error);
  }

  gboolean forward(GError **error) const {
    bool is_real = state->kind == REAL_TO_HALF;
    bool relaid = effective_layout(spec) != cufft_layout(state);
    GfFormat cufft_format = is_real ? REAL_FORMAT : COMPLEX_FORMAT;
    char *spectrum = relaid ? work(state->after) : out;
    auto scale = (GfReal)gf_fft_scale(spec);
    const char *source = in;
    if (spec->shape.format != cufft_format || state->weights || !is_aligned_for_cufft(in) ||
        (scale != 1 && !relaid)) {
      Pass prepare = {spec->shape.format,
                      in,
                      relayout_of(spec, GF_LAYOUT_FULL, GF_LAYOUT_FULL),
                      cufft_format,
                      is_real ? work(state->before) : spectrum,
                      scale,
                      state->weights};
      if (!prepare.launch(frames, job, error))
        return FALSE;
      source = (const char *)prepare.out;
      scale = 1;
    }
    Pass lay_out = {COMPLEX_FORMAT, spectrum, relayout_of(spec, cufft_layout(state), spec->layout),
                    COMPLEX_FORMAT, out,      scale};
    return transform(source, spectrum, error) && (!relaid || lay_out.launch(frames, job, error));
  }

  gboolean inverse_to_complex(GError **error) const {
    Pass prepare = {spec->shape.format, in,  relayout_of(spec, spec->layout, GF_LAYOUT_FULL),
                    COMPLEX_FORMAT,     out, (GfReal)gf_fft_scale(spec)};
    if (is_plain_complex_input(spec) && spec->layout == GF_LAYOUT_FULL && prepare.scale == 1)
      return transform(in, out, error);
    return prepare.launch(frames, job, error) && transform(out, out, error);
  }

  /* Always from a copy: the transform overwrites its input, which others may still read. */
  gboolean inverse_to_real(GError **error) const {
    bool is_real = state->kind == HALF_TO_REAL;
    Pass prepare = {spec->shape.format,
                    in,
                    relayout_of(spec, GF_LAYOUT_HALF, GF_LAYOUT_HALF),
                    COMPLEX_FORMAT,
                    work(state->before),
                    (GfReal)gf_fft_scale(spec),
                    nullptr,
                    true};
    char *result = is_real && is_aligned_for_cufft(out) ? out : work(state->after);
    Pass finish = {is_real ? REAL_FORMAT : COMPLEX_FORMAT, result,
                   relayout_of(spec, GF_LAYOUT_FULL, GF_LAYOUT_FULL), REAL_FORMAT, out};
    return prepare.launch(frames, job, error) && transform(prepare.out, result, error) &&
           (result == out || finish.launch(frames, job, error));
  }
};

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfFftSpec *)plan->spec;
  const auto *state = (const State *)plan->state;
  if (state->fused)
    return fused_forward_run(state->fused, state->weights, job, error);
  size_t height = spec->shape.height;
  size_t in_bytes = height * gf_fft_input_width(spec) * gf_format_size(spec->shape.format);
  size_t out_bytes =
      height * gf_fft_output_width(spec) * gf_format_size(gf_fft_output_format(spec));
  auto step = !spec->inverse                   ? &Chunk::forward
              : spec->layout == GF_LAYOUT_HALF ? &Chunk::inverse_to_real
                                               : &Chunk::inverse_to_complex;
  Chunk chunk = {spec, state, job, (const char *)job->in, (char *)job->out, 0};
  for (int remaining = job->frames; remaining > 0; remaining -= chunk.frames) {
    chunk.frames = transform_chunk(chunk.state->transform, remaining);
    if (!(chunk.*step)(error))
      return FALSE;
    chunk.in += chunk.frames * in_bytes;
    chunk.out += chunk.frames * out_bytes;
  }
  return TRUE;
}

TransformKind kind_of(const GfFftSpec *spec) {
  if (!gf_axes_have_x(spec->axes) || spec->shape.width == 1)
    return COMPLEX_TO_COMPLEX;
  if (spec->inverse)
    return spec->layout == GF_LAYOUT_HALF ? HALF_TO_REAL : COMPLEX_TO_COMPLEX;
  return gf_format_is_complex(spec->shape.format) ? COMPLEX_TO_COMPLEX : REAL_TO_HALF;
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfFftSpec *)plan->spec;
  auto *state = g_new0(State, 1);
  plan->state = state;
  plan->path = "cufft";
  plan->overlaps = TRUE;
  if (!upload_weights(spec, plan, &state->weights, error) ||
      !fused_forward_plan(plan, &state->fused, error))
    return FALSE;
  if (state->fused)
    return TRUE;

  state->kind = kind_of(spec);
  /* With no pass of ours there is nothing to keep in the cache, and fewer launches are better. */
  bool is_bare =
      is_plain_complex_input(spec) && spec->layout == GF_LAYOUT_FULL && gf_fft_scale(spec) == 1;
  state->transform = transform_new(&spec->shape, spec->axes, state->kind,
                                   (is_bare ? 16 : 1) * CACHED_CHUNK_BYTES, error);
  if (!state->transform)
    return FALSE;

  size_t spectrum_bytes = sizeof(GfComplex) * transform_chunk(state->transform, G_MAXINT) *
                          gf_layout_width(cufft_layout(state), spec->shape.width) *
                          spec->shape.height;
  bool to_real = spec->inverse && spec->layout == GF_LAYOUT_HALF;
  bool relaid = !spec->inverse && effective_layout(spec) != cufft_layout(state);
  state->before =
      gf_reserve_work(plan, to_real || state->kind == REAL_TO_HALF ? spectrum_bytes : 0);
  state->after = gf_reserve_work(plan, to_real || relaid ? spectrum_bytes : 0);
  state->cufft_work = gf_reserve_work(plan, transform_work_bytes(state->transform));
  return TRUE;
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  fused_forward_free(state->fused);
  transform_free(state->transform);
  cuda_release(GF_MEMORY_DEVICE, state->weights);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_fft) = {make_plan, run, destroy};
