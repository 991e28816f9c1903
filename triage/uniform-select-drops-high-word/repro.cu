// With nvcc 13.0.88, out[0] is 2 instead of 1311768464867721218.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void later(unsigned long long* out, unsigned long long first, unsigned long long second) {
  out[0] = (unsigned)first > (unsigned)second ? first : second;
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(1, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  unsigned long long the_first = {0x1234567800000002};
  unsigned long long the_second = {0x7654321000000001};
  void* arguments[] = {&the_out, &the_first, &the_second};
  cudaLaunchKernel((void*)later, 1, 1, arguments);
  unsigned long long right[] = {0x1234567800000002}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 0 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
