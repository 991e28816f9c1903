// With nvcc 13.5.37, fresh[1] is 2 instead of 9.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void reread(const int* __restrict__ old, int* __restrict__ fresh, int is_fresh) {
  const int* from = is_fresh ? fresh : old;
  fresh[0] = from[0] + 7;
  fresh[1] = from[0];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_old = array<int>(1, {1});
  auto the_fresh = array<int>(2, {2, 3});
  int the_is_fresh = {1};
  void* arguments[] = {&the_old, &the_fresh, &the_is_fresh};
  cudaLaunchKernel((void*)reread, 1, 1, arguments);
  int right[] = {9}, got[1];
  cudaMemcpy(got, the_fresh + 1, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("fresh[%d]: expected %lld, actual %lld\n", 1 + i, (long long)right[i], (long long)got[i]), 1;
  puts("right");
}
