/* Products of small matrices in double, by a whole warp, on the tensor cores. A tile has 8 rows and
 * 8 columns, and each step adds 4 terms to it. Lane 4r + s holds term s of row r, term s of column
 * r, and the sums in columns 2s and 2s + 1 of row r. */
#pragma once

#include "cuda/time/movie.cuh"

constexpr int TILE_SIDE = 8, TILE_TERMS = 4;

DEVICE int lane_row() {
  return (int)(threadIdx.x % WARP / TILE_TERMS);
}

DEVICE int lane_term() {
  return (int)(threadIdx.x % TILE_TERMS);
}

// NOLINTBEGIN(portability-no-assembler): CUDA C++ does not say which lane holds which entry

DEVICE void add_tile(double2 &sum, double row, double column) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sum.x), "+d"(sum.y)
               : "d"(row), "d"(column));
#else
  _Pragma("unroll 1") for (int s = 0; s < TILE_TERMS; s++) {
    double factor = __shfl_sync(~0U, row, lane_row() * TILE_TERMS + s);
    sum.x = fma(factor, __shfl_sync(~0U, column, 2 * lane_term() * TILE_TERMS + s), sum.x);
    sum.y = fma(factor, __shfl_sync(~0U, column, (2 * lane_term() + 1) * TILE_TERMS + s), sum.y);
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

/* The same for bytes, of which a lane holds eight terms, with sums in 32 bits. */
DEVICE void add_two_tiles(uint2 &upper, uint2 &lower, uint2 upper_row, uint2 lower_row,
                          uint2 column) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, "
               "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+r"(upper.x), "+r"(upper.y), "+r"(lower.x), "+r"(lower.y)
               : "r"(upper_row.x), "r"(lower_row.x), "r"(upper_row.y), "r"(lower_row.y),
                 "r"(column.x), "r"(column.y));
#else
  _Pragma("unroll 1") for (int s = 0; s < TILE_TERMS; s++) {
    auto of = [&](uint2 bytes, int row) {
      return uint2{__shfl_sync(~0U, bytes.x, row * TILE_TERMS + s),
                   __shfl_sync(~0U, bytes.y, row * TILE_TERMS + s)};
    };
    auto add = [](unsigned sum, uint2 a, uint2 b) {
      return __dp4a(a.x, b.x, __dp4a(a.y, b.y, sum));
    };
    uint2 above = of(upper_row, lane_row()), below = of(lower_row, lane_row());
    uint2 left = of(column, 2 * lane_term()), right = of(column, 2 * lane_term() + 1);
    upper = {add(upper.x, above, left), add(upper.y, above, right)};
    lower = {add(lower.x, below, left), add(lower.y, below, right)};
  }
#endif
}

// NOLINTEND(portability-no-assembler)

/* Every lane gets it, sooner than by five shuffles. */
DEVICE double sum_over_warp(double own) {
  double2 of_rows = {}, of_all = {};
  add_tile(of_rows, 1, own);
  add_tile(of_all, of_rows.x + of_rows.y, 1);
  return of_all.x;
}
