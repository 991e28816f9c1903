// With nvcc 13.5.37, (int)(unsigned short)min((int)x, (int)y) == (int)x with short x = (short)-1, short y = (short)0 gives 1 instead of 0.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

extern "C" __global__ void kernel0(const short* x_in, const short* y_in, bool* out) {
  const short x = x_in[threadIdx.x];
  const short y = y_in[threadIdx.x];
  out[threadIdx.x] = (int)(unsigned short)min((int)x, (int)y) == (int)x;
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const short* x = on_device<short>(0xffff);  // -1
  const short* y = on_device<short>(0x0000);  // 0
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x00 (0)\nactual   0x%02llx\n", actual);
  return actual == 0x00 ? 0 : 1;
}
