// With nvcc 13.5.37, -copysignf(x, y) with float x = 1.0f, float y = NAN gives 1.0 instead of -1.0.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const float* x_in, const float* y_in, float* out) {
  const float x = x_in[threadIdx.x];
  const float y = y_in[threadIdx.x];
  out[threadIdx.x] = -copysignf(x, y);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const float* x = on_device<float>(0x3f800000);  // 1.0
  const float* y = on_device<float>(0x7fc00000);  // NaN
  float* out = on_device<float>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0xbf800000 (-1.0)\nactual   0x%08llx\n", actual);
  return actual == 0xbf800000 ? 0 : 1;
}
