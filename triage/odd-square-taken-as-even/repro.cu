// With nvcc 13.5.37, or.b32 r1, x, 1; or.b32 r2, x, 1; d = (r1 * r2) & 1u; with unsigned x = 0u sets d to 0 instead of 1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned ptx_or_b32_with_b_1(unsigned a) {
  unsigned r;
  asm("or.b32 %0, %1, 1;" : "=r"(r) : "r"(a));
  return r;
}

extern "C" __global__ void kernel0(const unsigned* x_in, unsigned* out) {
  const unsigned x = x_in[threadIdx.x];
  out[threadIdx.x] = (ptx_or_b32_with_b_1(x) * ptx_or_b32_with_b_1(x)) & 1u;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0x00000000);  // 0
  unsigned* out = on_device<unsigned>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x00000001 (1)\nactual   0x%08llx\n", actual);
  return actual == 0x00000001 ? 0 : 1;
}
