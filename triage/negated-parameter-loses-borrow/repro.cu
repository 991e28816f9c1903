// With nvcc 13.5.37, -x >> 32 with long long x = 1LL (a kernel parameter) gives 0 instead of -1.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; long long i64; };

extern "C" __global__ void kernel0(const Slot* in, Slot* out, long long p0) {
  const long long x = p0;
  out[0].i64 = -x >> 32;
}

int main() {
  Slot host[1], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device, 1LL);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[0].bits;
  printf("expected 0xffffffffffffffff (-1)\nactual   0x%016llx\n", actual);
  return actual == 0xffffffffffffffff ? 0 : 1;
}
