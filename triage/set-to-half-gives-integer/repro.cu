// With nvcc 13.5.37, (int)(short)__bfloat16_as_ushort((__nv_bfloat16)(x != x)) with __nv_bfloat16 x = __ushort_as_bfloat16(0x7fc0) gives 1 instead of 16256.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_bf16.h>

extern "C" __global__ void kernel0(const __nv_bfloat16* x_in, int* out) {
  const __nv_bfloat16 x = x_in[threadIdx.x];
  out[threadIdx.x] = (int)(short)__bfloat16_as_ushort((__nv_bfloat16)(x != x));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const __nv_bfloat16* x = on_device<__nv_bfloat16>(0x7fc0);  // NaN
  int* out = on_device<int>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x00003f80 (16256)\nactual   0x%08llx\n", actual);
  return actual == 0x00003f80 ? 0 : 1;
}
