// With nvcc 13.5.37, r1 = llabs(x); setp.lt.s64 d, r1, 0; with long long x = -0x7fffffffffffffffLL sets d to 1 instead of 0.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ bool ptx_setp_lt_s64_with_b_0(long long a) {
  unsigned r;
  asm("{ .reg .pred pr; setp.lt.s64 pr, %1, 0; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "l"(a));
  return r;
}

extern "C" __global__ void kernel0(const long long* x_in, bool* out) {
  const long long x = x_in[threadIdx.x];
  out[threadIdx.x] = ptx_setp_lt_s64_with_b_0(llabs(x));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const long long* x = on_device<long long>(0x8000000000000001);  // -9223372036854775807
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x00 (0)\nactual   0x%02llx\n", actual);
  return actual == 0x00 ? 0 : 1;
}
