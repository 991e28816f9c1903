// With nvcc 13.5.37, ptx_cvt_rpi_ftz_s64_f32(x * y) with float x = 0x1p-149f, float y = INFINITY gives -9223372036854775808 instead of 9223372036854775807.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

__device__ __forceinline__ long long ptx_cvt_rpi_ftz_s64_f32(float a) {
  long long r;
  asm("cvt.rpi.ftz.s64.f32 %0, %1;" : "=l"(r) : "f"(a));
  return r;
}

extern "C" __global__ void kernel0(const float* x_in, const float* y_in, long long* out) {
  const float x = x_in[threadIdx.x];
  const float y = y_in[threadIdx.x];
  out[threadIdx.x] = ptx_cvt_rpi_ftz_s64_f32(x * y);
}

template <class T> T* on_device(unsigned long long bits) {
  T* value = nullptr;
  cudaMalloc(&value, sizeof bits);
  cudaMemcpy(value, &bits, sizeof bits, cudaMemcpyHostToDevice);
  return value;
}

int main() {
  const float* x = on_device<float>(0x00000001);  // 1e-45
  const float* y = on_device<float>(0x7f800000);  // infinity
  long long* out = on_device<long long>(0xa5a5a5a5a5a5a5a5);
  kernel0<<<1, 1>>>(x, y, out);
  unsigned long long result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = result;
  printf("expected 0x7fffffffffffffff (9223372036854775807)\nactual   0x%016llx\n", actual);
  return actual == 0x7fffffffffffffff ? 0 : 1;
}
