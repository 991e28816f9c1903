// With nvcc 13.5.37, { .reg .b8 t; cvt.rpi.s8.bf16 t, x; cvt.s32.s8 r1, t; } d = hrint(__short_as_bfloat16((short)((unsigned)r1 >> 16))); with __nv_bfloat16 x = __ushort_as_bfloat16(0xff80) sets d to -infinity instead of NaN.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_bf16.h>
__device__ __forceinline__ int ptx_cvt_rpi_s8_bf16(__nv_bfloat16 a) {
  int r;
  asm("{ .reg .b8 t; cvt.rpi.s8.bf16 t, %1; cvt.s32.s8 %0, t; }" : "=r"(r) : "h"(reinterpret_cast<unsigned short&>(a)));
  return r;
}

extern "C" __global__ void kernel0(const __nv_bfloat16* x_in, __nv_bfloat16* out) {
  const __nv_bfloat16 x = x_in[threadIdx.x];
  out[threadIdx.x] = hrint(__short_as_bfloat16((short)((unsigned)ptx_cvt_rpi_s8_bf16(x) >> 16)));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const __nv_bfloat16* x = on_device<__nv_bfloat16>(0xff80);  // -infinity
  __nv_bfloat16* out = on_device<__nv_bfloat16>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffff;
  printf("expected any NaN\nactual   0x%04llx\n", actual);
  return (actual >= 0x7f81 && actual <= 0x7fff) ||
         (actual >= 0xff81 && actual <= 0xffff) ? 0 : 1;
}
