/* Jacobi's method in one block. In each round the indices pair off as in a round-robin tournament,
 * and every pair is rotated at once. A round's time is all latency, so while the first warp works
 * out its rotations, the others apply those of the round before to the vectors. */
#include "cuda/fused/dft.cuh"
#include "cuda/time/kernels.h"

namespace {

static_assert(GF_IN_DOUBLE);
constexpr int WARP = 32, PAIRS = SVD_SIDE / 2, VECTOR_WARPS = 8;
constexpr int THREADS = (1 + VECTOR_WARPS) * WARP;
/* About ten are needed. */
constexpr int MOST_SWEEPS = 40;
/* An entry counts as zero under this share of its two diagonal entries' geometric mean; or, where
 * those are mere rounding, under the second share of the trace. */
constexpr double NEGLIGIBLE = 0x1p-53, NEGLIGIBLE_OF_TRACE = 0x1p-64;

/* Only the lower triangle is kept. */
struct Hermitian {
  GfComplex entries[SVD_SIDE][SVD_SIDE + 1]; /* a column lies in all banks */

  DEVICE double &diagonal(int i) {
    __builtin_assume(i >= 0 && i < SVD_SIDE);
    return entries[i][i].re;
  }
  DEVICE GfComplex get(int row, int column) const {
    GfComplex z = entries[max(row, column)][min(row, column)];
    return gf_complex(z.re, row < column ? -z.im : z.im);
  }
  DEVICE void set(int row, int column, GfComplex z) {
    entries[max(row, column)][min(row, column)] = gf_complex(z.re, row < column ? -z.im : z.im);
  }
};

struct Rotation {
  GfComplex sine;
  double cosine;
  int p, q;
};

DEVICE double squared_modulus(GfComplex z) {
  return fma(z.re, z.re, z.im * z.im);
}

/* a, b = cosine·a − conj(sine)·b, sine·a + cosine·b */
DEVICE void rotate(double cosine, GfComplex sine, GfComplex &a, GfComplex &b) {
  GfComplex old = a;
  a = add_scaled(add_scaled(gf_scale(a, cosine), b, -sine.re), times_minus_i(b), -sine.im);
  b = add_scaled(add_scaled(gf_scale(b, cosine), old, sine.re), times_minus_i(old), -sine.im);
}

/* The index `rounds` stays where it is, and the others go round it. */
DEVICE Rotation pair_off(int pair, int round, int rounds) {
  int ahead = round + pair, behind = round - pair;
  int p = ahead < rounds ? ahead : ahead - rounds, q = behind < 0 ? behind + rounds : behind;
  return {{}, 1, p, pair == 0 ? rounds : q};
}

/* Finds the rotation that clears the pair's entry, and applies it to their own 2x2 block. Returns
 * false if there is nothing to clear. */
DEVICE bool clear_entry(Hermitian &matrix, Rotation &rotation, double least_square) {
  double &first = matrix.diagonal(rotation.p), &second = matrix.diagonal(rotation.q);
  GfComplex entry = matrix.get(rotation.p, rotation.q);
  double square = squared_modulus(entry), half_gap = (second - first) / 2;
  if (square <= least_square || square <= NEGLIGIBLE * NEGLIGIBLE * first * second)
    return false;
  double per_diameter = rsqrt(fma(half_gap, half_gap, square)) / 2;
  double cosine_squared = fma(fabs(half_gap), per_diameter, 0.5), secant = rsqrt(cosine_squared);
  double sine_per_entry = copysign(per_diameter, half_gap) * secant;
  rotation.cosine = cosine_squared * secant;
  rotation.sine = gf_scale(entry, sine_per_entry);
  double shift = square * sine_per_entry * secant;
  first -= shift;
  second += shift;
  matrix.set(rotation.p, rotation.q, {});
  return true;
}

/* The 2x2 block in the rows of one pair and the columns of another. */
DEVICE void rotate_block(Hermitian &matrix, Rotation rows, Rotation columns) {
  GfComplex pp = matrix.get(rows.p, columns.p), pq = matrix.get(rows.p, columns.q),
            qp = matrix.get(rows.q, columns.p), qq = matrix.get(rows.q, columns.q);
  rotate(columns.cosine, columns.sine, pp, pq);
  rotate(columns.cosine, columns.sine, qp, qq);
  rotate(rows.cosine, gf_conjugate(rows.sine), pp, qp);
  rotate(rows.cosine, gf_conjugate(rows.sine), pq, qq);
  matrix.set(rows.p, columns.p, pp);
  matrix.set(rows.p, columns.q, pq);
  matrix.set(rows.q, columns.p, qp);
  matrix.set(rows.q, columns.q, qq);
}

using Vectors = GfComplex[SVD_SIDE][SVD_SIDE];

DEVICE void rotate_vectors(Vectors &vectors, Rotation rotation, int entry) {
  GfComplex a = vectors[rotation.p][entry], b = vectors[rotation.q][entry];
  rotate(rotation.cosine, rotation.sine, a, b);
  vectors[rotation.p][entry] = a;
  vectors[rotation.q][entry] = b;
}

/* An odd `n` takes in a row of zeros, which is never rotated. */
DEVICE void diagonalize(Hermitian &matrix, Vectors &vectors, int n, int thread) {
  __shared__ Rotation rotations[2][PAIRS];
  int warp = thread / WARP, pairs = (n + 1) / 2, rounds = 2 * pairs - 1;
  int row_pair = 1, column_pair = thread;
  while (column_pair >= row_pair)
    column_pair -= row_pair++;
  double least = 0;
  for (int i = 0; i < n; i++)
    least += NEGLIGIBLE_OF_TRACE * matrix.diagonal(i);
  __syncthreads();

  for (int step = 0, round = 0, idle_rounds = 0;
       idle_rounds < rounds && step < MOST_SWEEPS * rounds; step++) {
    Rotation *now = rotations[step % 2];
    bool rotates = false;
    if (thread < pairs) {
      Rotation rotation = pair_off(thread, round, rounds);
      rotates = clear_entry(matrix, rotation, least * least);
      now[thread] = rotation;
    } else if (warp > 0 && step > 0 && idle_rounds == 0) {
      for (int pair = warp - 1; pair < pairs; pair += VECTOR_WARPS)
        rotate_vectors(vectors, rotations[1 - step % 2][pair], thread % WARP);
    }
    round = round + 1 < rounds ? round + 1 : 0;
    idle_rounds = __syncthreads_or(rotates) ? 0 : idle_rounds + 1;
    if (idle_rounds > 0)
      continue;
    if (row_pair < pairs)
      rotate_block(matrix, now[row_pair], now[column_pair]);
    __syncthreads();
  }
}

/* By a warp, whose lanes hold a vector: the first entry over 1/e of the largest becomes real and
 * positive. */
DEVICE GfComplex in_fixed_phase(GfComplex entry) {
  double square = squared_modulus(entry), largest = square;
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    largest = fmax(largest, __shfl_xor_sync(~0U, largest, distance));
  int anchor = __ffs((int)__ballot_sync(~0U, square > largest / (G_E * G_E))) - 1;
  GfComplex turn =
      gf_complex(__shfl_sync(~0U, entry.re, anchor), -__shfl_sync(~0U, entry.im, anchor));
  return gf_multiply(entry, gf_scale(turn, rsqrt(squared_modulus(turn))));
}

__global__ void __launch_bounds__(THREADS)
    find_eigenvectors(const double *gram, int n, bool is_complex, GfComplex *strongest_first) {
  __shared__ Hermitian matrix;
  __shared__ Vectors vectors;
  int thread = (int)threadIdx.x, warp = thread / WARP, lane = thread % WARP;
  __builtin_assume(thread >= 0 && thread < THREADS && n > 0 && n <= SVD_SIDE);
  for (int row = warp; row < SVD_SIDE; row += THREADS / WARP) {
    double own = gram[row * SVD_SIDE + lane], mirrored = gram[lane * SVD_SIDE + row];
    matrix.entries[row][lane] =
        gf_complex((own + mirrored) / 2, is_complex ? (own - mirrored) / 2 : 0);
    vectors[row][lane] = gf_complex(row == lane, 0);
  }
  __syncthreads();
  diagonalize(matrix, vectors, n, thread);
  for (int i = warp; i < n; i += THREADS / WARP) {
    double own = matrix.diagonal(i), other = matrix.diagonal(lane);
    bool comes_before = lane < n && (other > own || (other == own && lane < i));
    int rank = __popc(__ballot_sync(~0U, comes_before));
    strongest_first[rank * SVD_SIDE + lane] = in_fixed_phase(vectors[i][lane]);
  }
}

} // namespace

void launch_eigenvectors(const Movie *movie, SvdWork *work, cudaStream_t stream) {
  bool is_complex = gf_format_is_complex(movie->format);
  find_eigenvectors<<<1, THREADS, 0, stream>>>(work->gram, movie->frames, is_complex,
                                               work->vectors);
}
