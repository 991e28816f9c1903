// With nvcc 13.0.88, (__double_as_longlong(-x) < 0LL) ? y : x with double x = 0.0 (a kernel parameter), double y = 1.0 gives 0.0 instead of 1.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; double f64; };

extern "C" __global__ void kernel0(const Slot* in, Slot* out, double p0) {
  in += threadIdx.x, out += threadIdx.x;
  const double x = p0;
  const double y = in[0].f64;
  out[0].f64 = (__double_as_longlong(-x) < 0LL) ? y : x;
}

int main() {
  Slot host[2], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x3ff0000000000000;  // 1.0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 1, 0.0);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[1].bits;
  printf("expected 0x3ff0000000000000 (1.0)\nactual   0x%016llx\n", actual);
  return actual == 0x3ff0000000000000 ? 0 : 1;
}
