// With nvcc 13.0.88, __fadd2_rn(__fmul2_rn(x, y), z) with float2 x = make_float2(0.0f, 0x1.001p+0f), float2 y = make_float2(0.0f, 0x1.001p+0f), float2 z = make_float2(0.0f, -1.0f) gives (0.0, 0.00048834085) instead of (0.0, 0.00048828125).
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuComplex.h>
union Slot { unsigned long long bits; float f32; };

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 6, out += threadIdx.x * 2;
  const float2 x = make_float2(in[0].f32, in[1].f32);
  const float2 y = make_float2(in[2].f32, in[3].f32);
  const float2 z = make_float2(in[4].f32, in[5].f32);
  { const float2 result = __fadd2_rn(__fmul2_rn(x, y), z); out[0].f32 = result.x; out[1].f32 = result.y; }
}

int main() {
  Slot host[8], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x00000000;  // 0.0
  host[1].bits = 0x3f800800;  // 1.0002441
  host[2].bits = 0x00000000;  // 0.0
  host[3].bits = 0x3f800800;  // 1.0002441
  host[4].bits = 0x00000000;  // 0.0
  host[5].bits = 0xbf800000;  // -1.0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 6);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long first = host[6].bits & 0xffffffff;
  const unsigned long long second = host[7].bits & 0xffffffff;
  printf("expected (0x00000000 (0.0), 0x3a000000 (0.00048828125))\nactual   0x%08llx 0x%08llx\n", first, second);
  return (first == 0x00000000) &&
         (second == 0x3a000000) ? 0 : 1;
}
