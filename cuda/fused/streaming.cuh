/* Loads and stores that tell the L2 cache what to keep. What a pass uses once streams through it,
 * and crowds nothing else out. */
#pragma once

#include "cuda/fused/cache.cuh"

// NOLINTBEGIN(portability-no-assembler): CUDA C++ has no names for these instructions

using CachePolicy = unsigned long long;

#if __CUDA_ARCH__ >= 800

/* Such lines are given up first. */
DEVICE CachePolicy streaming_policy() {
  CachePolicy policy = 0;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

/* That share of the lines is given up last, even after the program has done with them. So their
 * last use must keep a share of 0, which lets them go. */
DEVICE CachePolicy keeping_policy(float share) {
  CachePolicy keeping = 0, releasing = 0;
  asm volatile("createpolicy.fractional.L2::evict_last.b64 %0, %1;"
               : "=l"(keeping)
               : "f"(share > 0 ? share : 1));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(releasing));
  return share > 0 ? keeping : releasing;
}

/* It leaves the L1 cache to the tables. Where other blocks take the rest of the cache line, memory
 * is asked for theirs too. */
template <bool SHARES_LINES>
DEVICE GfComplex64 load_past_l1(const GfComplex64 *from, CachePolicy policy) {
  GfComplex64 z;
  if constexpr (SHARES_LINES)
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.L2::256B.v2.f32 {%0, %1}, [%2], %3;"
                 : "=f"(z.re), "=f"(z.im)
                 : "l"(from), "l"(policy));
  else
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v2.f32 {%0, %1}, [%2], %3;"
                 : "=f"(z.re), "=f"(z.im)
                 : "l"(from), "l"(policy));
  return z;
}

DEVICE float4 load_streaming(const float4 *from) {
  float4 four;
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
               : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
               : "l"(from), "l"(streaming_policy()));
  return four;
}

DEVICE void store_by(CachePolicy policy, GfComplex64 *to, GfComplex64 z) {
  asm volatile("st.global.L2::cache_hint.v2.f32 [%0], {%1, %2}, %3;"
               :
               : "l"(to), "f"(z.re), "f"(z.im), "l"(policy));
}

DEVICE void store_streaming(float4 *to, GfComplex64 a, GfComplex64 b) {
  asm volatile("st.global.L2::cache_hint.v4.f32 [%0], {%1, %2, %3, %4}, %5;"
               :
               : "l"(to), "f"(a.re), "f"(a.im), "f"(b.re), "f"(b.im), "l"(streaming_policy()));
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

DEVICE CachePolicy streaming_policy() {
  return 0;
}

DEVICE CachePolicy keeping_policy(float /*share*/) {
  return 0;
}

template <bool SHARES_LINES>
DEVICE GfComplex64 load_past_l1(const GfComplex64 *from, CachePolicy /*policy*/) {
  return *from;
}

DEVICE float4 load_streaming(const float4 *from) {
  return *from;
}

DEVICE void store_by(CachePolicy /*policy*/, GfComplex64 *to, GfComplex64 z) {
  *to = z;
}

DEVICE void store_streaming(float4 *to, GfComplex64 a, GfComplex64 b) {
  *to = make_float4(a.re, a.im, b.re, b.im);
}

DEVICE void start_copying_pair_to_shared(GfComplex64 *to, const GfComplex64 *from) {
  *(float4 *)to = *(const float4 *)from;
}

DEVICE void await_copies_to_shared() {}

DEVICE void prefetch_sector(const void * /*from*/) {}

#endif

DEVICE void store_streaming(GfComplex64 *to, GfComplex64 z) {
  store_by(streaming_policy(), to, z);
}

/* With no branch. */
DEVICE void store_if(bool wanted, GfComplex64 *to, GfComplex64 z) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.f32 [%0], {%1, %2}; }"
               :
               : "l"(to), "f"(z.re), "f"(z.im), "r"((unsigned)wanted));
}

/* As prefetch_for_the_block. */
DEVICE void prefetch_streaming(const void *from, size_t bytes) {
#if __CUDA_ARCH__ >= 900
  AlignedPart part(from, bytes);
  if (threadIdx.x == 0)
    asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;"
                 :
                 : "l"(part.start), "r"(part.bytes), "l"(streaming_policy()));
#endif
}

// NOLINTEND(portability-no-assembler)
