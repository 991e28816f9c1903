// With nvcc 13.0.88, set.lt.s32.u32 r1, x, y; d = (unsigned)r1 != 1u; with unsigned x = 0u, unsigned y = 1u sets d to 0 instead of 1.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ int ptx_set_lt_s32_u32(unsigned a, unsigned b) {
  int r;
  asm("set.lt.s32.u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const unsigned* x_in, const unsigned* y_in, bool* out) {
  const unsigned x = x_in[threadIdx.x];
  const unsigned y = y_in[threadIdx.x];
  out[threadIdx.x] = (unsigned)ptx_set_lt_s32_u32(x, y) != 1u;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0x00000000);  // 0
  const unsigned* y = on_device<unsigned>(0x00000001);  // 1
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x01 (1)\nactual   0x%02llx\n", actual);
  return actual == 0x01 ? 0 : 1;
}
