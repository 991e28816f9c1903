// With nvcc 13.5.37, (unsigned long long)__umulhi(x, x) - y with unsigned x = 0u, unsigned long long y = 0ULL gives 18446744069414584320 instead of 0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const unsigned* x_in, const unsigned long long* y_in, unsigned long long* out) {
  const unsigned x = x_in[threadIdx.x];
  const unsigned long long y = y_in[threadIdx.x];
  out[threadIdx.x] = (unsigned long long)__umulhi(x, x) - y;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0x00000000);  // 0
  const unsigned long long* y = on_device<unsigned long long>(0x0000000000000000);  // 0
  unsigned long long* out = on_device<unsigned long long>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result;
  printf("expected 0x0000000000000000 (0)\nactual   0x%016llx\n", actual);
  return actual == 0x0000000000000000 ? 0 : 1;
}
