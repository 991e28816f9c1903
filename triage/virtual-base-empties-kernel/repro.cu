// With nvcc 13.5.37, out[0] is never set to 3.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

struct Root { int first = 1; };
struct Leaf : virtual Root { int second = 2; };
__global__ void add(int* out) {
  Leaf leaf;
  out[0] = leaf.first + leaf.second;
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<int>(1, {(int)0xa5a5a5a5});
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  void* arguments[] = {&the_out};
  cudaLaunchKernel((void*)add, 1, 1, arguments);
  int right[] = {3}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %lld, actual %lld\n", 0 + i, (long long)right[i], (long long)got[i]), 1;
  puts("right");
}
