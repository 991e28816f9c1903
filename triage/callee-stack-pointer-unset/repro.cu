// With nvcc 13.5.37, the compiled code faults.
// Exits with 1 if the kernel faults or its result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

struct alignas(16) Table { long long at[10]; };
__device__ __noinline__ Table bump(Table table) { table.at[0] += 3; return table; }
__device__ __noinline__ Table fill(int seed) {
  Table table{};
  table.at[9] = seed;
#pragma unroll 1
  for (unsigned i = 0; i < 7; i += 2) table.at[8 + (i / 9 & 1)] = table.at[8] + 2;
  if (seed > 0) table.at[0] = bump(table).at[0];
  return table;
}
__device__ Table (*fill_pointer)(int) = fill;
__global__ void total(long long* out, int seed) {
  const Table table = fill(seed);
  out[0] = table.at[8] + table.at[0];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<long long>(1, {(long long)0xa5a5a5a5a5a5a5a5});
  int the_seed = {5};
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  void* arguments[] = {&the_out, &the_seed};
  cudaLaunchKernel((void*)total, 1, 1, arguments);
  long long right[] = {11}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %lld, actual %lld\n", 0 + i, (long long)right[i], (long long)got[i]), 1;
  puts("right");
}
