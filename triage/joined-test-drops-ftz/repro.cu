// With nvcc 13.5.37, setp.neu.ftz.f32 r1, x, y; d = (x < y) || r1; with float x = 0x1p-149f, float y = 0.0f sets d to 1 instead of 0.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ bool ptx_setp_neu_ftz_f32(float a, float b) {
  unsigned r;
  asm("{ .reg .pred pr; setp.neu.ftz.f32 pr, %1, %2; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "f"(a), "f"(b));
  return r;
}

extern "C" __global__ void kernel0(const float* x_in, const float* y_in, bool* out) {
  const float x = x_in[threadIdx.x];
  const float y = y_in[threadIdx.x];
  out[threadIdx.x] = (x < y) || ptx_setp_neu_ftz_f32(x, y);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const float* x = on_device<float>(0x00000001);  // 1e-45
  const float* y = on_device<float>(0x00000000);  // 0.0
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x00 (0)\nactual   0x%02llx\n", actual);
  return actual == 0x00 ? 0 : 1;
}
