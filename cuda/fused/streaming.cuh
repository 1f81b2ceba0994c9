/* Loads and stores of what a pass uses once, so that it crowds nothing else out of the caches. */
#pragma once

#include "cuda/fused/dft.cuh"

// NOLINTBEGIN(portability-no-assembler): CUDA C++ has no names for these instructions

#if __CUDA_ARCH__ >= 800

/* The L2 cache gives such lines up first. */
DEVICE unsigned long long streaming_policy() {
  unsigned long long policy = 0;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

/* It leaves the L1 cache to the tables. Where other blocks take the rest of the cache line, memory
 * is asked for theirs too. */
template <bool SHARES_LINES> DEVICE GfComplex64 load_past_l1(const GfComplex64 *from) {
  GfComplex64 z;
  if constexpr (SHARES_LINES)
    asm volatile("ld.global.L1::no_allocate.L2::256B.v2.f32 {%0, %1}, [%2];"
                 : "=f"(z.re), "=f"(z.im)
                 : "l"(from));
  else
    asm volatile("ld.global.L1::no_allocate.v2.f32 {%0, %1}, [%2];"
                 : "=f"(z.re), "=f"(z.im)
                 : "l"(from));
  return z;
}

DEVICE float4 load_streaming(const float4 *from) {
  float4 four;
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
               : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
               : "l"(from), "l"(streaming_policy()));
  return four;
}

DEVICE void store_streaming(GfComplex64 *to, GfComplex64 z) {
  asm volatile("st.global.L2::cache_hint.v2.f32 [%0], {%1, %2}, %3;"
               :
               : "l"(to), "f"(z.re), "f"(z.im), "l"(streaming_policy()));
}

/* Both addresses are multiples of 16 bytes. It has no cache policy, with which CUDA 13.0's
 * assembler sometimes makes an illegal instruction of it. */
DEVICE void start_copying_pair_to_shared(GfComplex64 *to, const GfComplex64 *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"((unsigned)__cvta_generic_to_shared(to)), "l"(from)
               : "memory");
}

/* The thread's own. */
DEVICE void await_copies_to_shared() {
  asm volatile("cp.async.wait_all;" : : : "memory");
}

DEVICE void prefetch_sector(const void *from) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(from));
}

#else

template <bool SHARES_LINES> DEVICE GfComplex64 load_past_l1(const GfComplex64 *from) {
  return *from;
}

DEVICE float4 load_streaming(const float4 *from) {
  return *from;
}

DEVICE void store_streaming(GfComplex64 *to, GfComplex64 z) {
  *to = z;
}

DEVICE void start_copying_pair_to_shared(GfComplex64 *to, const GfComplex64 *from) {
  *(float4 *)to = *(const float4 *)from;
}

DEVICE void await_copies_to_shared() {}

DEVICE void prefetch_sector(const void * /*from*/) {}

#endif

// NOLINTEND(portability-no-assembler)
