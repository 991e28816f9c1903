// With nvcc 13.0.88, (unsigned char)__double_as_longlong(x ? fmin(y, 0.0) : z) with bool x = true, double y = -0x1p-1074, double z = 0.0 gives 0 instead of 1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; bool b; unsigned char u8; double f64; };
__device__ __forceinline__ double ptx_max_f64_with_a_0d0000000000000000(double b) {
  double r;
  asm("max.f64 %0, 0d0000000000000000, %1;" : "=d"(r) : "d"(b));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 4, out += threadIdx.x * 2;
  {
    const double x = in[0].f64;
    out[0].f64 = ptx_max_f64_with_a_0d0000000000000000(x);
  }
  {
    const bool x = in[1].b;
    const double y = in[2].f64;
    const double z = in[3].f64;
    out[1].u8 = (unsigned char)__double_as_longlong(x ? fmin(y, 0.0) : z);
  }
}

int main() {
  Slot host[6], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x8000000000000000;  // -0.0
  host[1].bits = 0x01;  // 1
  host[2].bits = 0x8000000000000001;  // -5e-324
  host[3].bits = 0x0000000000000000;  // 0.0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 4);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[5].bits & 0xff;
  printf("expected 0x01 (1)\nactual   0x%02llx\n", actual);
  return actual == 0x01 ? 0 : 1;
}
