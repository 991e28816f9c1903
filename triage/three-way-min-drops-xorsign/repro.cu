// With nvcc 13.5.37, min.xorsign.abs.bf16x2 r1, x, y; d = __hmin(r1.x, z); with __nv_bfloat162 x = __nv_bfloat162(__ushort_as_bfloat16(0x0000), __ushort_as_bfloat16(0x0000)), __nv_bfloat162 y = __nv_bfloat162(__ushort_as_bfloat16(0xbf80), __ushort_as_bfloat16(0x4000)), __nv_bfloat16 z = __ushort_as_bfloat16(0x0000) sets d to -1.0 instead of -0.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_bf16.h>
union Slot { unsigned long long bits; __nv_bfloat16 bf16; __nv_bfloat162 bfloat2; };
__device__ __forceinline__ __nv_bfloat162 ptx_min_xorsign_abs_bf16x2(__nv_bfloat162 a, __nv_bfloat162 b) {
  __nv_bfloat162 r;
  asm("min.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(reinterpret_cast<unsigned&>(r)) : "r"(reinterpret_cast<unsigned&>(a)), "r"(reinterpret_cast<unsigned&>(b)));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 3, out += threadIdx.x;
  const __nv_bfloat162 x = in[0].bfloat2;
  const __nv_bfloat162 y = in[1].bfloat2;
  const __nv_bfloat16 z = in[2].bf16;
  out[0].bf16 = __hmin(ptx_min_xorsign_abs_bf16x2(x, y).x, z);
}

int main() {
  Slot host[4], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x00000000;  // (0.0, 0.0)
  host[1].bits = 0x4000bf80;  // (-1.0, 2.0)
  host[2].bits = 0x0000;  // 0.0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 3);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[3].bits & 0xffff;
  printf("expected 0x8000 (-0.0)\nactual   0x%04llx\n", actual);
  return actual == 0x8000 ? 0 : 1;
}
