// With nvcc 13.5.37, r1 = (unsigned)__float_as_int((float)y); shl.b64 d, x, r1; with unsigned long long x = 1ULL, int y = 1 sets d to 2 instead of 0.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ unsigned long long ptx_shl_b64(unsigned long long a, unsigned b) {
  unsigned long long r;
  asm("shl.b64 %0, %1, %2;" : "=l"(r) : "l"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const unsigned long long* x_in, const int* y_in, unsigned long long* out) {
  const unsigned long long x = x_in[threadIdx.x];
  const int y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_shl_b64(x, (unsigned)__float_as_int((float)y));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned long long* x = on_device<unsigned long long>(0x0000000000000001);  // 1
  const int* y = on_device<int>(0x00000001);  // 1
  unsigned long long* out = on_device<unsigned long long>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result;
  printf("expected 0x0000000000000000 (0)\nactual   0x%016llx\n", actual);
  return actual == 0x0000000000000000 ? 0 : 1;
}
