// With nvcc 13.5.37, r1 = (unsigned short)(x > y); set.eq.or.u32.u16 d, r1, 0, !z; with int x = 0, int y = 0, bool z = false sets d to 0 instead of 4294967295.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned ptx_set_eq_or_u32_u16_not_with_b_0(unsigned short a, bool c) {
  unsigned r;
  asm("{ .reg .pred pc; setp.ne.u32 pc, %2, 0; set.eq.or.u32.u16 %0, %1, 0, !pc; }" : "=r"(r) : "h"(a), "r"((unsigned)c));
  return r;
}

extern "C" __global__ void kernel0(const int* x_in, const int* y_in, const bool* z_in, unsigned* out) {
  const int x = x_in[threadIdx.x];
  const int y = y_in[threadIdx.x];
  const bool z = z_in[threadIdx.x];
  out[threadIdx.x] = ptx_set_eq_or_u32_u16_not_with_b_0((unsigned short)(x > y), z);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const int* x = on_device<int>(0x00000000);  // 0
  const int* y = on_device<int>(0x00000000);  // 0
  const bool* z = on_device<bool>(0x00);  // 0
  unsigned* out = on_device<unsigned>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, z, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0xffffffff (4294967295)\nactual   0x%08llx\n", actual);
  return actual == 0xffffffff ? 0 : 1;
}
