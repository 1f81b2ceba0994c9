/* A store callback for gpufft: multiplies each frame's spectrum by the conjugate of a kernel, which
 * already holds the inverse transform's 1/N. See fresnel.py. */
#include <cufftXt.h>

__device__ void multiply_by_conjugate(void *spectrum, size_t offset, cufftComplex element,
                                      void *kernel, void * /*shared*/) {
  ((cufftComplex *)spectrum)[offset] = cuCmulf(element, cuConjf(((cufftComplex *)kernel)[offset]));
}

__device__ cufftCallbackStoreC d_storeCallbackPtr = multiply_by_conjugate;
