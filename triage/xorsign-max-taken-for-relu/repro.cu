// With nvcc 13.5.37, r1 = x + x; max.NaN.xorsign.abs.bf16 d, __ushort_as_bfloat16(0x0000), r1; with __nv_bfloat16 x = __ushort_as_bfloat16(0xbf80) sets d to 0.0 instead of -2.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_bf16.h>
__device__ __forceinline__ __nv_bfloat16 ptx_max_NaN_xorsign_abs_bf16(__nv_bfloat16 a, __nv_bfloat16 b) {
  __nv_bfloat16 r;
  asm("max.NaN.xorsign.abs.bf16 %0, %1, %2;" : "=h"(reinterpret_cast<unsigned short&>(r)) : "h"(reinterpret_cast<unsigned short&>(a)), "h"(reinterpret_cast<unsigned short&>(b)));
  return r;
}

extern "C" __global__ void kernel0(const __nv_bfloat16* x_in, __nv_bfloat16* out) {
  const __nv_bfloat16 x = x_in[threadIdx.x];
  out[threadIdx.x] = ptx_max_NaN_xorsign_abs_bf16(__ushort_as_bfloat16(0x0000), x + x);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const __nv_bfloat16* x = on_device<__nv_bfloat16>(0xbf80);  // -1.0
  __nv_bfloat16* out = on_device<__nv_bfloat16>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffff;
  printf("expected 0xc000 (-2.0)\nactual   0x%04llx\n", actual);
  return actual == 0xc000 ? 0 : 1;
}
