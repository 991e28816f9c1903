// With nvcc 13.5.37, { .reg .b32 t0, t1; sub.cc.u32 t0, x, z; subc.u32 r1, 0, 0; } r2 = -r1; { .reg .b32 t0, t1; add.cc.u32 t0, x, y; addc.u32 d, x, r2; } with unsigned x = 0u, unsigned y = 0u, unsigned z = 0u sets d to 2 instead of 0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned ptx_add_cc_addc_u32(unsigned a, unsigned b, unsigned c, unsigned d) {
  unsigned r;
  asm("{ .reg .b32 t0, t1; add.cc.u32 t0, %1, %2; addc.u32 %0, %3, %4; }" : "=r"(r) : "r"(a), "r"(b), "r"(c), "r"(d));
  return r;
}
__device__ __forceinline__ unsigned ptx_sub_cc_borrow_u32(unsigned a, unsigned b) {
  unsigned r;
  asm("{ .reg .b32 t0, t1; sub.cc.u32 t0, %1, %2; subc.u32 %0, 0, 0; }" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const unsigned* x_in, const unsigned* y_in, const unsigned* z_in, unsigned* out) {
  const unsigned x = x_in[threadIdx.x];
  const unsigned y = y_in[threadIdx.x];
  const unsigned z = z_in[threadIdx.x];
  out[threadIdx.x] = ptx_add_cc_addc_u32(x, y, x, -ptx_sub_cc_borrow_u32(x, z));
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
