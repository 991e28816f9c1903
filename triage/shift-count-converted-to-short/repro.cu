// With nvcc 13.5.37, cvt.rzi.u32.f32 r1, y; shr.s16 d, x, r1; with short x = (short)1, float y = -1.0f sets d to 0 instead of 1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ short ptx_shr_s16(short a, unsigned b) {
  short r;
  asm("shr.s16 %0, %1, %2;" : "=h"(r) : "h"(a), "r"(b));
  return r;
}
__device__ __forceinline__ unsigned ptx_cvt_rzi_u32_f32(float a) {
  unsigned r;
  asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(r) : "f"(a));
  return r;
}

extern "C" __global__ void kernel0(const short* x_in, const float* y_in, short* out) {
  const short x = x_in[threadIdx.x];
  const float y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_shr_s16(x, ptx_cvt_rzi_u32_f32(y));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const short* x = on_device<short>(0x0001);  // 1
  const float* y = on_device<float>(0xbf800000);  // -1.0
  short* out = on_device<short>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffff;
  printf("expected 0x0001 (1)\nactual   0x%04llx\n", actual);
  return actual == 0x0001 ? 0 : 1;
}
