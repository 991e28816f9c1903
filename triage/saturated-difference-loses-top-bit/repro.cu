// With nvcc 13.5.37, __vsubus2(x, y) >> 31 with unsigned x = 0xffffffffu, unsigned y = 0u gives 0 instead of 1.
// Read from the code for sm_86, and not run.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_86 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const unsigned* x_in, const unsigned* y_in, unsigned* out) {
  const unsigned x = x_in[threadIdx.x];
  const unsigned y = y_in[threadIdx.x];
  out[threadIdx.x] = __vsubus2(x, y) >> 31;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0xffffffff);  // 4294967295
  const unsigned* y = on_device<unsigned>(0x00000000);  // 0
  unsigned* out = on_device<unsigned>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x00000001 (1)\nactual   0x%08llx\n", actual);
  return actual == 0x00000001 ? 0 : 1;
}
