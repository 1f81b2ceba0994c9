/* The Gram matrix in double, on the tensor cores, with one read of the frames and sums in a fixed
 * order. For X = A + iB, Re + Im of X·Xᴴ is A·(A − B)ᵀ + B·(A + B)ᵀ: two real products, not four.
 */
#include "cuda/time/tiles.cuh"

namespace {

/* Rows and columns are frames, and terms are pixels. */
constexpr int TILES = SVD_SIDE / TILE_SIDE;
constexpr unsigned LANES_OF_FIRST_TERM = 0x11111111;
constexpr int PIECE_BYTES = 16;
constexpr int WARPS = 4, THREADS = WARPS * WARP;
/* One wave on an H100. It is the same on every GPU, so that the order of the sums is. */
constexpr int BLOCKS_A_MULTIPROCESSOR = 2, MOST_BLOCKS = 256;
constexpr int LEAST_PIXELS_A_BLOCK = 256;
static_assert(GF_GPU_ALIGNMENT % PIECE_BYTES == 0);
constexpr int SLICES = 16; /* of the blocks' sums, which are added up side by side */

/* Real frames leave out the upper right quarter, and count its mirror image twice. */
DEVICE constexpr int first_real_tile(int column) {
  return column / 2 * 2;
}

DEVICE constexpr int share_of_real_tile(int row, int column) {
  return row / 2 > column / 2 ? 2 : 1;
}

/* A warp's sums, of pieces of COUNT pixels. */
template <GfFormat FORMAT, int COUNT> struct Sums {
  static constexpr bool IS_COMPLEX = FORMAT == GF_COMPLEX64;
  /* A lane has so many loads of each of its frames in flight, which hides the wait for memory. */
  static constexpr int AHEAD = COUNT == 1 ? 4 : IS_COMPLEX ? 2 : 1, PIXELS = COUNT;
  static constexpr GfFormat INPUT = FORMAT;
  double2 tiles[TILES][TILES];

  /* Adds rows·(re + sign·im)ᵀ. */
  DEVICE void add_product(const double (&rows)[TILES], const double (&re)[TILES],
                          const double (&im)[TILES], double sign) {
    UNROLLED for (int j = 0; j < TILES; j++) {
      double column = IS_COMPLEX ? fma(sign, im[j], re[j]) : re[j];
      UNROLLED for (int i = IS_COMPLEX ? 0 : first_real_tile(j); i < TILES; i += 2)
          add_two_tiles(tiles[i][j], tiles[i + 1][j], rows[i], rows[i + 1], column);
    }
  }

  DEVICE void add(const Movie &movie, const Piece<FORMAT, COUNT> (&pieces)[TILES]) {
    UNROLLED for (int pixel = 0; pixel < COUNT; pixel++) {
      bool is_flawed = false;
      UNROLLED for (int i = 0; i < TILES; i++) is_flawed |=
          !has_data(movie, i * TILE_SIDE + lane_row(), pieces[i][pixel]);
      bool is_whole = !(__ballot_sync(~0U, is_flawed) & LANES_OF_FIRST_TERM << lane_term());
      double re[TILES], im[TILES];
      UNROLLED for (int i = 0; i < TILES; i++) {
        re[i] = is_whole ? pieces[i][pixel].re : 0;
        im[i] = is_whole ? pieces[i][pixel].im : 0;
      }
      add_product(re, re, im, -1);
      if constexpr (IS_COMPLEX)
        add_product(im, re, im, 1);
    }
  }

  DEVICE double2 total(int i, int j) const {
    double share = IS_COMPLEX ? 1 : share_of_real_tile(i, j);
    return {share * tiles[i][j].x, share * tiles[i][j].y};
  }
};

/* The same for uint16 with no gaps, exactly, from the products of high and low bytes. */
struct ByteSums {
  static constexpr int AHEAD = 2, PIXELS = 8, MOST_PIXELS_A_WARP = 1 << 14;
  static constexpr GfFormat INPUT = GF_UINT16;
  uint2 high[TILES][TILES], mixed[TILES][TILES], low[TILES][TILES];

  static bool suit(const Movie &movie) {
    return movie.format == INPUT && movie.max_valid >= G_MAXUINT16 && movie.pixels % PIXELS == 0 &&
           movie.pixels <= (size_t)MOST_PIXELS_A_WARP * WARPS * MOST_BLOCKS;
  }

  DEVICE void add(const Movie & /*movie*/, const Piece<INPUT, PIXELS> (&pieces)[TILES]) {
    uint2 h[TILES], l[TILES];
    UNROLLED for (int i = 0; i < TILES; i++) {
      uint4 pairs;
      memcpy(&pairs, &pieces[i].word, sizeof pairs);
      h[i] = {__byte_perm(pairs.x, pairs.y, 0x7531), __byte_perm(pairs.z, pairs.w, 0x7531)};
      l[i] = {__byte_perm(pairs.x, pairs.y, 0x6420), __byte_perm(pairs.z, pairs.w, 0x6420)};
    }
    UNROLLED for (int j = 0; j < TILES; j++) {
      UNROLLED for (int i = 0; i < TILES; i += 2)
          add_two_tiles(mixed[i][j], mixed[i + 1][j], h[i], h[i + 1], l[j]);
      UNROLLED for (int i = first_real_tile(j); i < TILES; i += 2) {
        add_two_tiles(high[i][j], high[i + 1][j], h[i], h[i + 1], h[j]);
        add_two_tiles(low[i][j], low[i + 1][j], l[i], l[i + 1], l[j]);
      }
    }
  }

  /* The mixed product stands for its mirror image too. */
  DEVICE double2 total(int i, int j) const {
    auto joined = [&](GfUint64 of_high, GfUint64 of_mixed, GfUint64 of_low) {
      return (double)(((of_high << 16) + of_low) * share_of_real_tile(i, j) + (of_mixed << 9));
    };
    return {joined(high[i][j].x, mixed[i][j].x, low[i][j].x),
            joined(high[i][j].y, mixed[i][j].y, low[i][j].y)};
  }
};

/* The pieces divide the pixels. */
template <typename Summer>
__global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    sum_gram_of_block(const __grid_constant__ Movie movie, double *of_blocks) {
  constexpr int STEPS = Summer::AHEAD, COUNT = Summer::PIXELS;
  constexpr int BLOCK_PIXELS = WARPS * STEPS * TILE_TERMS * COUNT;
  int warp = (int)threadIdx.x / WARP;
  Summer sums = {};
  Piece<Summer::INPUT, COUNT> pieces[STEPS][TILES];
  auto load = [&](unsigned first, int step) {
    unsigned own = first + ((warp * STEPS + step) * TILE_TERMS + lane_term()) * COUNT;
    UNROLLED for (int i = 0; i < TILES; i++) pieces[step][i] =
        piece_or_zeros<Summer::INPUT, COUNT>(movie, i * TILE_SIDE + lane_row(), own);
  };
  unsigned first = blockIdx.x * BLOCK_PIXELS;
  UNROLLED for (int step = 0; step < STEPS; step++) load(first, step);
  while (first < movie.pixels) {
    first += gridDim.x * BLOCK_PIXELS;
    UNROLLED for (int step = 0; step < STEPS; step++) {
      sums.add(movie, pieces[step]);
      load(first, step);
    }
  }

  __shared__ double2 of_warps[WARPS][SVD_ENTRIES / 2];
  UNROLLED for (int i = 0; i < TILES; i++) {
    double2 *row = of_warps[warp] + (i * TILE_SIDE + lane_row()) * SVD_SIDE / 2;
    UNROLLED for (int j = 0; j < TILES; j++) row[j * TILE_SIDE / 2 + lane_term()] =
        sums.total(i, j);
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
  return (int)MIN(gf_divide_up(pixels, LEAST_PIXELS_A_BLOCK), MOST_BLOCKS);
}

} // namespace

gsize svd_work_bytes(gsize pixels) {
  return sizeof(SvdWork) + sizeof(double) * SVD_ENTRIES * count_blocks(pixels);
}

void launch_gram(const Movie *movie, SvdWork *work, cudaStream_t stream) {
  auto *scratch = (double *)(work + 1);
  int blocks = count_blocks(movie->pixels);
  with_format(*movie, [&](auto format) {
    constexpr int COUNT = PIECE_BYTES / Piece<format.value>::BYTES;
    auto *kernel = ByteSums::suit(*movie)       ? sum_gram_of_block<ByteSums>
                   : movie->pixels % COUNT == 0 ? sum_gram_of_block<Sums<format.value, COUNT>>
                                                : sum_gram_of_block<Sums<format.value, 1>>;
    kernel<<<blocks, THREADS, 0, stream>>>(*movie, scratch);
  });
  sum_gram_of_all<<<SVD_SIDE, dim3(SVD_SIDE, SLICES), 0, stream>>>(scratch, blocks, work->gram);
}
