// With nvcc 13.0.88, out[9] is 15 instead of 12.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void gather(unsigned* out, unsigned* in) {
  const unsigned next = in[threadIdx.x + 1];
  ((uint4*)out)[threadIdx.x] = ((uint4*)in)[threadIdx.x];
  out[8 + threadIdx.x] = next;
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned>(10, {(unsigned)0xa5a5a5a5});
  auto the_in = array<unsigned>(8, {10, 11, 12, 13, 14, 15, 16, 17});
  void* arguments[] = {&the_out, &the_in};
  cudaLaunchKernel((void*)gather, 1, 2, arguments);
  unsigned right[] = {12}, got[1];
  cudaMemcpy(got, the_out + 9, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 9 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
