// With nvcc 13.0.88, (unsigned)(unsigned char)min((int)umax(x, 2u), 0) with unsigned x = 0xffffffffu gives 4294967295 instead of 255.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const unsigned* x_in, unsigned* out) {
  const unsigned x = x_in[threadIdx.x];
  out[threadIdx.x] = (unsigned)(unsigned char)min((int)umax(x, 2u), 0);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const unsigned* x = on_device<unsigned>(0xffffffff);  // 4294967295
  unsigned* out = on_device<unsigned>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xffffffff;
  printf("expected 0x000000ff (255)\nactual   0x%08llx\n", actual);
  return actual == 0x000000ff ? 0 : 1;
}
