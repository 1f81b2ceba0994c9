/* Fresnel intensity of square uint16 frames on NVIDIA's cuFFTDx, in the same two passes as ours.
 * Each pass has several kernels, of which the benchmark's Python picks a pair.
 *
 * cuFFTDx gives a line to the threads along x, so columns would be read with a stride:
 * - Rows first, the columns go in and out through shared memory.
 * - Columns first, only the 16-bit samples do. The field lies in tiles of 2 by 2, a sector each. */
#include <algorithm>
#include <cufftdx.hpp>
#include <vector>

namespace {

struct Arguments {
  const void *in;
  void *out;
  const float2 *h; /* along one axis, with the inverse transform's scale */
  bool streams;    /* the output leaves the L2 cache to the field, and the field is discarded */
};

/* A block takes LINES lines of N. A thread holds EACH samples of one, STRIDE apart. */
template <int SIDE, int PER_THREAD, int PER_BLOCK> struct Filter {
  static constexpr int N = SIDE, EACH = PER_THREAD, LINES = PER_BLOCK;
  static constexpr int STRIDE = N / EACH, THREADS = STRIDE * LINES;

  template <cufftdx::fft_direction WAY>
  using Fft = decltype(cufftdx::Block() + cufftdx::Size<N>() +
                       cufftdx::Type<cufftdx::fft_type::c2c>() + cufftdx::Direction<WAY>() +
                       cufftdx::Precision<float>() + cufftdx::ElementsPerThread<EACH>() +
                       cufftdx::FFTsPerBlock<LINES>() + cufftdx::SM<ARCHITECTURE * 10>());
  using Forward = Fft<cufftdx::fft_direction::forward>;
  using Inverse = Fft<cufftdx::fft_direction::inverse>;
  using Value = typename Forward::value_type;
  static constexpr int BYTES = std::max(Forward::shared_memory_size, Inverse::shared_memory_size);
  static_assert(Forward::storage_size == EACH && Forward::stride == STRIDE);

  __device__ __forceinline__ static void run(Value (&line)[EACH], const float2 *h, void *shared) {
    Forward().execute(line, shared);
    for (int i = 0; i < EACH; i++) {
      float2 k = __ldg(h + threadIdx.x + i * STRIDE);
      line[i] = Value{line[i].x * k.x - line[i].y * k.y, line[i].x * k.y + line[i].y * k.x};
    }
    __syncthreads();
    Inverse().execute(line, shared);
  }

  /* Two real lines come as the parts of `first`, and take three transforms in place of four: the
   * real and the imaginary part of an even H each keep a real line real. */
  __device__ __forceinline__ static void run_pair(Value (&first)[EACH], Value (&second)[EACH],
                                                  const float2 *h, void *shared) {
    Forward().execute(first, shared);
    for (int i = 0; i < EACH; i++) {
      float2 k = __ldg(h + threadIdx.x + i * STRIDE);
      second[i] = Value{first[i].x * k.y, first[i].y * k.y};
      first[i] = Value{first[i].x * k.x, first[i].y * k.x};
    }
    __syncthreads();
    Inverse().execute(first, shared);
    __syncthreads();
    Inverse().execute(second, shared);
    for (int i = 0; i < EACH; i++) {
      float imaginary = second[i].x;
      second[i].x = first[i].y;
      first[i].y = imaginary;
    }
  }

  __device__ static size_t frame() {
    return (size_t)blockIdx.y * N * N;
  }

  __device__ static unsigned thread() {
    return threadIdx.y * STRIDE + threadIdx.x;
  }
};

/* Caps the registers at what so many samples need. */
constexpr int blocks_for(int threads, int samples) {
  return std::max(1, (samples <= 8 ? 1024 : samples <= 16 ? 768 : 16384 / samples) / threads);
}

extern "C" {
extern __shared__ __align__(16) float2 shared_lines[];
}

__device__ void store(float *to, float value, bool streams) {
  if (streams)
    __stcs(to, value);
  else
    *to = value;
}

template <typename F, int SPAN>
__global__ void __launch_bounds__(F::THREADS, blocks_for(F::THREADS, SPAN *F::EACH))
    rows_from_input(Arguments given) {
  size_t at = F::frame() + (blockIdx.x * F::LINES + threadIdx.y) * SPAN * F::N + threadIdx.x;
  const auto *in = (const unsigned short *)given.in + at;
  typename F::Value rows[SPAN][F::EACH];
  for (int i = 0; i < F::EACH; i++)
    rows[0][i] = typename F::Value{(float)in[i * F::STRIDE],
                                   SPAN == 2 ? (float)in[F::N + i * F::STRIDE] : 0.0F};
  if constexpr (SPAN == 2)
    F::run_pair(rows[0], rows[1], given.h, shared_lines);
  else
    F::run(rows[0], given.h, shared_lines);
  for (int row = 0; row < SPAN; row++)
    for (int i = 0; i < F::EACH; i++)
      ((float2 *)given.out + at)[row * F::N + i * F::STRIDE] = {rows[row][i].x, rows[row][i].y};
}

template <typename F>
__global__ void __launch_bounds__(F::THREADS, blocks_for(F::THREADS, F::EACH))
    columns_to_output(Arguments given) {
  constexpr int PITCH = F::N + 16 / F::LINES, REAL_PITCH = F::N + 32 / F::LINES;
  unsigned column = F::thread() % F::LINES, row = F::thread() / F::LINES;
  size_t at = F::frame() + row * F::N + blockIdx.x * F::LINES + column;
  for (int i = 0; i < F::EACH; i++)
    shared_lines[column * PITCH + row + i * F::STRIDE] =
        __ldg((const float2 *)given.in + at + i * F::STRIDE * F::N);
  __syncthreads();
  typename F::Value line[F::EACH];
  for (int i = 0; i < F::EACH; i++) {
    float2 u = shared_lines[threadIdx.y * PITCH + threadIdx.x + i * F::STRIDE];
    line[i] = typename F::Value{u.x, u.y};
  }
  __syncthreads();
  F::run(line, given.h, shared_lines);
  __syncthreads();
  auto *real = (float *)shared_lines;
  for (int i = 0; i < F::EACH; i++)
    real[threadIdx.y * REAL_PITCH + threadIdx.x + i * F::STRIDE] =
        line[i].x * line[i].x + line[i].y * line[i].y;
  __syncthreads();
  for (int i = 0; i < F::EACH; i++)
    store((float *)given.out + at + i * F::STRIDE * F::N,
          real[column * REAL_PITCH + row + i * F::STRIDE], given.streams);
}

template <int N> __device__ unsigned in_tiles(unsigned x, unsigned y) {
  return y / 2 * 2 * N + x / 2 * 4 + y % 2 * 2 + x % 2;
}

/* A line is a pair of columns. */
template <typename F>
__global__ void __launch_bounds__(F::THREADS, blocks_for(F::THREADS, 2 * F::EACH))
    columns_from_input(Arguments given) {
  constexpr int PITCH = F::N + 32 / F::LINES;
  unsigned pair = F::thread() % F::LINES, row = F::thread() / F::LINES;
  const auto *in =
      (const unsigned *)given.in + (F::frame() + row * F::N) / 2 + blockIdx.x * F::LINES + pair;
  auto *pairs = (unsigned *)shared_lines;
  for (int i = 0; i < F::EACH; i++)
    pairs[pair * PITCH + row + i * F::STRIDE] = __ldg(in + i * F::STRIDE * F::N / 2);
  __syncthreads();
  typename F::Value left[F::EACH], right[F::EACH];
  for (int i = 0; i < F::EACH; i++) {
    unsigned both = pairs[threadIdx.y * PITCH + threadIdx.x + i * F::STRIDE];
    left[i] = typename F::Value{(float)(both & 0xffff), (float)(both >> 16)};
  }
  __syncthreads();
  F::run_pair(left, right, given.h, shared_lines);
  float2 *out = (float2 *)given.out + F::frame() +
                in_tiles<F::N>(2 * (blockIdx.x * F::LINES + threadIdx.y), threadIdx.x);
  for (int i = 0; i < F::EACH; i++)
    *(float4 *)(out + i * F::STRIDE * F::N) = {left[i].x, left[i].y, right[i].x, right[i].y};
}

template <typename F>
__global__ void __launch_bounds__(F::THREADS, blocks_for(F::THREADS, F::EACH))
    rows_to_output(Arguments given) {
  static_assert(F::LINES % 2 == 0);
  size_t start = F::frame() + blockIdx.x * F::LINES * F::N;
  const float2 *in = (const float2 *)given.in + start;
  typename F::Value line[F::EACH];
  for (int i = 0; i < F::EACH; i++) {
    float2 u = (in + in_tiles<F::N>(threadIdx.x, threadIdx.y))[2 * i * F::STRIDE];
    line[i] = typename F::Value{u.x, u.y};
  }
  F::run(line, given.h, shared_lines);
  float *out = (float *)given.out + start + threadIdx.y * F::N + threadIdx.x;
  for (int i = 0; i < F::EACH; i++)
    store(out + i * F::STRIDE, line[i].x * line[i].x + line[i].y * line[i].y, given.streams);
  /* The block has passed a barrier since it read its rows. */
  for (unsigned i = 16 * F::thread(); given.streams && i < F::LINES * F::N; i += 16 * F::THREADS)
    asm volatile("discard.global.L2 [%0], 128;" : : "l"(in + i) : "memory");
}

} // namespace

/* Python has the same struct. */
struct Pass {
  int side, is_first, of_columns, per_thread;
  int transforms, lines; /* of a block */
  int shared_bytes;
  void (*kernel)(Arguments);
};

namespace {

template <typename F>
Pass pass(void (*kernel)(Arguments), bool is_first, bool of_columns, int span) {
  int staged = of_columns ? F::LINES * (F::N + 32) * (is_first ? 4 : 8) : 0;
  return {
      F::N,  is_first, of_columns, F::EACH, F::LINES, span * F::LINES, std::max(F::BYTES, staged),
      kernel};
}

template <int N, int EACH> void add_passes(std::vector<Pass> &all) {
  using Least = Filter<N, EACH, std::max(1, 128 * EACH / N)>;
  using Two = Filter<N, EACH, 2>;
  using Four = Filter<N, EACH, 4>;
  all.push_back(pass<Least>(rows_from_input<Least, 1>, true, false, 1));
  all.push_back(pass<Least>(rows_from_input<Least, 2>, true, false, 2));
  all.push_back(pass<Four>(columns_to_output<Four>, false, true, 1));
  all.push_back(pass<Two>(columns_from_input<Two>, true, true, 2));
  all.push_back(pass<Two>(rows_to_output<Two>, false, false, 1));
  /* Larger blocks would have too few registers, or too little shared memory. */
  if constexpr (N <= 2048) {
    using Eight = Filter<N, EACH, 8>;
    all.push_back(pass<Eight>(columns_to_output<Eight>, false, true, 1));
    all.push_back(pass<Four>(columns_from_input<Four>, true, true, 2));
    all.push_back(pass<Four>(rows_to_output<Four>, false, false, 1));
  }
}

template <int... SIDES> std::vector<Pass> passes_of() {
  std::vector<Pass> all;
  (add_passes<SIDES, 16>(all), ...);
  (add_passes<SIDES, 32>(all), ...);
  return all;
}

} // namespace

/* NULL after the last. */
extern "C" const Pass *peer_pass(unsigned index) {
  static const std::vector<Pass> all = passes_of<1024, 2048, 4096>();
  return index < all.size() ? &all[index] : nullptr;
}

/* These return a cudaError_t. */
extern "C" int peer_prepare(const Pass *pass) {
  return cudaFuncSetAttribute(pass->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              pass->shared_bytes);
}

extern "C" int peer_run(const Pass *pass, int frames, int streams, const void *in, void *out,
                        const float2 *h, cudaStream_t stream) {
  Arguments given = {in, out, h, streams != 0};
  void *arguments[] = {&given};
  return cudaLaunchKernel(pass->kernel, dim3(pass->side / pass->lines, frames),
                          dim3(pass->side / pass->per_thread, pass->transforms), arguments,
                          pass->shared_bytes, stream);
}
