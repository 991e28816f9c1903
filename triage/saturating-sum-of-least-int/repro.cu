// With nvcc 13.5.37, add.sat.s32 d, -2147483648, 1; sets d to 2147483647 instead of -2147483647.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -G -arch=sm_120 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; int i32; };
__device__ __forceinline__ int ptx_add_sat_s32_with_a_minus2147483648_b_1() {
  int r;
  asm("add.sat.s32 %0, -2147483648, 1;" : "=r"(r));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  out[0].i32 = ptx_add_sat_s32_with_a_minus2147483648_b_1();
}

int main() {
  Slot host[1], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[0].bits & 0xffffffff;
  printf("expected 0x80000001 (-2147483647)\nactual   0x%08llx\n", actual);
  return actual == 0x80000001 ? 0 : 1;
}
