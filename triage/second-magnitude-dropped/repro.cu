// With nvcc 13.5.37, r1 = __float_as_uint(fabsf(x)); mov.b32 r2, r1; d = __habs2(r2); with float x = 0x1.ffcp-15f sets d to (-512.0, 0.5620117) instead of (512.0, 0.5620117).
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_fp16.h>
__device__ __forceinline__ __half2 ptx_mov_b32_to_f16x2(unsigned a) {
  __half2 r;
  asm("mov.b32 %0, %1;" : "=r"(reinterpret_cast<unsigned&>(r)) : "r"(a));
  return r;
}

extern "C" __global__ void kernel0(const float* x_in, __half2* out) {
  const float x = x_in[threadIdx.x];
  out[threadIdx.x] = __habs2(ptx_mov_b32_to_f16x2(__float_as_uint(fabsf(x))));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const float* x = on_device<float>(0x387fe000);  // 6.1005354e-5
  __half2* out = on_device<__half2>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long first = result & 0xffff;
  const unsigned long long second = result >> 16 & 0xffff;
  printf("expected (0x6000 (512.0), 0x387f (0.5620117))\nactual   0x%04llx 0x%04llx\n", first, second);
  return (first == 0x6000) &&
         (second == 0x387f) ? 0 : 1;
}
