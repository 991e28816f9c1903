// With nvcc 13.0.88, r1 = ~x; bfi.b64 r2, r1, 0, 47, 17; d = r2 + y; with unsigned long long x = 0ULL, unsigned long long y = 0ULL sets d to 18446744069414584320 instead of 18446603336221196288.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned long long ptx_bfi_b64_with_b_0_c_47_d_17(unsigned long long a) {
  unsigned long long r;
  asm("bfi.b64 %0, %1, 0, 47, 17;" : "=l"(r) : "l"(a));
  return r;
}

extern "C" __global__ void kernel0(const unsigned long long* x_in, const unsigned long long* y_in, unsigned long long* out) {
  const unsigned long long x = x_in[threadIdx.x];
  const unsigned long long y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_bfi_b64_with_b_0_c_47_d_17(~x) + y;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned long long* x = on_device<unsigned long long>(0x0000000000000000);  // 0
  const unsigned long long* y = on_device<unsigned long long>(0x0000000000000000);  // 0
  unsigned long long* out = on_device<unsigned long long>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result;
  printf("expected 0xffff800000000000 (18446603336221196288)\nactual   0x%016llx\n", actual);
  return actual == 0xffff800000000000 ? 0 : 1;
}
