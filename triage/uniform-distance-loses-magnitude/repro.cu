// With nvcc 13.5.37, r1 = (unsigned)x; vabsdiff2.u32.u32.u32.sat d, 0u, r1, 0x80000000u; with int x = 1 (a kernel parameter) sets d to 0 instead of 1.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; unsigned u32; };
__device__ __forceinline__ unsigned ptx_vabsdiff2_u32_u32_u32_sat(unsigned a, unsigned b, unsigned c) {
  unsigned r;
  asm("vabsdiff2.u32.u32.u32.sat %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out, int p0) {
  const int x = p0;
  out[0].u32 = ptx_vabsdiff2_u32_u32_u32_sat(0u, (unsigned)x, 0x80000000u);
}

int main() {
  Slot host[1], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device, 1);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[0].bits & 0xffffffff;
  printf("expected 0x00000001 (1)\nactual   0x%08llx\n", actual);
  return actual == 0x00000001 ? 0 : 1;
}
