// With nvcc 13.5.37, (__half)__half_as_ushort((__half)(x != y)) with __half x = __ushort_as_half(0x3c00), __half y = __ushort_as_half(0x0000) gives 1.0 instead of 15360.0.
// Interpreted from the machine code for sm_86, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_86 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

#include <cuda_fp16.h>

extern "C" __global__ void kernel0(const __half* x_in, const __half* y_in, __half* out) {
  const __half x = x_in[threadIdx.x];
  const __half y = y_in[threadIdx.x];
  out[threadIdx.x] = (__half)__half_as_ushort((__half)(x != y));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const __half* x = on_device<__half>(0x3c00);  // 1.0
  const __half* y = on_device<__half>(0x0000);  // 0.0
  __half* out = on_device<__half>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffff;
  printf("expected 0x7380 (15360.0)\nactual   0x%04llx\n", actual);
  return actual == 0x7380 ? 0 : 1;
}
