/* The strongest eigenvectors, one by one, in one block. A matrix that is squared again and again is
 * soon left with only its strongest vector: fifteen times part two that are a thousandth apart.
 * That vector is then taken out of the matrix. The error is that of LAPACK. */
#include "cuda/time/tiles.cuh"

namespace {

static_assert(GF_IN_DOUBLE);
/* Each warp takes a quarter of the matrix. */
constexpr int WARPS = 4, THREADS = WARPS * WARP, QUARTER_SIDE = SVD_SIDE / 2;
/* After so many, rounding has parted even equal eigenvalues. */
constexpr int MOST_SQUARINGS = 64;
/* The share of all other vectors in a matrix, whose fourth power then has none. */
constexpr double NEGLIGIBLE = 0x1p-14;
/* What is left is mere rounding, under this share of the first trace. */
constexpr double NEGLIGIBLE_OF_TRACE = 0x1p-60;

/* Re + Im of a Hermitian one. A tile lies in all banks, and so does its mirror image. */
using Matrix = double[SVD_SIDE][SVD_SIDE + 4];
using Vector = GfComplex[SVD_SIDE];

DEVICE int own_lane() {
  return (int)(threadIdx.x % WARP);
}

DEVICE GfComplex entry_of(const Matrix &matrix, int row, int column) {
  double own = matrix[row][column], mirrored = matrix[column][row];
  return gf_complex((own + mirrored) / 2, (own - mirrored) / 2);
}

DEVICE double trace_of(const Matrix &matrix) {
  return sum_over_warp(matrix[own_lane()][own_lane()]);
}

/* aᴴ·b, where each lane holds an entry of both. */
DEVICE GfComplex dot(GfComplex a, GfComplex b) {
  GfComplex product = gf_multiply(gf_conjugate(a), b);
  return gf_complex(sum_over_warp(product.re), sum_over_warp(product.im));
}

/* Of a positive number, to ten digits. A division has a branch, which no other work could overlap.
 */
DEVICE double reciprocal(double x) {
  double root = 0;
  // NOLINTNEXTLINE(portability-no-assembler): CUDA C++ has no name for this instruction
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(root) : "d"(x));
  double rough = root * root;
  return rough * fma(-x, rough, 2.0);
}

/* Squares `from`, scaled to a trace of 1, and returns the trace that it had. Of M = Re + Im, that
 * is Re·M + Im·Mᵀ. */
template <bool IS_COMPLEX> DEVICE double square(const Matrix &from, Matrix &to) {
  int warp = (int)threadIdx.x / WARP;
  int top = warp / 2 * QUARTER_SIDE + lane_row(), left = warp % 2 * QUARTER_SIDE;
  double trace = trace_of(from), scale = (IS_COMPLEX ? 0.5 : 1) * reciprocal(trace * trace);
  double2 sums[2][2] = {};
  UNROLLED for (int step = 0; step < SVD_SIDE; step += TILE_TERMS) {
    int k = step + lane_term();
    double re[2], im[2];
    UNROLLED for (int i = 0; i < 2; i++) {
      double own = from[top + i * TILE_SIDE][k], mirrored = from[k][top + i * TILE_SIDE];
      re[i] = IS_COMPLEX ? own + mirrored : own;
      im[i] = own - mirrored;
    }
    UNROLLED for (int j = 0; j < 2; j++) add_two_tiles(sums[0][j], sums[1][j], re[0], re[1],
                                                       from[k][left + j * TILE_SIDE + lane_row()]);
    UNROLLED for (int j = 0; IS_COMPLEX && j < 2; j++) add_two_tiles(
        sums[0][j], sums[1][j], im[0], im[1], from[left + j * TILE_SIDE + lane_row()][k]);
  }
  UNROLLED for (int i = 0; i < 2; i++) {
    auto *row = (double2 *)&to[top + i * TILE_SIDE][left];
    UNROLLED for (int j = 0; j < 2; j++)
        row[j * TILE_SIDE / 2 + lane_term()] = {scale * sums[i][j].x, scale * sums[i][j].y};
  }
  __syncthreads();
  return trace;
}

/* A squared matrix's trace falls short of 1 by twice the share of the other vectors. */
template <bool IS_COMPLEX>
DEVICE const Matrix &raise_to_high_power(const Matrix &matrix, Matrix (&powers)[2]) {
  square<IS_COMPLEX>(matrix, powers[0]);
  int last = 0;
  for (int i = 1; i < MOST_SQUARINGS; i++) {
    double trace = square<IS_COMPLEX>(powers[last], powers[1 - last]);
    last = 1 - last;
    if (fabs(1 - trace) < 2 * NEGLIGIBLE)
      break;
  }
  return powers[last];
}

/* By a warp: the largest column, less its part along the vectors that have been found, as a unit
 * vector. One that lies mostly along those came of rounding, and gives zero. */
DEVICE GfComplex new_direction(const Matrix &power, const Vector *found, int count) {
  int lane = own_lane();
  double own = power[lane][lane], largest = own;
  UNROLLED for (int distance = WARP / 2; distance > 0; distance /= 2) largest =
      fmax(largest, __shfl_xor_sync(~0U, largest, distance));
  int column = max(__ffs((int)__ballot_sync(~0U, own == largest)) - 1, 0);
  GfComplex first = entry_of(power, lane, column), v = first;
  for (int j = 0; j < count; j++)
    v = gf_subtract(v, gf_multiply(found[j][lane], dot(found[j][lane], first)));
  double left = dot(v, v).re;
  return 2 * left > dot(first, first).re ? gf_scale(v, rsqrt(left)) : GfComplex{};
}

/* G = (1 − v·vᴴ)·G·(1 − v·vᴴ), as G − v·uᴴ − u·vᴴ. Every warp works out u. */
DEVICE void take_out(Matrix &matrix, const Vector &v) {
  __shared__ Vector u;
  int lane = own_lane();
  GfComplex image = {};
  UNROLLED for (int k = 0; k < SVD_SIDE; k++) image =
      gf_add(image, gf_multiply(entry_of(matrix, lane, k), v[k]));
  GfComplex own = add_scaled(image, v[lane], -dot(v[lane], image).re / 2);
  if (threadIdx.x < WARP)
    u[lane] = own;
  __syncthreads();
  for (int row = (int)threadIdx.x / WARP; row < SVD_SIDE; row += WARPS) {
    GfComplex part =
        gf_add(gf_multiply(v[row], gf_conjugate(own)), gf_multiply(u[row], gf_conjugate(v[lane])));
    matrix[row][lane] -= part.re + part.im;
  }
  __syncthreads();
}

template <bool IS_COMPLEX>
__global__ void __launch_bounds__(THREADS) find_strongest_vectors(SvdWork *work, int count) {
  __shared__ __align__(16) Matrix rest, powers[2];
  __shared__ Vector found[SVD_SIDE];
  int warp = (int)threadIdx.x / WARP, lane = own_lane();
  UNROLLED for (int i = 0; i < SVD_SIDE / WARPS; i++) {
    int row = i * WARPS + warp;
    double own = work->gram[row * SVD_SIDE + lane];
    rest[row][lane] = IS_COMPLEX ? own : (own + work->gram[lane * SVD_SIDE + row]) / 2;
    found[row][lane] = {};
  }
  __syncthreads();
  double least = NEGLIGIBLE_OF_TRACE * trace_of(rest);
  for (int j = 0; j < count && trace_of(rest) > least; j++) {
    const Matrix &power = raise_to_high_power<IS_COMPLEX>(rest, powers);
    if (warp == 0)
      found[j][lane] = new_direction(power, found, j);
    __syncthreads();
    if (j + 1 < count)
      take_out(rest, found[j]);
  }
  for (int j = warp; j < count; j += WARPS)
    work->vectors[j * SVD_SIDE + lane] = found[j][lane];
}

} // namespace

void launch_strongest_vectors(const Movie *movie, int count, SvdWork *work, cudaStream_t stream) {
  auto *kernel = gf_format_is_complex(movie->format) ? find_strongest_vectors<true>
                                                     : find_strongest_vectors<false>;
  kernel<<<1, THREADS, 0, stream>>>(work, count);
}
