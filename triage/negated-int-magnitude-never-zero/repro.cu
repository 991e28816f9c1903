// With nvcc 13.5.37, abs.s32 r1, x; r2 = -r1; setp.gt.s32 d, r2, -1; with int x = 0 sets d to 0 instead of 1.
// Interpreted from the machine code for sm_86, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_86 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ bool ptx_setp_gt_s32_with_b_minus1(int a) {
  unsigned r;
  asm("{ .reg .pred pr; setp.gt.s32 pr, %1, -1; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "r"(a));
  return r;
}
__device__ __forceinline__ int ptx_abs_s32(int a) {
  int r;
  asm("abs.s32 %0, %1;" : "=r"(r) : "r"(a));
  return r;
}

extern "C" __global__ void kernel0(const int* x_in, bool* out) {
  const int x = x_in[threadIdx.x];
  out[threadIdx.x] = ptx_setp_gt_s32_with_b_minus1(-ptx_abs_s32(x));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const int* x = on_device<int>(0x00000000);  // 0
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x01 (1)\nactual   0x%02llx\n", actual);
  return actual == 0x01 ? 0 : 1;
}
