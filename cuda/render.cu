/* The range in one kernel, and the usual views of spectra and frames in a few instructions a pixel.
 */
#include "core/composites/render.h"
#include "cuda/percentiles.cuh"

#include <cfloat>
#include <type_traits>

namespace {

struct Pictures : Views {
  const unsigned *colormap;
  unsigned char *out;

  __device__ unsigned char *row(int y, size_t frame) const {
    return out + (frame * spec.height + y) * spec.stride;
  }
};

/* A warp takes so many samples of one row, and a block so many rows. */
constexpr int SPECTRUM_SAMPLES = 8, SPECTRUM_COLUMNS = SPECTRUM_SAMPLES * WARP, SPECTRUM_ROWS = 4;

/* It leaves the L2 cache to the spectra that are still to be painted. */
__device__ GfComplex load_streaming(const GfComplex *from) {
  auto z = __ldcs((const std::conditional_t<GF_IN_DOUBLE, double2, float2> *)from);
  return gf_complex(z.x, z.y);
}

__device__ __noinline__ unsigned colour_of_any(const Pictures &pictures, unsigned frame,
                                               GfComplex z) {
  GfTone tone = pictures.tones[frame];
  return gf_colour(&tone, pictures.colormap, pictures.spec.channels,
                   gf_shown_value(&pictures.parameters, z));
}

/* FALSE where the squares of the amplitudes, or the range, are beyond this short cut. */
template <int CHANNELS>
__device__ bool colour_log_amplitudes(const Pictures &pictures,
                                      const GfComplex (&z)[SPECTRUM_SAMPLES],
                                      unsigned (&colours)[SPECTRUM_SAMPLES]) {
  GfTone tone = pictures.tones[blockIdx.z];
  auto slope = __fdividef((float)(255 * G_LN2 / 2), (float)tone.log_span);
  auto per_low_squared = (float)(1 / (tone.low * tone.low));
  bool is_plain =
      tone.log_span > (GfReal)0.5 && per_low_squared >= FLT_MIN && per_low_squared <= 1e30F;
#pragma unroll
  for (int i = 0; i < SPECTRUM_SAMPLES; i++) {
    auto ratio = (float)(z[i].re * z[i].re + z[i].im * z[i].im) * per_low_squared;
    is_plain &= ratio <= FLT_MAX;
    unsigned level = min((unsigned)fmaf(__log2f(fmaxf(ratio, 1)), slope, 0.5F), 255U);
    colours[i] = CHANNELS > 1 ? pictures.colormap[level] : level;
  }
  return is_plain;
}

/* It takes the samples as they are stored, and of a half spectrum paints their mirror image too. */
template <int CHANNELS>
__global__ void __launch_bounds__(WARP *SPECTRUM_ROWS)
    paint_log_amplitude(const __grid_constant__ Pictures pictures) {
  constexpr int STEP = WARP;
  GfLayout from = pictures.spec.relayout.from;
  int width = pictures.spec.width, height = pictures.spec.height;
  int columns = gf_layout_width(from, width);
  int first = (int)(blockIdx.x * SPECTRUM_COLUMNS + threadIdx.x);
  int row = (int)(blockIdx.y * SPECTRUM_ROWS + threadIdx.y);
  if (first >= columns || row >= height)
    return;
  const auto *samples = (const GfComplex *)pictures.samples(blockIdx.z) + (row * columns + first);
  GfComplex z[SPECTRUM_SAMPLES];
#pragma unroll
  for (int i = 0, offset = 0; i < SPECTRUM_SAMPLES; i++, offset += STEP)
    z[i] = first + offset < columns ? load_streaming(samples + offset) : gf_complex(0, 0);
  unsigned colours[SPECTRUM_SAMPLES];
  if (!colour_log_amplitudes<CHANNELS>(pictures, z, colours))
#pragma unroll
    for (int i = 0; i < SPECTRUM_SAMPLES; i++)
      colours[i] = colour_of_any(pictures, blockIdx.z, z[i]);

  auto picture_row = [&](int ky) {
    return pictures.row(gf_layout_position(GF_LAYOUT_CENTERED, ky, height), blockIdx.z);
  };
  int ky = gf_layout_frequency(from, row, height);
  unsigned char *own = picture_row(ky), *mirror = picture_row(gf_negated_frequency(ky, height));
  int shift = from == GF_LAYOUT_CENTERED ? 0 : width / 2;
  int last_mirrored = from == GF_LAYOUT_HALF ? (width - 1) / 2 : 0;
#pragma unroll
  for (int i = 0, column = first; i < SPECTRUM_SAMPLES; i++, column += STEP) {
    if (int x = column + shift; column < columns)
      gf_put_colour(CHANNELS, own, x < width ? x : x - width, colours[i]);
    if (column > 0 && column <= last_mirrored)
      gf_put_colour(CHANNELS, mirror, width / 2 - column, colours[i]);
  }
  if (first == 0)
    gf_pad_row(&pictures.spec, own);
}

bool is_log_amplitude(const Pictures &pictures) {
  const GfRenderParameters &look = pictures.parameters;
  const GfRelayout &relayout = pictures.spec.relayout;
  return pictures.spec.width == relayout.width && pictures.spec.height == relayout.height &&
         pictures.format == GF_COMPLEX_FORMAT && relayout.to == GF_LAYOUT_CENTERED &&
         relayout.axes == GF_AXES_XY && look.part == GF_PART_AMPLITUDE &&
         look.stretch == GF_STRETCH_LOG && !(look.max_valid < INFINITY);
}

void paint_spectra(const Pictures &pictures, int frames, cudaStream_t stream) {
  const GfRenderSpec &spec = pictures.spec;
  auto *kernel = spec.channels == 1   ? paint_log_amplitude<1>
                 : spec.channels == 3 ? paint_log_amplitude<3>
                                      : paint_log_amplitude<4>;
  dim3 blocks(gf_divide_up(gf_layout_width(spec.relayout.from, spec.width), SPECTRUM_COLUMNS),
              gf_divide_up(spec.height, SPECTRUM_ROWS), frames);
  kernel<<<blocks, dim3(WARP, SPECTRUM_ROWS), 0, stream>>>(pictures);
}

/* Real frames as they are, in a picture of their size: a thread takes LINEAR_GROUPS of four. */
constexpr int LINEAR_THREADS = 256, LINEAR_GROUPS = 2;

template <int CHANNELS>
__global__ void __launch_bounds__(LINEAR_THREADS)
    paint_linear(const __grid_constant__ Pictures pictures, unsigned groups) {
  const auto *samples = (const float4 *)pictures.samples(blockIdx.y);
  unsigned first = blockIdx.x * LINEAR_THREADS * LINEAR_GROUPS + threadIdx.x;
  float4 loaded[LINEAR_GROUPS];
#pragma unroll
  for (int i = 0; i < LINEAR_GROUPS; i++)
    loaded[i] = __ldcs(samples + min(first + i * LINEAR_THREADS, groups - 1));
  GfReal low = pictures.tones[blockIdx.y].low, slope = pictures.tones[blockIdx.y].slope;
#pragma unroll
  for (unsigned i = 0, group = first; i < LINEAR_GROUPS; i++, group += LINEAR_THREADS) {
    const float values[] = {loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w};
    unsigned words[CHANNELS] = {};
#pragma unroll
    for (int j = 0; j < 4; j++) {
      unsigned colour = slope > 0 ? gf_colour_of_level(pictures.colormap, CHANNELS, values[j],
                                                       gf_linear_level(low, slope, values[j]))
                                  : colour_of_any(pictures, blockIdx.y, gf_complex(values[j], 0));
      colour |= CHANNELS == 4 ? 0xff000000U : 0;
#pragma unroll
      for (int byte = 0, place = j * CHANNELS; byte < CHANNELS; byte++, place++)
        words[place / 4] |= (colour >> 8 * byte & 0xff) << 8 * (place % 4);
    }
#pragma unroll
    for (int word = 0; word < CHANNELS; word++)
      if (group < groups)
        ((unsigned *)pictures.row(0, blockIdx.y))[(size_t)group * CHANNELS + word] = words[word];
  }
}

bool is_linear(const Pictures &pictures) {
  const GfRenderParameters &look = pictures.parameters;
  const GfRenderSpec &spec = pictures.spec;
  return spec.width == spec.relayout.width && spec.height == spec.relayout.height &&
         spec.width % 4 == 0 && spec.relayout.from == spec.relayout.to &&
         pictures.format == GF_FLOAT32 && (size_t)pictures.in % sizeof(float4) == 0 &&
         look.part == GF_PART_REAL && look.stretch == GF_STRETCH_LINEAR &&
         !(look.max_valid < INFINITY);
}

void paint_real_frames(const Pictures &pictures, int frames, cudaStream_t stream) {
  const GfRenderSpec &spec = pictures.spec;
  auto *kernel = spec.channels == 1   ? paint_linear<1>
                 : spec.channels == 3 ? paint_linear<3>
                                      : paint_linear<4>;
  auto groups = (unsigned)(gf_view_pixels(&spec) / 4);
  dim3 blocks(gf_divide_up(groups, (size_t)LINEAR_THREADS * LINEAR_GROUPS), frames);
  kernel<<<blocks, LINEAR_THREADS, 0, stream>>>(pictures, groups);
}

struct State {
  size_t places, selections; /* in the work area */
};

void run(const GfJob *job) {
  const auto *state = (const State *)job->plan->state;
  auto *stream = (cudaStream_t)job->stream;
  GfPictures plain = gf_prepare_pictures(job);
  if (*job->error)
    return;
  const GfShape &shape = plain.spec.shape;
  Pictures pictures = {{shape.format, plain.spec, plain.parameters,
                        (const char *)gf_span_address(job->in), gf_shape_frame_bytes(&shape),
                        (GfTone *)gf_span_address(plain.tones_span)},
                       (const unsigned *)gf_span_address(plain.colormap_span),
                       (unsigned char *)gf_span_address(job->out)};
  if (gf_needs_percentiles(&plain.parameters)) {
    auto *places = (Place *)gf_work_address(job, state->places);
    if (job->tables_are_stale)
      tabulate_places(plain.spec, places, stream);
    find_tones(pictures, places, (Selection *)gf_work_address(job, state->selections), job->frames,
               stream);
  }
  auto *paint = is_log_amplitude(pictures) ? paint_spectra
                : is_linear(pictures)      ? paint_real_frames
                                           : nullptr;
  if (paint)
    paint(pictures, job->frames, stream);
  if (cuda_check_launch("the kernels of a picture", job->error) && !paint)
    gf_paint(job, plain);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  auto *state = g_new(State, 1);
  plan->state = state;
  gf_reserve_palette(plan);
  state->places = gf_reserve_work(plan, GF_MOST_KEYS * sizeof(Place));
  state->selections =
      gf_reserve_work(plan, ((const GfShape *)plan->spec)->batch * sizeof(Selection));
  return TRUE;
}

} // namespace

const GfCandidate GF_PRECISE(cuda_render) = {&gf_op_render, "extremes", GF_PRECISION,
                                             make_plan,     run,        nullptr};
