/* gf_op_unpack in one kernel. A warp expands each block in shared memory, and un-shuffles it on
 * the way out. All its lanes read the same sequences, and share each copy. */
#include "core/formulas/unpack.h"
#include "cuda/toolkit/runtime.h"

namespace {

constexpr unsigned WARP = 32;

struct Unpacking {
  GfUnpackSpec spec;
  GfUnpackParameters parameters;
  const void *in;
  unsigned char *out;
};

__device__ void copy_literals(unsigned char *__restrict__ to, unsigned count,
                              const unsigned char *__restrict__ from) {
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < count; i += WARP)
    to[i] = __ldg(from + i);
}

/* A match that overlaps itself repeats its first `distance` bytes. Only those are read, so the
 * lanes need not wait for each other. */
__device__ void copy_match(unsigned char *__restrict__ to, unsigned count,
                           const unsigned char *__restrict__ from, unsigned distance) {
  unsigned phase = threadIdx.x, step = WARP;
  if (distance <= WARP) {
    phase %= distance;
    step %= distance;
  }
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < count; i += WARP) {
    to[i] = from[phase];
    phase += step;
    phase -= phase >= distance ? distance : 0;
  }
}

__global__ void __launch_bounds__(WARP) unpack_blocks(const __grid_constant__ Unpacking k) {
  extern __shared__ unsigned char shuffled[];
  GfChunk chunk = gf_chunk_of(&k.spec, k.parameters, k.in, blockIdx.y);
  unsigned char *frame = k.out + (size_t)blockIdx.y * k.spec.shape.width;
  if (blockIdx.x == gridDim.x - 1) {
    if (threadIdx.x == 0)
      gf_copy_loose_elements(&k.spec, chunk, frame);
    return;
  }

  GfLz4Block block = gf_chunk_block(&k.spec, chunk, blockIdx.x);
  for (GfLz4Sequence next; gf_lz4_next(&block, &next);) {
    copy_literals(shuffled + next.to, next.literals, block.bytes + next.from);
    __syncwarp();
    unsigned char *match = shuffled + next.to + next.literals;
    if (next.match > 0)
      copy_match(match, next.match, match - next.distance, next.distance);
  }
  __syncwarp();

  unsigned column_bytes = 8 * k.spec.element_size, row_bytes = block.plain_size / column_bytes;
  unsigned char *to = frame + (size_t)blockIdx.x * k.spec.block_bytes;
  for (unsigned column = threadIdx.x; column < row_bytes; column += WARP)
    gf_unshuffle_column(k.spec.element_size, shuffled + column, row_bytes,
                        to + (size_t)column * column_bytes);
}

void run(const GfJob *job) {
  const auto &spec = *(const GfUnpackSpec *)job->plan->spec;
  Unpacking k = {spec, *(const GfUnpackParameters *)job->parameters, gf_span_address(job->in),
                 (unsigned char *)gf_span_address(job->out)};
  dim3 blocks(gf_unpack_pieces(&spec), job->frames);
  unpack_blocks<<<blocks, WARP, spec.block_bytes, (cudaStream_t)job->stream>>>(k);
  cuda_check_launch("the unpacking kernel", job->error);
}

} // namespace

const GfCandidate cuda_unpack = {&gf_op_unpack,   "warps", GF_UNSTATED,
                                 gf_plan_nothing, run,     nullptr};
