// With nvcc 13.5.37, the compiled code faults.
// Exits with 1 if the kernel faults or its result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

struct alignas(16) Row15 { int m[16]; };
__device__ __noinline__ const int* same24(const int* p) { return p; }
__global__ void kernel(unsigned long long* out, const __grid_constant__ Row15 a13) {
  const unsigned id = threadIdx.x;
  out[id * 8 + 4] = same24(a13.m)[13ull];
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
  int the_a13[16] = {7, 2, 2147483647, -28, -32770, 65537, 1962727593, 5, -2, 1, 5, 2, -35, 7, 2, 2147483647};
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  void* arguments[] = {&the_out, &the_a13};
  cudaLaunchKernel((void*)kernel, 1, 1, arguments);
  unsigned long long right[] = {7}, got[1];
  cudaMemcpy(got, the_out + 4, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 4 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
