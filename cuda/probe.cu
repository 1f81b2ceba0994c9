#include "cuda/operations.h"

static __global__ void do_nothing() {}

gboolean cuda_check_kernels(GError **error) {
  cudaFuncAttributes attributes{};
  return cuda_check(cudaFuncGetAttributes(&attributes, do_nothing),
                    "load kernels for this GPU (add it to -Dgpu_architectures)", error);
}
