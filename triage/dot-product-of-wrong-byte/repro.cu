// With nvcc 13.5.37, ((int)x * (int)(signed char)y) + ((int)z * (int)(signed char)(y >> 9)) with signed char x = (signed char)0, int y = INT_MIN, signed char z = (signed char)1 gives -32768 instead of 0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const signed char* x_in, const int* y_in, const signed char* z_in, int* out) {
  const signed char x = x_in[threadIdx.x];
  const int y = y_in[threadIdx.x];
  const signed char z = z_in[threadIdx.x];
  out[threadIdx.x] = ((int)x * (int)(signed char)y) + ((int)z * (int)(signed char)(y >> 9));
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const signed char* x = on_device<signed char>(0x00);  // 0
  const int* y = on_device<int>(0x80000000);  // -2147483648
  const signed char* z = on_device<signed char>(0x01);  // 1
  int* out = on_device<int>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, z, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x00000000 (0)\nactual   0x%08llx\n", actual);
  return actual == 0x00000000 ? 0 : 1;
}
