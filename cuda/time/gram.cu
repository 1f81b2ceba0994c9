/* The Gram matrix in double, on the tensor cores, with one read of the frames and sums in a fixed
 * order. For X = A + iB, Re + Im of X·Xᴴ is A·(A − B)ᵀ + B·(A + B)ᵀ: two real products, not four.
 */
#include "cuda/time/movie.cuh"

namespace {

/* A warp multiplies tiles of 8 frames by 4 pixels. Lane 4f + p holds frame f of pixel p, of either
 * factor, and columns 2p and 2p + 1 of row f of the product. */
constexpr int TILE_FRAMES = 8, TILE_PIXELS = 4, TILES = SVD_SIDE / TILE_FRAMES;
constexpr unsigned LANES_OF_FIRST_PIXEL = 0x11111111;
/* A warp loads so many tiles' pixels ahead of their use, which hides the wait for memory. */
constexpr int STEPS = 4, WARP_PIXELS = STEPS * TILE_PIXELS;
constexpr int WARPS = 4, THREADS = WARPS * WARP, BLOCK_PIXELS = WARPS * WARP_PIXELS;
/* One wave on an H100. It is the same on every GPU, so that the order of the sums is. */
constexpr int BLOCKS_A_MULTIPROCESSOR = 3, MOST_BLOCKS = 384;
constexpr int SLICES = 16; /* of the blocks' sums, which are added up side by side */

// NOLINTBEGIN(portability-no-assembler): CUDA C++ does not say which lane holds which entry

[[maybe_unused]] DEVICE void add_tile(double2 &sum, double row, double column) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sum.x), "+d"(sum.y)
               : "d"(row), "d"(column));
#else
  int frame = (int)threadIdx.x % WARP / TILE_PIXELS, first = (int)threadIdx.x % TILE_PIXELS * 2;
  UNROLLED for (int p = 0; p < TILE_PIXELS; p++) {
    double factor = __shfl_sync(~0U, row, frame * TILE_PIXELS + p);
    sum.x = fma(factor, __shfl_sync(~0U, column, first * TILE_PIXELS + p), sum.x);
    sum.y = fma(factor, __shfl_sync(~0U, column, (first + 1) * TILE_PIXELS + p), sum.y);
  }
#endif
}

DEVICE void add_two_tiles(double2 &upper, double2 &lower, double upper_row, double lower_row,
                          double column) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
               "{%0, %1, %2, %3};"
               : "+d"(upper.x), "+d"(upper.y), "+d"(lower.x), "+d"(lower.y)
               : "d"(upper_row), "d"(lower_row), "d"(column));
#else
  add_tile(upper, upper_row, column);
  add_tile(lower, lower_row, column);
#endif
}

// NOLINTEND(portability-no-assembler)

using Sums = double2[TILES][TILES];

/* Adds rows·(re + sign·im)ᵀ. */
template <bool IS_COMPLEX>
DEVICE void add_product(Sums &sums, const double (&rows)[TILES], const double (&re)[TILES],
                        const double (&im)[TILES], double sign) {
  UNROLLED for (int j = 0; j < TILES; j++) {
    double column = IS_COMPLEX ? fma(sign, im[j], re[j]) : re[j];
    UNROLLED for (int i = 0; i < TILES; i += 2)
        add_two_tiles(sums[i][j], sums[i + 1][j], rows[i], rows[i + 1], column);
  }
}

template <bool IS_COMPLEX>
DEVICE void add_pixels(Sums &sums, const Movie &movie, const GfComplex64 (&samples)[TILES]) {
  int lane = (int)threadIdx.x % WARP;
  bool is_flawed = false;
  UNROLLED for (int i = 0; i < TILES; i++) is_flawed |=
      !has_data(movie, i * TILE_FRAMES + lane / TILE_PIXELS, samples[i]);
  bool is_whole = !(__ballot_sync(~0U, is_flawed) & LANES_OF_FIRST_PIXEL << lane % TILE_PIXELS);
  double re[TILES], im[TILES];
  UNROLLED for (int i = 0; i < TILES; i++) {
    re[i] = is_whole ? samples[i].re : 0;
    im[i] = is_whole ? samples[i].im : 0;
  }
  add_product<IS_COMPLEX>(sums, re, re, im, -1);
  if constexpr (IS_COMPLEX)
    add_product<IS_COMPLEX>(sums, im, re, im, 1);
}

template <GfFormat FORMAT>
__global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    sum_gram_of_block(const __grid_constant__ Movie movie, double *of_blocks) {
  int warp = (int)threadIdx.x / WARP, frame = (int)threadIdx.x % WARP / TILE_PIXELS,
      pixel = (int)threadIdx.x % TILE_PIXELS;
  Sums sums = {};
  GfComplex64 samples[STEPS][TILES];
  auto load = [&](unsigned first, int step) {
    unsigned own = first + (warp * WARP_PIXELS + step * TILE_PIXELS + pixel);
    UNROLLED for (int i = 0; i < TILES; i++) samples[step][i] =
        sample_or_zero<FORMAT>(movie, i * TILE_FRAMES + frame, own);
  };
  unsigned first = blockIdx.x * BLOCK_PIXELS;
  UNROLLED for (int step = 0; step < STEPS; step++) load(first, step);
  while (first < movie.pixels) {
    first += gridDim.x * BLOCK_PIXELS;
    UNROLLED for (int step = 0; step < STEPS; step++) {
      add_pixels<FORMAT == GF_COMPLEX64>(sums, movie, samples[step]);
      load(first, step);
    }
  }

  __shared__ double2 of_warps[WARPS][SVD_ENTRIES / 2];
  UNROLLED for (int i = 0; i < TILES; i++) {
    double2 *row = of_warps[warp] + (i * TILE_FRAMES + frame) * SVD_SIDE / 2;
    UNROLLED for (int j = 0; j < TILES; j++) row[j * TILE_FRAMES / 2 + pixel] = sums[i][j];
  }
  __syncthreads();
  for (int pair = (int)threadIdx.x; pair < SVD_ENTRIES / 2; pair += THREADS) {
    double2 sum = {};
    for (const auto &of_warp : of_warps)
      sum = {sum.x + of_warp[pair].x, sum.y + of_warp[pair].y};
    ((double2 *)of_blocks)[blockIdx.x * (SVD_ENTRIES / 2) + pair] = sum;
  }
}

/* A block takes a row. */
__global__ void sum_gram_of_all(const double *of_blocks, int blocks, double *gram) {
  __shared__ double of_slices[SLICES][SVD_SIDE];
  unsigned entry = blockIdx.x * SVD_SIDE + threadIdx.x;
  double sum = 0;
  UNROLLED for (int i = 0; i < MOST_BLOCKS / SLICES; i++) {
    int block = i * SLICES + (int)threadIdx.y;
    sum += block < blocks ? of_blocks[block * SVD_ENTRIES + entry] : 0;
  }
  of_slices[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0)
    return;
  for (int slice = 1; slice < SLICES; slice++)
    sum += of_slices[slice][threadIdx.x];
  gram[entry] = sum;
}

int count_blocks(gsize pixels) {
  return (int)MIN(gf_divide_up(pixels, BLOCK_PIXELS), MOST_BLOCKS);
}

} // namespace

gsize gram_scratch_bytes(gsize pixels) {
  return sizeof(double) * SVD_ENTRIES * count_blocks(pixels);
}

void launch_gram(const Movie *movie, double *scratch, double *gram, cudaStream_t stream) {
  int blocks = count_blocks(movie->pixels);
  with_format(*movie, [&](auto format) {
    sum_gram_of_block<format.value><<<blocks, THREADS, 0, stream>>>(*movie, scratch);
  });
  sum_gram_of_all<<<SVD_SIDE, dim3(SVD_SIDE, SLICES), 0, stream>>>(scratch, blocks, gram);
}
