// With nvcc 13.5.37, out[0] is 81 instead of 80.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

struct Table { int count; unsigned cells[40]; };
__global__ void total(unsigned* out, Table given) {
  Table first = given, second{};
  Table old = first;
  first = second;
  second = old;
  given.cells[31] |= 1;
  for (int i = 0; i < 40; i++) out[0] += second.cells[i];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned>(1, {0});
  unsigned the_given[41] = {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
  void* arguments[] = {&the_out, &the_given};
  cudaLaunchKernel((void*)total, 1, 1, arguments);
  unsigned right[] = {80}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 0 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
