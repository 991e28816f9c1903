// With nvcc 13.5.37, ptx_setp_geu_ftz_f32(x - y, 0.0f) with float x = 0x1p-149f, float y = 0x1p-126f gives 0 instead of 1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ bool ptx_setp_geu_ftz_f32_with_b_0f00000000(float a) {
  unsigned r;
  asm("{ .reg .pred pr; setp.geu.ftz.f32 pr, %1, 0f00000000; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "f"(a));
  return r;
}

extern "C" __global__ void kernel0(const float* x_in, const float* y_in, bool* out) {
  const float x = x_in[threadIdx.x];
  const float y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_setp_geu_ftz_f32_with_b_0f00000000(x - y);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const float* x = on_device<float>(0x00000001);  // 1e-45
  const float* y = on_device<float>(0x00800000);  // 1.1754944e-38
  bool* out = on_device<bool>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result & 0xff;
  printf("expected 0x01 (1)\nactual   0x%02llx\n", actual);
  return actual == 0x01 ? 0 : 1;
}
