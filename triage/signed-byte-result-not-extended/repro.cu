// With nvcc 13.0.88, set.ge.u32.u16 r1, x, y; r2 = floorf((float)(short)r1); cvt.rzi.ftz.s8.f32 d, r2; with unsigned short x = (unsigned short)0, unsigned short y = (unsigned short)0 sets d to 255 instead of -1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ int ptx_cvt_rzi_ftz_s8_f32(float a) {
  int r;
  asm("cvt.rzi.ftz.s8.f32 %0, %1;" : "=r"(r) : "f"(a));
  return r;
}
__device__ __forceinline__ unsigned ptx_set_ge_u32_u16(unsigned short a, unsigned short b) {
  unsigned r;
  asm("set.ge.u32.u16 %0, %1, %2;" : "=r"(r) : "h"(a), "h"(b));
  return r;
}

extern "C" __global__ void kernel0(const unsigned short* x_in, const unsigned short* y_in, int* out) {
  const unsigned short x = x_in[threadIdx.x];
  const unsigned short y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_cvt_rzi_ftz_s8_f32(floorf((float)(short)ptx_set_ge_u32_u16(x, y)));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned short* x = on_device<unsigned short>(0x0000);  // 0
  const unsigned short* y = on_device<unsigned short>(0x0000);  // 0
  int* out = on_device<int>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0xffffffff (-1)\nactual   0x%08llx\n", actual);
  return actual == 0xffffffff ? 0 : 1;
}
