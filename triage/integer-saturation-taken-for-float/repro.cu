// With nvcc 13.5.37, sub.sat.s32 r1, x, y; r2 = __uint_as_float((unsigned)r1); max.ftz.f32 d, r2, 0f00000000; with int x = 0x3fb80000, int y = 0 sets d to 1.0 instead of 1.4375.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ float ptx_max_ftz_f32_with_b_0f00000000(float a) {
  float r;
  asm("max.ftz.f32 %0, %1, 0f00000000;" : "=f"(r) : "f"(a));
  return r;
}
__device__ __forceinline__ int ptx_sub_sat_s32(int a, int b) {
  int r;
  asm("sub.sat.s32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const int* x_in, const int* y_in, float* out) {
  const int x = x_in[threadIdx.x];
  const int y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_max_ftz_f32_with_b_0f00000000(__uint_as_float((unsigned)ptx_sub_sat_s32(x, y)));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const int* x = on_device<int>(0x3fb80000);  // 1069023232
  const int* y = on_device<int>(0x00000000);  // 0
  float* out = on_device<float>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x3fb80000 (1.4375)\nactual   0x%08llx\n", actual);
  return actual == 0x3fb80000 ? 0 : 1;
}
