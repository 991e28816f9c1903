// With nvcc 13.5.37, r1 = (short)(signed char)y; sad.s16 d, x, x, r1; with short x = (short)0, int y = -1 (a kernel parameter) sets d to 255 instead of -1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; short i16; };
__device__ __forceinline__ short ptx_sad_s16(short a, short b, short c) {
  short r;
  asm("sad.s16 %0, %1, %2, %3;" : "=h"(r) : "h"(a), "h"(b), "h"(c));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out, int p0) {
  in += threadIdx.x, out += threadIdx.x;
  const short x = in[0].i16;
  const int y = p0;
  out[0].i16 = ptx_sad_s16(x, x, (short)(signed char)y);
}

int main() {
  Slot host[2], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x0000;  // 0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 1, -1);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[1].bits & 0xffff;
  printf("expected 0xffff (-1)\nactual   0x%04llx\n", actual);
  return actual == 0xffff ? 0 : 1;
}
