// With nvcc 13.5.37, out[6] is 11936128518285317541 instead of 11936128518282651045.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

struct __attribute__((packed)) S16 { unsigned char m17; float m19; unsigned char m20[2]; double m21; int m22; };
__device__ __noinline__ S16 f35(unsigned long long p26, double p29) {
  S16 s36 = S16{};
  s36.m22 ^= s36.m20[0 + ((long long)p29 & 1)];
  return s36;
}
__global__ void kernel(unsigned long long* out) {
  const unsigned id = threadIdx.x;
  S16 s62 = f35(1ull, (double)1);
  for (int i66 = 0; i66 < 2; i66++) out[id * 8 + 6] += ((long long)s62.m19 * 31ull + s62.m22) * 31ull + s62.m20[i66 % 2];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(8, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  void* arguments[] = {&the_out};
  cudaLaunchKernel((void*)kernel, 1, 1, arguments);
  unsigned long long right[] = {0xa5a5a5a5a5a5a5a5}, got[1];
  cudaMemcpy(got, the_out + 6, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 6 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
