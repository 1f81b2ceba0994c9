/* What the passes tell the GPU about their use of memory. None of it changes a result. */
#pragma once

#include "cuda/fused/dft.cuh"

// NOLINTBEGIN(portability-no-assembler): CUDA C++ has no names for these instructions

/* A block of columns reads a few bytes of each row, and its neighbours the rest. So memory is asked
 * for 256 bytes at a time. */
template <typename Word> DEVICE Word load_and_prefetch(const Word *from) {
  Word word;
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof word == 2)
    asm volatile("ld.global.L2::256B.u16 %0, [%1];" : "=h"(word) : "l"(from));
  else if constexpr (sizeof word == 4)
    asm volatile("ld.global.L2::256B.u32 %0, [%1];" : "=r"(word) : "l"(from));
  else if constexpr (sizeof word == 8)
    asm volatile("ld.global.L2::256B.u64 %0, [%1];" : "=l"(word) : "l"(from));
  else
    asm volatile("ld.global.L2::256B.v2.f64 {%0, %1}, [%2];"
                 : "=d"(word.x), "=d"(word.y)
                 : "l"(from));
#else
  word = *from;
#endif
  return word;
}

/* The same for a table, which no kernel writes meanwhile. */
DEVICE float4 load_table_and_prefetch(const float4 *from) {
#if __CUDA_ARCH__ >= 800
  float4 four;
  asm volatile("ld.global.nc.L2::256B.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
               : "l"(from));
  return four;
#else
  return __ldg(from);
#endif
}

/* Two neighbouring real samples in one load, as the parts of a complex one. */
template <GfFormat FORMAT> DEVICE GfComplex load_real_neighbours(const void *pair) {
  if constexpr (FORMAT == GF_UINT8) {
    unsigned both = load_and_prefetch((const unsigned short *)pair);
    return gf_complex((GfReal)(both & 0xff), (GfReal)(both >> 8));
  } else if constexpr (FORMAT == GF_UINT16) {
    unsigned both = load_and_prefetch((const unsigned *)pair);
    return gf_complex((GfReal)(both & 0xffff), (GfReal)(both >> 16));
  } else if constexpr (FORMAT == GF_FLOAT32) {
    unsigned long long both = load_and_prefetch((const unsigned long long *)pair);
    return gf_complex(__uint_as_float((unsigned)both), __uint_as_float((unsigned)(both >> 32)));
  } else if constexpr (FORMAT == GF_FLOAT64 && GF_IN_DOUBLE) {
    double2 both = load_and_prefetch((const double2 *)pair);
    return gf_complex((GfReal)both.x, (GfReal)both.y);
  } else {
    pair = __builtin_assume_aligned(pair, 2 * gf_format_size(FORMAT));
    return gf_complex(gf_load(FORMAT, pair, 0).re, gf_load(FORMAT, pair, 1).re);
  }
}

DEVICE GfComplex load_for_the_last_time(const GfComplex *from) {
  RealPair z = __ldcs((const RealPair *)from);
  return gf_complex(z.x, z.y);
}

/* What a bulk copy can take of a stretch of memory. */
struct AlignedPart {
  static constexpr size_t STEP = 16;
  size_t start;
  unsigned bytes;

  DEVICE AlignedPart(const void *from, size_t size)
      : start(((size_t)from + STEP - 1) / STEP * STEP),
        bytes((unsigned)(((size_t)from + size) / STEP * STEP - start)) {}
};

/* Asks for memory that the block will read later, from an address that need not be aligned. */
DEVICE void prefetch_for_the_block(const void *from, size_t bytes) {
#if __CUDA_ARCH__ >= 900
  AlignedPart part(from, bytes);
  if (threadIdx.x == 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(part.start), "r"(part.bytes));
#endif
}

/* The cache line need never be written to memory. Its samples are undefined from here on. */
DEVICE void discard_cache_line(const GfComplex *line) {
#if __CUDA_ARCH__ >= 800
  asm volatile("discard.global.L2 [%0], 128;" : : "l"(line) : "memory");
#endif
}

/* For a kernel that line_kernel_launch_early may start. */
DEVICE void await_the_kernel_before() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

// NOLINTEND(portability-no-assembler)
