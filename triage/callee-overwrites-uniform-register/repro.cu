// With nvcc 13.5.37, the compiled code faults.
// Exits with 1 if the kernel faults or its result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__device__ __noinline__ void f35(int* p36, const int* p37, unsigned n38) {
  (p36 + 8)[0u] = 1;
}
__device__ void f30(int* p31, const int* p32, int n33) {
  if ((p31 + 7)[-6] <= 1) {
    f35(p31, p31, 0u);
  } else {
    (p31 + 12)[((n33 * 1) << 4) - 24] = 1;
  }
}
__device__ void f46(int* p47, const int* p48, long long n49) {
  p47[n49] ^= 1;
}
__device__ __noinline__ void f42(int* p43, const int* p44, int n45) {
  f46(p43, p43, 0ll);
}
__global__ void kernel(unsigned long long* out, int* a8, int x41) {
  const unsigned id = threadIdx.x;
  int* const p9 = a8 + id * 16;
  __shared__ __align__(16) int a10[1024];
  int* const p11 = a10 + threadIdx.x * 16;
#pragma unroll 1
  for (int k = 0; k < 16; k++) p11[k] = k + 1;
  f30(p9, p9, x41);
  f42(p9, p11, 0);
  out[id * 8 + 6] = 1;
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(256, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  auto the_a8 = array<int>(512, {2147483646, -677299353, -128, 6, 1, 8, 5, 257, 0, -1873504644, 5, 127, 0});
  int the_x41 = {1};
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  void* arguments[] = {&the_out, &the_a8, &the_x41};
  cudaLaunchKernel((void*)kernel, 1, 32, arguments);
  unsigned long long right[] = {1, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 1, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 1, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 1}, got[25];
  cudaMemcpy(got, the_out + 6, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 25; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 6 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
