// With nvcc 13.5.37, r1 = max(min(x, y), 0); setp.eq.s32 d, r1, x; with int x = -1, int y = 0 sets d to 1 instead of 0.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ bool ptx_setp_eq_s32(int a, int b) {
  unsigned r;
  asm("{ .reg .pred pr; setp.eq.s32 pr, %1, %2; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const int* x_in, const int* y_in, bool* out) {
  const int x = x_in[threadIdx.x];
  const int y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_setp_eq_s32(max(min(x, y), 0), x);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const int* x = on_device<int>(0xffffffff);  // -1
  const int* y = on_device<int>(0x00000000);  // 0
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x00 (0)\nactual   0x%02llx\n", actual);
  return actual == 0x00 ? 0 : 1;
}
