#include "core/colormap.h"
#include "cuda/percentiles.cuh"

#include <cfloat>

namespace {

struct Pictures : Views {
  const unsigned *colormap;
  GfTone given_tone; /* where there are no `selections` */
  unsigned char *out;

  __device__ GfTone tone(size_t frame) const {
    return selections ? selections[frame].tone : given_tone;
  }

  __device__ unsigned char *row(int y, size_t frame) const {
    return out + (frame * spec.height + y) * spec.stride;
  }
};

template <bool SCALED> struct Paint : Pictures {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    if constexpr (SCALED)
      return gf_complex(gf_picture_value(&spec, &parameters, samples(frame), x, y), 0);
    return gf_load_relaid(known, samples(frame), &spec.relayout, x, y);
  }

  __device__ void write(GfComplex z, int x, int y, size_t frame) const {
    GfTone look = tone(frame);
    GfReal value = SCALED ? z.re : gf_shown_value(&parameters, z);
    gf_put_pixel(&spec, row(y, frame), x, gf_colour(&look, colormap, spec.channels, value));
  }
};

constexpr int SPECTRUM_THREADS = 128, SPECTRUM_ROWS = 8;

__device__ __noinline__ unsigned colour_of_any(const Pictures &pictures, GfComplex z) {
  GfTone tone = pictures.tone(blockIdx.z);
  return gf_colour(&tone, pictures.colormap, pictures.spec.channels,
                   gf_shown_value(&pictures.parameters, z));
}

/* The usual view of a spectrum, its log amplitude, in a few instructions a pixel. A thread takes a
 * column of the samples as they are stored, and of a half spectrum paints their mirror image too.
 */
template <int CHANNELS>
__global__ void __launch_bounds__(SPECTRUM_THREADS)
    paint_log_amplitude(const __grid_constant__ Pictures pictures) {
  GfRenderSpec spec = pictures.spec;
  spec.channels = CHANNELS;
  GfLayout from = spec.relayout.from;
  int columns = gf_layout_width(from, spec.width);
  int column = (int)(blockIdx.x * SPECTRUM_THREADS + threadIdx.x);
  int top = (int)blockIdx.y * SPECTRUM_ROWS;
  if (column >= columns)
    return;
  const auto *samples = (const GfComplex *)pictures.samples(blockIdx.z) + column;
  GfComplex z[SPECTRUM_ROWS];
#pragma unroll
  for (int i = 0; i < SPECTRUM_ROWS; i++)
    z[i] = samples[(size_t)min(top + i, spec.height - 1) * columns];

  GfTone tone = pictures.tone(blockIdx.z);
  auto slope = (float)(255 * G_LN2 / 2) / (float)tone.log_span;
  auto per_low_squared = (float)(1 / (tone.low * tone.low));
  bool is_plain =
      tone.log_span > (GfReal)0.5 && per_low_squared >= FLT_MIN && per_low_squared <= 1e30F;
  int kx = gf_layout_frequency(from, column, spec.width);
  int x = gf_layout_position(GF_LAYOUT_CENTERED, kx, spec.width);
  int mirror_x = spec.width / 2 - kx;
  bool has_mirror = from == GF_LAYOUT_HALF && kx > 0 && 2 * kx < spec.width;
#pragma unroll
  for (int i = 0; i < SPECTRUM_ROWS; i++) {
    if (top + i >= spec.height)
      break;
    auto ratio = (float)(z[i].re * z[i].re + z[i].im * z[i].im) * per_low_squared;
    auto colour = (unsigned)fmaf(__log2f(fmaxf(ratio, 1)), slope, 0.5F);
    colour = min(colour, 255U);
    if (!is_plain || !(ratio <= FLT_MAX))
      colour = colour_of_any(pictures, z[i]);
    else if (CHANNELS > 1)
      colour = pictures.colormap[colour];
    int ky = gf_layout_frequency(from, top + i, spec.height);
    int y = gf_layout_position(GF_LAYOUT_CENTERED, ky, spec.height);
    int mirror_y =
        gf_layout_position(GF_LAYOUT_CENTERED, gf_negated_frequency(ky, spec.height), spec.height);
    gf_put_pixel(&spec, pictures.row(y, blockIdx.z), x, colour);
    if (has_mirror)
      gf_put_pixel(&spec, pictures.row(mirror_y, blockIdx.z), mirror_x, colour);
  }
}

bool is_log_amplitude(const Pictures &pictures) {
  const GfRenderParameters &look = pictures.parameters;
  const GfRelayout &relayout = pictures.spec.relayout;
  return pictures.format == COMPLEX_FORMAT && relayout.to == GF_LAYOUT_CENTERED &&
         relayout.axes == GF_AXES_XY && look.part == GF_PART_AMPLITUDE &&
         look.stretch == GF_STRETCH_LOG && !(look.max_valid < INFINITY);
}

gboolean paint(const Pictures &pictures, int frames, cudaStream_t stream, GError **error) {
  const GfRenderSpec &spec = pictures.spec;
  if (spec.width != spec.relayout.width || spec.height != spec.relayout.height)
    return launch_pointwise<>(Paint<true>{pictures}, spec.width, spec.height, frames, stream,
                              error);
  if (!is_log_amplitude(pictures))
    return launch_pointwise<REAL_FORMAT, COMPLEX_FORMAT>(Paint<false>{pictures}, spec.width,
                                                         spec.height, frames, stream, error);
  auto *kernel = spec.channels == 1   ? paint_log_amplitude<1>
                 : spec.channels == 3 ? paint_log_amplitude<3>
                                      : paint_log_amplitude<4>;
  dim3 blocks(gf_divide_up(gf_layout_width(spec.relayout.from, spec.width), SPECTRUM_THREADS),
              gf_divide_up(spec.height, SPECTRUM_ROWS), frames);
  kernel<<<blocks, SPECTRUM_THREADS, 0, stream>>>(pictures);
  return cuda_check_launch("the kernel that paints a spectrum", error);
}

/* The work area has the colour map, and then a Selection for each frame. */
constexpr size_t COLORMAP_BYTES = GF_COLORMAP_LEVELS * sizeof(unsigned);

gboolean upload_colormap(GfColormap name, const GfJob *job, GError **error) {
  unsigned colormap[GF_COLORMAP_LEVELS];
  gf_colormap_fill(name, colormap);
  /* A copy from pageable memory has read it when the call returns. */
  return cuda_check(cudaMemcpyAsync(job->work, colormap, COLORMAP_BYTES, cudaMemcpyHostToDevice,
                                    (cudaStream_t)job->stream),
                    "upload a colour map", error);
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfRenderSpec *)plan->spec;
  const auto *look = (const GfRenderParameters *)job->parameters;
  auto *selections =
      gf_needs_percentiles(look) ? (Selection *)((char *)job->work + COLORMAP_BYTES) : nullptr;
  const GfKey none[2] = {gf_key_of(0), gf_key_of(0)};
  Pictures pictures = {{spec->shape.format, *spec, *look, (const char *)job->in,
                        gf_shape_frame_bytes(&spec->shape), selections},
                       (const unsigned *)job->work,
                       gf_tone(look, none),
                       (unsigned char *)job->out};
  if (job->parameters_changed && !upload_colormap(look->colormap, job, error))
    return FALSE;
  if (selections)
    select_percentiles(pictures, job->frames, (cudaStream_t)job->stream);
  return paint(pictures, job->frames, (cudaStream_t)job->stream, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "pointwise";
  plan->overlaps = TRUE;
  plan->work_bytes = COLORMAP_BYTES + ((const GfShape *)plan->spec)->batch * sizeof(Selection);
  return TRUE;
}

} // namespace

const GfOperation GF_PRECISE(cuda_render) = {make_plan, run, nullptr};
