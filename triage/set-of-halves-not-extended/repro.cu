// With nvcc 13.5.37, set.eq.bf16.bf16 r1, x, y; d = (unsigned)(unsigned short)__bfloat16_as_short(r1); with __nv_bfloat16 x = __ushort_as_bfloat16(0x0000), __nv_bfloat16 y = __ushort_as_bfloat16(0x0000) sets d to 1065369472 instead of 16256.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_bf16.h>
union Slot { unsigned long long bits; unsigned u32; __nv_bfloat16 bf16; };
__device__ __forceinline__ __nv_bfloat16 ptx_set_eq_bf16_bf16(__nv_bfloat16 a, __nv_bfloat16 b) {
  __nv_bfloat16 r;
  asm("set.eq.bf16.bf16 %0, %1, %2;" : "=h"(reinterpret_cast<unsigned short&>(r)) : "h"(reinterpret_cast<unsigned short&>(a)), "h"(reinterpret_cast<unsigned short&>(b)));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 2, out += threadIdx.x;
  const __nv_bfloat16 x = in[0].bf16;
  const __nv_bfloat16 y = in[1].bf16;
  out[0].u32 = (unsigned)(unsigned short)__bfloat16_as_short(ptx_set_eq_bf16_bf16(x, y));
}

int main() {
  Slot host[3], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x0000;  // 0.0
  host[1].bits = 0x0000;  // 0.0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 2);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[2].bits & 0xffffffff;
  printf("expected 0x00003f80 (16256)\nactual   0x%08llx\n", actual);
  return actual == 0x00003f80 ? 0 : 1;
}
