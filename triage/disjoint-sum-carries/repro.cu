// With nvcc 13.5.37, r1 = x & 1u; shl.b32 r2, r1, 1; { .reg .b32 t0, t1; add.cc.u32 t0, r2, 1; addc.u32 d, y, z; } with unsigned x = 0u, unsigned y = 0u, unsigned z = 0u sets d to 1 instead of 0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned ptx_add_cc_addc_u32_with_b_1(unsigned a, unsigned c, unsigned d) {
  unsigned r;
  asm("{ .reg .b32 t0, t1; add.cc.u32 t0, %1, 1; addc.u32 %0, %2, %3; }" : "=r"(r) : "r"(a), "r"(c), "r"(d));
  return r;
}
__device__ __forceinline__ unsigned ptx_shl_b32_with_b_1(unsigned a) {
  unsigned r;
  asm("shl.b32 %0, %1, 1;" : "=r"(r) : "r"(a));
  return r;
}

extern "C" __global__ void kernel0(const unsigned* x_in, const unsigned* y_in, const unsigned* z_in, unsigned* out) {
  const unsigned x = x_in[threadIdx.x];
  const unsigned y = y_in[threadIdx.x];
  const unsigned z = z_in[threadIdx.x];
  out[threadIdx.x] = ptx_add_cc_addc_u32_with_b_1(ptx_shl_b32_with_b_1(x & 1u), y, z);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0x00000000);  // 0
  const unsigned* y = on_device<unsigned>(0x00000000);  // 0
  const unsigned* z = on_device<unsigned>(0x00000000);  // 0
  unsigned* out = on_device<unsigned>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, z, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x00000000 (0)\nactual   0x%08llx\n", actual);
  return actual == 0x00000000 ? 0 : 1;
}
