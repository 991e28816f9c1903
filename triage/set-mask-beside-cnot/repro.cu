// With nvcc 13.5.37, set.lt.u32.s32 r1, x, y; cnot.b32 r2, z; d = r1 ^ r2; with int x = -1, int y = 0, unsigned z = 0u sets d to 0 instead of 4294967294.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; int i32; unsigned u32; };
__device__ __forceinline__ unsigned ptx_set_lt_u32_s32(int a, int b) {
  unsigned r;
  asm("set.lt.u32.s32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
  return r;
}
__device__ __forceinline__ unsigned ptx_cnot_b32(unsigned a) {
  unsigned r;
  asm("cnot.b32 %0, %1;" : "=r"(r) : "r"(a));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 3, out += threadIdx.x;
  const int x = in[0].i32;
  const int y = in[1].i32;
  const unsigned z = in[2].u32;
  out[0].u32 = ptx_set_lt_u32_s32(x, y) ^ ptx_cnot_b32(z);
}

int main() {
  Slot host[4], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0xffffffff;  // -1
  host[1].bits = 0x00000000;  // 0
  host[2].bits = 0x00000000;  // 0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 3);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[3].bits & 0xffffffff;
  printf("expected 0xfffffffe (4294967294)\nactual   0x%08llx\n", actual);
  return actual == 0xfffffffe ? 0 : 1;
}
